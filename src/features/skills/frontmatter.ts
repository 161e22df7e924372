// The rules of https://agentskills.io/specification. A host compares the listed frontmatter with the file's, so
// no field is repaired.
import { isDeepStrictEqual } from 'node:util';
import { load, type YAMLException } from 'js-yaml';
import type { Skill } from './protocol.js';

const OPENING = /^(\uFEFF?)\s*---[ \t]*(\r?\n)/;
const FRONTMATTER = /^\uFEFF?---\r?\n([^]*?)(?<=\n)---[ \t]*(?:\r?\n|$)/;
const NAME = /^(?!.{65})[a-z\d]+(-[a-z\d]+)*$/;

type Fields = Record<string, unknown>;

const isMapping = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function* faultsOfText(field: string, value: unknown, most: number): Generator<string> {
  const length = typeof value === 'string' && value.trim() ? Array.from(value).length : 0;
  if (length === 0) yield `has no text as its \`${field}\`. Give it 1 to ${most} characters.`;
  if (length > most) yield `has ${length} characters in its \`${field}\`. Shorten it to ${most}.`;
}

function* faultsOf(fields: Fields, folderName: string): Generator<string> {
  const { name, description, compatibility, metadata = {} } = fields;
  if (typeof name !== 'string') yield `has no text as its \`name\`. Write name: "${folderName}".`;
  else if (!NAME.test(name)) yield `has the name "${name}". Use 1 to 64 of a-z and 0-9, with single hyphens between.`;
  else if (name !== folderName) yield `has the name "${name}", but its folder is "${folderName}". Rename one of them.`;
  yield* faultsOfText('description', description, 1024);
  if (compatibility !== undefined) yield* faultsOfText('compatibility', compatibility, 500);
  if (!isMapping(metadata)) yield 'has a `metadata` that is no mapping. Give it lines such as author: "Ada".';
  else
    for (const key of Object.keys(metadata).filter((one) => typeof metadata[one] !== 'string'))
      yield `has no text as its \`metadata.${key}\`. Put the value in quotes.`;
  if (Object.hasOwn(fields, '__proto__') || !isDeepStrictEqual(JSON.parse(JSON.stringify(fields)), fields))
    yield 'has a field that hosts cannot read from JSON, such as .inf or __proto__. Quote it, or remove it.';
}

/** A SKILL.md without the blanks around its first line, which editors leave and hosts refuse. */
export const tidyOpening = (text: string) => text.replace(OPENING, '$1---$2');

/** The frontmatter of a SKILL.md, or else all that is wrong with it. */
export function readFrontmatter(text: string, folderName: string): Skill['frontmatter'] | string[] {
  const yaml = FRONTMATTER.exec(text)?.[1];
  if (yaml === undefined)
    return [
      'has no frontmatter. Begin it with a line of just ---, then `name` and `description`, and --- again. End each line with LF or CRLF.',
    ];
  let fields: unknown;
  try {
    // The official client refuses aliases.
    fields = yaml.trim() ? load(yaml, { maxAliases: 0 }) : {};
  } catch (error) {
    const { reason, mark } = error as YAMLException;
    const line = mark ? ` in line ${mark.line + 2}` : '';
    return [`has bad YAML${line}: ${reason}. Mend it, and put quotes around any value that holds ": ".`];
  }
  if (!isMapping(fields)) return ['has frontmatter without fields. Write lines such as name: my-skill.'];
  const faults = [...faultsOf(fields, folderName)];
  return faults.length > 0 ? faults : (fields as Skill['frontmatter']);
}
