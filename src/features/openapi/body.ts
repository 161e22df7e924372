// A request's body: which of its media types is sent, and how a value is written in it.
import { randomUUID } from 'node:crypto';
import { ToolError } from '../../index.js';
import { isObject, type Json, listOf, objectOf, own, textOf } from './json.js';
import { addNote, fileSchema, isFile } from './keywords.js';
import { BYTES, essenceOf, FORM, isJson, isText, MULTIPART } from './media-types.js';
import type { Schemas } from './schemas.js';
import { asItIs, itemText, joined, jsonOf, keepReserved, percentEncode, styledPairs, styleOf } from './styles.js';

/** A body as it is sent. */
export interface Payload {
  type: string;
  data: string | Buffer;
}

/** What an operation's body takes, and how that is sent. */
export interface Body {
  schema: Json;
  isRequired: boolean;
  write(value: unknown): Payload;
}

interface Part extends Partial<Payload> {
  name: string;
  filename?: string;
}

const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)?((?:;[^;,]*)*?);base64,/i;

const isParts = (type: string) => essenceOf(type).startsWith('multipart/');

/** The first of a list of media types, unless it has a wildcard. */
const exactType = (types: unknown) =>
  textOf(types)
    ?.split(',')
    .map(textOf)
    .find((type) => !type?.includes('*'));

function readFile(text: string, name: string) {
  const [head = '', type, parameters = ''] = DATA_URL.exec(text) ?? [];
  const base64 = text
    .slice(head.length)
    .replace(/\s/g, '')
    .replace(/={1,2}$/, '');
  // Node would pass over what is not base64, and send other bytes than were meant.
  if (/[^\w+/-]/.test(base64) || base64.length % 4 === 1) throw new ToolError(`${name} must be a file in base64.`);
  const filename = new URLSearchParams(parameters.replaceAll(/[&+]/g, percentEncode).replaceAll(';', '&')).get('name');
  return { data: Buffer.from(base64, 'base64'), type, filename: filename?.replace(/.*[\\/]/s, '') };
}

/** The schema by which a field or its items are a file, if they may be one. */
function fileIn(schema: unknown): Json | undefined {
  if (!isObject(schema)) return undefined;
  return isFile(schema) ? schema : [schema.items, ...listOf(schema.anyOf)].map(fileIn).find(Boolean);
}

/** The schemas that an object's field has, in the object itself or in its variants. */
function fieldSchemas(schema: unknown, name: string): unknown[] {
  const { properties, additionalProperties, anyOf, allOf } = objectOf(schema);
  const inVariants = [...listOf(anyOf), ...listOf(allOf)].flatMap((variant) => fieldSchemas(variant, name));
  return [own(objectOf(properties), name) ?? additionalProperties, ...inVariants];
}

/** The style of each field whose encoding declares one. The others are written by their media type. */
function stylesIn(encoding: Json) {
  const styled = Object.entries(encoding)
    .map(([name, fields]) => [name, objectOf(fields)] as const)
    .filter(([, { style, explode, allowReserved }]) => (style ?? explode ?? allowReserved) !== undefined);
  return new Map(styled.map(([name, fields]) => [name, styleOf(name, fields, 'query')]));
}

const fieldsIn = (value: unknown) => Object.entries(objectOf(value)).filter(([, field]) => field != null);

/** A list is sent item by item, unless its encoding says that it is JSON. */
const itemsIn = (value: unknown, type = '') => (Array.isArray(value) && !isJson(type) ? listOf(value) : [value]);

function formWriter(type: string, encoding: Json): Body['write'] {
  const styles = stylesIn(encoding);
  return (value) => {
    const pairs = fieldsIn(value).flatMap(([name, field]) => {
      const { allowReserved, contentType } = objectOf(own(encoding, name));
      const style = styles.get(name);
      if (style) return styledPairs(field, style, allowReserved === true ? keepReserved : percentEncode, percentEncode);
      const texts = itemsIn(field, exactType(contentType)).map(itemText);
      return styledPairs(texts, { name, style: 'form', explode: true }, percentEncode);
    });
    return { type, data: joined(pairs) };
  };
}

function multipart(type: string, parts: Part[]): Payload {
  const boundary = randomUUID();
  const quoted = (text: string) => `"${text.replace(/["\\\r\n]/g, percentEncode)}"`;
  const chunks = parts.flatMap(({ name, filename, type: partType, data = '' }) => {
    const file = filename === undefined ? '' : `; filename=${quoted(filename)}`;
    const head = `Content-Disposition: form-data; name=${quoted(name)}${file}\r\n`;
    return [`--${boundary}\r\n${head}${partType ? `Content-Type: ${partType}\r\n` : ''}\r\n`, data, '\r\n'];
  });
  const data = Buffer.concat([...chunks, `--${boundary}--\r\n`].map((chunk) => Buffer.from(chunk)));
  return { type: `${essenceOf(type)}; boundary=${boundary}`, data };
}

