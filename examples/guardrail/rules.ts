import { readFileSync } from 'node:fs';
import { plainToInstance } from 'class-transformer';
import { IsArray, IsNumber, IsPositive, Matches, Max, ValidateBy, validateSync } from 'class-validator';
import { parseJson } from './json.js';

/** From the mildest to the strictest. */
export const VERDICTS = ['allow', 'ask', 'deny'] as const;

/** What a rule says. */
export type Verdict = (typeof VERDICTS)[number];

/** Verdicts by name. */
export type Verdicts = Record<string, Verdict>;

const KINDS = ['read', 'search', 'edit', 'move', 'delete', 'execute', 'fetch', 'think', 'switch_mode', 'other'];

function faultIn(table: unknown, names?: string[]): string | undefined {
  if (typeof table !== 'object' || table === null || Array.isArray(table)) return 'must be an object';
  for (const [name, verdict] of Object.entries(table)) {
    if (names && !names.includes(name)) return `has "${name}", which is none of ${names.join(', ')}`;
    if (!/^\S+( \S+)*$/.test(name)) return `has "${name}", which must be words with one plain space between them`;
    if (name.includes('*')) return `has "${name}", but * is no wildcard. A name covers all that starts with its words`;
    if (!VERDICTS.includes(verdict as Verdict))
      return `gives "${name}" ${JSON.stringify(verdict)}, which is none of ${VERDICTS.join(', ')}`;
  }
  return undefined;
}

const AreVerdicts = (names?: string[]) =>
  ValidateBy({
    name: 'areVerdicts',
    validator: {
      validate: (table) => faultIn(table, names) === undefined,
      defaultMessage: (field) => `$property ${faultIn(field?.value, names) ?? ''}`,
    },
  });

const AreNames = () =>
  Matches(/^[^\s/\\*]([^/\\*]*[^\s/\\*])?$/, {
    each: true,
    message: '$property must list plain names, with no slash, no * and no space at either end',
  });

/** The rules file. A field that it leaves out keeps its default. */
export class Rules {
  /** By the kind of tool call. Any other kind is asked about. */
  @AreVerdicts(KINDS) kinds: Verdicts = { read: 'allow', search: 'allow', think: 'allow' };

  /** By a command's first words, of which the longest match counts. Any other goes by the kind `execute`, and gets no terminal unasked. */
  @AreVerdicts() commands: Verdicts = {};

  /** By the name of one of this proxy's own tools. Any other is asked about. */
  @AreVerdicts() tools: Verdicts = { audit_trail: 'allow' };

  /** The variables that the agent may set for a command, besides harmless ones such as `TERM`. */
  @AreNames() @IsArray() env: string[] = [];

  /** Files and folders that are out of bounds at any depth. `.env` covers `.env.local` too. */
  @AreNames() @IsArray() hidden: string[] = ['.git', '.env'];

  /** How long the user has to answer. The most is the default of `limits.questionMs`, which would end the wait anyway. */
  @Max(600) @IsPositive() @IsNumber({}, { message: '$property must be a number' }) askSeconds: number = 120;
}

/** The verdict under a name, which may come from the agent and so be `constructor`. */
export const verdictFor = (table: Verdicts, name: string) => (Object.hasOwn(table, name) ? table[name] : undefined);

/** Reads a rules file. A mistake in it stops the proxy, since a misspelt rule would protect nothing. */
export function readRules(file: string): Rules {
  try {
    const json = parseJson(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)));
    if (typeof json !== 'object' || json === null || Array.isArray(json)) throw new Error('it must hold one object');
    const rules = plainToInstance(Rules, json);
    const errors = validateSync(rules, { whitelist: true, forbidNonWhitelisted: true, stopAtFirstError: true });
    if (errors.length === 0) return rules;
    throw new Error(errors.flatMap(({ constraints = {} }) => Object.values(constraints)).join('; '));
  } catch (cause) {
    throw new Error(`The rules in ${file} cannot be used: ${(cause as Error).message}`, { cause });
  }
}
