// Warnings about items that are valid MCP, but that some clients or model providers refuse, or that tell a model too
// little.
import type { Warning } from '../common/warnings.js';
import { fieldsOf, type Item } from '../mcp/catalog/items.js';
import { isObject, type JsonObject } from '../util/json.js';

type Advice = [code: string, message: string];

const MAX_NAME_LENGTH = 64;
const FIELD_NAME = /^[\w.-]{1,64}$/;
const COMBINERS = ['anyOf', 'oneOf', 'allOf'];

/** A schema and all those inside it, each with the path of its field. */
function* schemasIn(schema: unknown, path: string): Generator<[JsonObject, string]> {
  if (!isObject(schema)) return;
  yield [schema, path];
  for (const [name, field] of fieldsOf(schema)) yield* schemasIn(field, path ? `${path}.${name}` : name);
  for (const item of [schema.items, schema.prefixItems, schema.additionalProperties].flat())
    yield* schemasIn(item, `${path}[]`);
  for (const part of COMBINERS.flatMap((key) => schema[key])) yield* schemasIn(part, path);
  for (const [name, part] of Object.entries({ ...(schema.$defs ?? schema.definitions ?? {}) }))
    yield* schemasIn(part, name);
}

function* onName(name: string, server: string): Generator<Advice> {
  if (name.includes('.'))
    yield ['NAME_HAS_DOT', `is named "${name}", and some providers refuse dots. Use "${name.replaceAll('.', '_')}".`];
  const prefix = `mcp__${server}__`;
  if (prefix.length + name.length > MAX_NAME_LENGTH) {
    const cause = `clients add a prefix such as "${prefix}", and providers take ${MAX_NAME_LENGTH} characters in all`;
    yield ['NAME_TOO_LONG', `has a name of ${name.length} characters, but ${cause}. Shorten it, or the module's.`];
  }
}

function* onSchema(root: JsonObject, side: 'input' | 'output'): Generator<Advice> {
  if (typeof root.$schema === 'string' && !root.$schema.includes('2020-12'))
    yield ['OLD_DIALECT', `marks its ${side} as ${root.$schema}, which strict clients refuse. Remove $schema.`];
  // Only input goes to a model's provider.
  if (side === 'output') return;
  for (const combiner of COMBINERS.filter((key) => key in root))
    yield ['ROOT_UNION', `has ${combiner} at the top of its input, which some providers refuse. Move it into a field.`];
  for (const [schema, path] of schemasIn(root, '')) {
    const field = path || 'its input';
    if (typeof schema.$ref === 'string')
      yield [
        'SCHEMA_REF',
        `uses $ref for ${field}, which some clients do not follow. Inline it, or end the recursion.`,
      ];
    if ([schema.type].flat().includes('array') && !isObject(schema.items))
      yield ['UNTYPED_ITEMS', `has no \`items\` for the array ${field}, which some providers refuse. Add them.`];
    for (const name of [...fieldsOf(schema).keys()].filter((key) => !FIELD_NAME.test(key)))
      yield [
        'FIELD_NAME',
        `has a field "${name}". Some providers take only up to 64 letters, digits, "_", "-" and ".".`,
      ];
  }
}

function* onItem({ kind, key, listing, inputSchema }: Item, server: string): Generator<Advice> {
  if (!listing.description) yield ['NO_DESCRIPTION', `has no description. Say what the ${kind} is for.`];
  if (kind === 'resource') return;
  const bare = [...fieldsOf(inputSchema)].filter(([, field]) => !field.description).map(([name]) => name);
  if (bare.length > 0) yield ['NO_FIELD_DESCRIPTION', `does not describe ${bare.join(', ')}. Add @Describe.`];
  if (kind !== 'tool') return;
  yield* onName(key, server);
  yield* onSchema(inputSchema, 'input');
  if (isObject(listing.outputSchema)) yield* onSchema(listing.outputSchema, 'output');
}

/** The warnings about a tool, a resource or a prompt of the server of that name. */
export function warningsAbout(item: Item, server: string): Warning[] {
  return [...onItem(item, server)].map(([code, message]) => ({ code, where: item.target.where, message }));
}