function partsWriter(type: string, encoding: Json, schema: Json): Body['write'] {
  const styles = stylesIn(encoding);
  const partsOf = ([name, field]: [string, unknown]): Part[] => {
    const file = fieldSchemas(schema, name).map(fileIn).find(Boolean);
    const style = file ? undefined : styles.get(name);
    if (style) return styledPairs(field, style, asItIs).map(([key, data]) => ({ name: key, data }));
    const declared = exactType(objectOf(own(encoding, name)).contentType);
    return itemsIn(field, file ? '' : declared).map((item) => {
      if (!file || typeof item !== 'string')
        return { name, data: itemText(item), type: declared ?? (typeof item === 'object' ? 'application/json' : '') };
      const { data, type: given, filename } = readFile(item, name);
      return {
        name,
        data,
        filename: filename || name,
        type: given ?? declared ?? exactType(file.contentMediaType) ?? BYTES,
      };
    });
  };
  return (value) => multipart(type, fieldsIn(value).flatMap(partsOf));
}

/** In OpenAPI 3.1, a part whose schema says nothing of its type is a file. */
function withUntypedFiles(schema: Json): Json {
  const asFile = (field: Json): Json => {
    if (field.type === 'array') return { ...field, items: asFile(objectOf(field.items)) };
    return Object.keys(field).every((key) => key === 'description' || key === 'title') ? fileSchema(field) : field;
  };
  const fields = Object.entries(objectOf(schema.properties)).map(
    ([name, field]) => [name, asFile(objectOf(field))] as const,
  );
  return fields.length > 0 ? { ...schema, properties: Object.fromEntries(fields) } : schema;
}

function contentOf(type: string, media: Json, schema: Json): Omit<Body, 'isRequired'> {
  const encoding = objectOf(media.encoding);
  const isAnyType = essenceOf(type) === '*/*' || essenceOf(type) === 'application/*';
  if ((isJson(type) || (isAnyType && media.schema)) && !isFile(schema)) {
    const sent = exactType(type) ?? 'application/json';
    return { schema, write: (value) => ({ type: sent, data: jsonOf(value) }) };
  }
  const hasFields = [schema.type ?? 'object'].flat().includes('object');
  if (hasFields && essenceOf(type) === FORM)
    return { schema: { type: 'object', ...schema }, write: formWriter(type, encoding) };
  if (hasFields && isParts(type)) {
    const fields = withUntypedFiles({ type: 'object', ...schema });
    return { schema: fields, write: partsWriter(type.includes('*') ? MULTIPART : type, encoding, fields) };
  }
  if (isText(type)) {
    const isScalar = !isFile(schema) && ['string', 'number', 'integer', 'boolean'].includes(schema.type as string);
    const text = isScalar ? { ...schema } : { type: 'string' };
    const names = Object.keys(objectOf(schema.properties));
    addNote(text, `The body, as ${type}${names.length > 0 ? `, with: ${names.join(', ')}` : ''}.`);
    return { schema: text, write: (value) => ({ type: exactType(type) ?? 'text/plain', data: itemText(value) }) };
  }
  const write = (value: unknown) => {
    const file = readFile(value as string, 'body');
    return { type: exactType(type) ?? file.type ?? BYTES, data: file.data };
  };
  return { schema: isFile(schema) ? schema : fileSchema(schema, type), write };
}

/** Reads a request body. Of several media types it takes the one that a model writes best. */
export function bodyOf({ content, required, description }: Json, schemas: Schemas): Body | undefined {
  const types = Object.keys(objectOf(content));
  const mediaOf = (type: string) => objectOf(objectOf(content)[type]);
  const schemaOf = (type: string) => schemas.convert(mediaOf(type).schema);
  const hasFiles = (type: string) => isParts(type) && Object.values(objectOf(schemaOf(type).properties)).some(fileIn);
  const preferred = [hasFiles, isJson, (type: string) => essenceOf(type) === FORM, isParts, isText, () => true];
  const type = preferred.map((test) => types.find(test)).find((found) => found !== undefined);
  if (type === undefined) return undefined;
  const { schema, write } = contentOf(type, mediaOf(type), schemaOf(type));
  const words = [...new Set([textOf(description), textOf(schema.description)])].filter(Boolean).join('\n');
  return { schema: words ? { ...schema, description: words } : schema, isRequired: required === true, write };
}
