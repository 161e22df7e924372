// One schema's own keywords, from any version of OpenAPI, as JSON Schema 2020-12. A keyword that cannot be used is
// left out, since the API checks its input too.
import { flagOf, type Json, listOf, textOf } from './json.js';
import { isText } from './media-types.js';

const TYPES: unknown[] = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];
const BINARY = { type: 'string', format: 'binary' };

const isCount = (value: unknown) => Number.isSafeInteger(value) && (value as number) >= 0;
const isString = (value: unknown) => typeof value === 'string';
const isScalar = (value: unknown) => typeof value !== 'object';

/** Whether clients can compile a pattern, which they do as Unicode. */
export function isPattern(value: unknown): boolean {
  try {
    return typeof value === 'string' && new RegExp(value, 'u').unicode;
  } catch {
    return false;
  }
}

/** The keywords that are copied as they are, each with the test of its value. */
const COPIED = new Map<string, (value: unknown) => boolean>([
  ...['title', 'description', 'format'].map((key) => [key, isString] as const),
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'].map((key) => [key, Number.isFinite] as const),
  ...['Length', 'Items', 'Properties'].flatMap((what) => [
    [`min${what}`, isCount] as const,
    [`max${what}`, isCount] as const,
  ]),
  // In floating point, 19.99 is no multiple of 0.01.
  ['multipleOf', (value) => isCount(value) && value !== 0],
  ['const', () => true],
  ['example', isScalar],
  ['pattern', isPattern],
]);

/** Adds a sentence to a schema's description. */
export function addNote(schema: Json, note: string): void {
  const before = textOf(schema.description)?.replace(/[\p{L}\d`)]$/u, '$&.');
  schema.description = before ? `${before} ${note}` : note;
}

/** Whether a converted schema stands for bytes. As a whole body or a part of one, that is a file. */
export const isBinary = (schema: Json) => schema.format === 'binary';

const BOUNDS = [
  { exclusive: 'exclusiveMinimum', bound: 'minimum' },
  { exclusive: 'exclusiveMaximum', bound: 'maximum' },
];

function addChoices(schema: Json, given: unknown[]): void {
  if (given.length === 0) return;
  const types = [schema.type].flat();
  // YAML reads an unquoted 1 or true as no string, whatever the type beside it says.
  const asText = types.includes('string') && types.every((type) => type === 'string' || type === 'null');
  const choices = given.map((choice) => (asText && isScalar(choice) ? String(choice) : choice));
  // Some documents put the choices of a list's items on the list.
  if (!(types.includes('array') && choices.every(isScalar))) schema.enum = [...new Set(choices)];
}

/** The keywords of a schema that hold no other schemas. */
export function ownKeywords(node: Json): Json {
  const { type, format, contentEncoding, contentMediaType } = node;
  const media = textOf(contentMediaType);
  if (type === 'file' || format === 'binary' || (media && !isText(media) && contentEncoding === undefined))
    return { ...ownKeywords({ description: node.description }), ...BINARY, ...(media && { contentMediaType: media }) };

  const schema: Json = {};
  const types = Array.isArray(type) ? [...new Set<unknown>(type)] : [type];
  if (types.length > 0 && types.every((one) => TYPES.includes(one))) schema.type = types.length > 1 ? types : types[0];
  for (const key in node) {
    const value = node[key];
    const isUsable = COPIED.get(key);
    if (value === undefined || !isUsable) continue;
    if (isUsable(value)) schema[key] = value;
    // Documents also put a number in quotes.
    else if (textOf(value) && isUsable(Number(value))) schema[key] = Number(value);
  }
  for (const { exclusive, bound } of BOUNDS) {
    if (!flagOf(node[exclusive]) || !(bound in schema)) continue;
    schema[exclusive] = schema[bound];
    Reflect.deleteProperty(schema, bound);
  }
  if (flagOf(node.uniqueItems)) schema.uniqueItems = true;
  addChoices(schema, listOf(node.enum));

  if (format === 'byte' || format === 'base64' || contentEncoding === 'base64') {
    delete schema.format;
    addNote(schema, 'As base64.');
  }
  if (isString(node.pattern) && !schema.pattern) addNote(schema, `Pattern: ${node.pattern}`);
  // As a keyword it would be filled in, and a PATCH would then reset each field that it did not name.
  if (node.default != null) addNote(schema, `Default: ${JSON.stringify(node.default)}.`);
  if (flagOf(node.deprecated)) addNote(schema, 'Deprecated.');
  return schema;
}

/** A converted schema that also admits null. */
export function orNull(schema: Json): Json {
  const { description, ...rest } = schema;
  if (['$ref', 'allOf', 'anyOf', 'const'].some((key) => key in schema)) {
    const choices = Object.keys(rest).join() === 'anyOf' ? listOf(rest.anyOf) : [rest];
    return { ...(description !== undefined && { description }), anyOf: [...choices, { type: 'null' }] };
  }
  return {
    ...schema,
    ...(schema.type !== undefined && { type: [...new Set([schema.type, 'null'].flat())] }),
    ...(schema.enum !== undefined && { enum: [...new Set([...listOf(schema.enum), null])] }),
  };
}
