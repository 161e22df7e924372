import { isObject, type JsonObject } from '../util/json.js';
import type { JsonSchema } from '../api/schema-source.js';
import { fieldsOf } from '../mcp/catalog/items.js';
import { UsageError } from './failure.js';

/** The JSON types that a field admits, as far as its schema says. */
export function typesOf(field: JsonObject): string[] {
  const alternatives = [field.anyOf, field.oneOf].flat().filter(isObject).flatMap(typesOf);
  const values = [field.enum, field.const].flat().flatMap((value) => (value == null ? [] : [typeof value]));
  return [...new Set(field.type === undefined ? [...alternatives, ...values] : ([field.type].flat() as string[]))];
}

/** The names of the fields that a schema requires. */
export function requiredIn(schema: JsonSchema): unknown[] {
  return Array.isArray(schema.required) ? schema.required : [];
}

/** Parses text as JSON, or keeps it as text. A value of the wrong type is left for the tool's own check to report. */
function parsed(text: string): unknown {
  // A long integer stays text, since rounding an id would name another record.
  if (/^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text))) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** The value that typed text stands for in a field. Several texts make a list. */
export function valueFor(field: JsonObject, texts: readonly string[]): unknown {
  const [text = ''] = texts;
  const types = typesOf(field);
  if (texts.length === 1 && types.includes('string')) return text;
  const value = parsed(text);
  if (texts.length === 1 && (!types.includes('array') || Array.isArray(value))) return value;
  return texts.map((item) => valueFor(isObject(field.items) ? field.items : {}, [item]));
}

/** A tool's arguments, from `key=value` words. */
export function readPairs(pairs: readonly string[], schema: JsonSchema): JsonObject {
  const fields = fieldsOf(schema);
  const isOpen = ['additionalProperties', 'patternProperties', 'allOf', 'anyOf', 'oneOf'].some((key) => schema[key]);
  const given = new Map<string, string[]>();
  for (const pair of pairs) {
    const [, key, text = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined) throw new UsageError(`"${pair}" is no key=value. Quote a value with spaces: text="a b".`);
    // A server drops unknown keys, since clients add their own. A person who types one has made a slip.
    if (!isOpen && !fields.has(key)) {
      const fix = fields.size > 0 ? `Use one of: ${[...fields.keys()].join(', ')}.` : 'It lists none: see --input.';
      throw new UsageError(`The tool has no argument "${key}". ${fix}`);
    }
    given.set(key, [...(given.get(key) ?? []), text]);
  }
  return Object.fromEntries([...given].map(([key, texts]) => [key, valueFor(fields.get(key) ?? {}, texts)]));
}
