// Files, which a model gives as base64 or as a data URL.
import { ToolError } from '../../index.js';
import { isObject, type Json, listOf, objectOf } from './json.js';
import { addNote, isBinary } from './keywords.js';
import { percentEncode } from './styles.js';

const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)?((?:;[^;,]*)*?);base64,/i;
const AS_DATA_URL = 'data:TYPE;name=NAME;base64,DATA';

/** Whether text is a file that says so itself. */
export const isDataUrl = (text: string) => DATA_URL.test(text);

/** The file that the argument `name` holds. */
export function readFile(text: string, name: string) {
  const [head = '', type, parameters = ''] = DATA_URL.exec(text) ?? [];
  const base64 = text.slice(head.length).replace(/[\r\n]|={1,2}\s*$/g, '');
  const data = Buffer.from(base64, 'base64');
  // Node passes over what is not base64, so a path or a sentence would be sent as other bytes than were meant.
  if (data.toString('base64url') !== base64.replaceAll('+', '-').replaceAll('/', '_'))
    throw new ToolError(`${name} must be a file in base64.`);
  const filename = new URLSearchParams(parameters.replaceAll(/[&+]/g, percentEncode).replaceAll(';', '&')).get('name');
  return { data, type, filename: filename?.replace(/.*[\\/]/s, '') };
}

/** The listed schema of a file. */
export function fileSchema({ description, contentMediaType }: Json): Json {
  const schema: Json = { type: 'string', description, contentEncoding: 'base64' };
  if (contentMediaType) schema.contentMediaType = contentMediaType;
  addNote(schema, `A file, as base64 or as ${AS_DATA_URL}.`);
  return schema;
}

/** The schema by which a field or its items are a file, if they may be one. */
export function fileIn(schema: unknown): Json | undefined {
  if (!isObject(schema)) return undefined;
  return isBinary(schema) ? schema : [schema.items, ...listOf(schema.anyOf)].map(fileIn).find(Boolean);
}

/** OpenAPI 3.1 writes a file as a part without a type, but documents also leave the type out of text. */
export function mayBeFile(schema: unknown): boolean {
  if (!isObject(schema)) return false;
  if (schema.type === 'array') return mayBeFile(schema.items);
  return Object.keys(schema).every((key) => key === 'description' || key === 'title');
}

function listedPart(schema: Json): Json {
  if (isBinary(schema)) return fileSchema(schema);
  if (isObject(schema.items)) return { ...schema, items: listedPart(schema.items) };
  if (schema.anyOf) return { ...schema, anyOf: listOf(schema.anyOf).map((one) => listedPart(objectOf(one))) };
  if (!mayBeFile(schema)) return schema;
  const either = { ...schema, type: 'string' };
  addNote(either, `Text, or a file as ${AS_DATA_URL}.`);
  return either;
}

/** A multipart body's schema, in which each field that takes a file says how to give one. */
export function withFileFields(schema: Json): Json {
  const { properties, additionalProperties: others } = schema;
  const listed = { ...schema };
  const fields = Object.entries(objectOf(properties)).map(([name, field]) => [name, listedPart(objectOf(field))]);
  if (properties) listed.properties = Object.fromEntries(fields);
  if (fileIn(others)) listed.additionalProperties = listedPart(objectOf(others));
  for (const key of ['anyOf', 'allOf'])
    if (schema[key]) listed[key] = listOf(schema[key]).map((variant) => withFileFields(objectOf(variant)));
  return listed;
}
