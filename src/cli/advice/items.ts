// Warnings about items that are valid MCP, but that some clients or model providers refuse, or that tell a model too
// little.
import type { Settings } from '../../common/settings.js';
import type { Warning } from '../../common/warnings.js';
import { SEARCH_TOOLS } from '../../features/search/reach.js';
import { fieldsOf, type Item } from '../../mcp/catalog/items.js';
import { isObject, viaJson } from '../../util/json.js';
import { type Advice, onInput, onOutput } from './schemas.js';

const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_LENGTH = 1024;
const MAX_INSTRUCTIONS_LENGTH = 2048;
const MAX_TOOLS = 80;

function* onName(name: string, server: string): Generator<Advice> {
  const refused = `is named "${name}", and OpenAI, Anthropic and Bedrock refuse`;
  const fix = `Use "${name.replace(/[^\w-]/g, '_')}".`;
  if (name.includes('.')) yield ['NAME_HAS_DOT', `${refused} dots. ${fix}`];
  // Only a mounted tool can have such a name.
  if (/[^\w.-]/.test(name)) yield ['NAME_CHARACTERS', `${refused} all but letters, digits, "_" and "-". ${fix}`];
  if (!/^[a-z_]/i.test(name))
    yield ['NAME_START', `is named "${name}", and Gemini refuses that start. Begin with a letter or "_".`];
  const prefix = `mcp__${server}__`;
  if (prefix.length + name.length > MAX_NAME_LENGTH) {
    const limits = `OpenAI, Gemini and Bedrock take ${MAX_NAME_LENGTH} characters in all, and Cursor fewer`;
    const cause = `clients add a prefix such as "${prefix}". ${limits}`;
    yield ['NAME_TOO_LONG', `has a name of ${name.length} characters, but ${cause}. Shorten it, or the module's.`];
  }
}

function* onDescription({ kind, listing: { description } }: Item): Generator<Advice> {
  const length = typeof description === 'string' ? description.length : 0;
  if (length === 0) {
    const cause = kind === 'tool' ? ', and Gemini and Bedrock refuse an empty one' : '';
    yield ['NO_DESCRIPTION', `has no description${cause}. Say what the ${kind} is for.`];
  }
  if (kind === 'tool' && length > MAX_DESCRIPTION_LENGTH) {
    const limits = `Azure OpenAI refuses over ${MAX_DESCRIPTION_LENGTH}, and Claude Code cuts it at ${MAX_INSTRUCTIONS_LENGTH}`;
    yield ['DESCRIPTION_TOO_LONG', `has a description of ${length} characters. ${limits}. Shorten it.`];
  }
}

function* onItem(item: Item, server: string): Generator<Advice> {
  yield* onDescription(item);
  if (item.kind === 'resource') return;
  // A mounted tool has its schemas only in its listing.
  const { inputSchema, outputSchema } = viaJson(item.listing);
  const input = isObject(inputSchema) ? inputSchema : item.inputSchema;
  const bare = [...fieldsOf(input)].filter(([, field]) => !field.description).map(([name]) => name);
  if (bare.length > 0)
    yield [
      'NO_FIELD_DESCRIPTION',
      `does not describe ${bare.join(', ')}. Add @Describe, or a schema's \`description\`.`,
    ];
  if (item.kind !== 'tool') return;
  yield* onName(item.key, server);
  yield* onInput(input);
  if (isObject(outputSchema)) yield* onOutput(outputSchema);
}

function* onServer(items: readonly Item[], instructions = ''): Generator<Advice> {
  const { length: count } = items.filter(({ kind }) => kind === 'tool');
  const isSearched = items.some(({ kind, key }) => kind === 'tool' && key === SEARCH_TOOLS);
  if (count > MAX_TOOLS && !isSearched) {
    const limits = `Cursor takes ${MAX_TOOLS} from all its servers, and OpenAI and VS Code 128`;
    yield [
      'TOO_MANY_TOOLS',
      `has ${count} tools. ${limits}. Add ferrule/search, or offer fewer with the \`tools\` option.`,
    ];
  }
  if (instructions.length > MAX_INSTRUCTIONS_LENGTH) {
    const limit = `Claude Code cuts them at ${MAX_INSTRUCTIONS_LENGTH}`;
    yield [
      'INSTRUCTIONS_TOO_LONG',
      `has instructions of ${instructions.length} characters, and ${limit}. Shorten them.`,
    ];
  }
}

/** The warnings about a server, and its tools, resources and prompts. */
export function warningsAbout(items: readonly Item[], { info, instructions }: Settings): Warning[] {
  const at = (where: string, advice: Iterable<Advice>) => [
    ...new Map([...advice].map(([code, message]) => [message, { code, where, message }])).values(),
  ];
  // All the items of a mount have one place.
  const placeOf = ({ kind, key, target: { where } }: Item) =>
    items.some((other) => other.target.where === where && other.kind === kind && other.key !== key)
      ? `${where} (${key})`
      : where;
  return [
    ...at(info.name, onServer(items, instructions)),
    ...items.flatMap((item) => at(placeOf(item), onItem(item, info.name))),
  ];
}
