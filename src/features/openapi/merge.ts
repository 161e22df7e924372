// `allOf` as one schema, which more providers take, and whose properties can be a tool's own fields.
import { isDeepStrictEqual } from 'node:util';
import { isObject, type Json, listOf, objectOf, own } from './json.js';

/** Where both parts have one of these, the later part's stands. */
const LATER_WINS = ['title', 'description', 'example', 'format', 'additionalProperties'];

/** The properties that only the API may write. A symbol is copied with its schema, and is never listed. */
export const READ_ONLY_FIELDS = Symbol('read-only fields');

/** Marks the schema of such a property. */
export const READ_ONLY = Symbol('read-only');

/** A converted schema. */
export type Schema = Json & { [READ_ONLY]?: boolean; [READ_ONLY_FIELDS]?: string[] };

/** A schema without the properties that only the API may write, even where it requires them. */
export function withoutReadOnly(schema: Schema): Schema {
  const properties = Object.entries(objectOf(schema.properties));
  const marked = properties.filter(([, field]) => (field as Schema)[READ_ONLY]).map(([name]) => name);
  const names = [...marked, ...(schema[READ_ONLY_FIELDS] ?? [])];
  if (names.length === 0) return schema;
  return {
    ...schema,
    [READ_ONLY_FIELDS]: names,
    properties: Object.fromEntries(properties.filter(([name]) => !names.includes(name))),
    required: listOf(schema.required).filter((name) => !names.includes(name as string)),
  };
}

function mergedProperties(first: Json, second: Json): Json {
  const later = Object.entries(second).map(([name, schema]) => {
    const earlier = own(first, name);
    return [name, isObject(earlier) && isObject(schema) ? merged(earlier, schema) : schema] as const;
  });
  return { ...first, ...Object.fromEntries(later) };
}

/** Where no type fits both parts, the document is wrong, and only the API can say which is meant. */
function sharedType(first: unknown, second: unknown): unknown {
  const [a, b] = [[first].flat(), [second].flat()];
  const admits = (types: unknown[], one: unknown) =>
    types.includes(one) || (one === 'integer' && types.includes('number'));
  const shared = [...new Set([...a, ...b])].filter((one) => admits(a, one) && admits(b, one));
  return shared.length > 1 ? shared : shared[0];
}

/** The schema for values that fit two others. What cannot be joined stays in `allOf`. */
export function merged(first: Schema, second: Schema): Schema {
  if (first === second) return first;
  const readOnly = [first, second].flatMap((part) => part[READ_ONLY_FIELDS] ?? []);
  const schema: Schema = { ...first, ...second, [READ_ONLY_FIELDS]: readOnly };
  const apart: Json = {};
  for (const key of Object.keys(second)) {
    const [a, b] = [first[key], second[key]];
    if (a === undefined || LATER_WINS.includes(key)) continue;
    const choices = key === 'enum' ? listOf(a).filter((one) => listOf(b).includes(one)) : [];
    if (key === 'properties') schema[key] = mergedProperties(objectOf(a), objectOf(b));
    else if (key === 'required' || key === 'allOf') schema[key] = [...new Set([...listOf(a), ...listOf(b)])];
    else if (key === 'items' && isObject(a) && isObject(b)) schema[key] = merged(a, b);
    else if (key === 'type') schema[key] = sharedType(a, b);
    else if (choices.length > 0) schema[key] = choices;
    else if (!isDeepStrictEqual(a, b)) apart[key] = a;
  }
  if (schema.type === undefined) delete schema.type;
  if (Object.keys(apart).length > 0) schema.allOf = [...listOf(schema.allOf), apart];
  return withoutReadOnly(schema);
}
