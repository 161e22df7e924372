// Forms, URL-encoded or in parts.
import { randomUUID } from 'node:crypto';
import { fileIn, isDataUrl, mayBeFile, readFile } from './files.js';
import { flagOf, type Json, listOf, objectOf, own } from './json.js';
import { BYTES, essenceOf, exactType, isJson } from './media-types.js';
import { asItIs, itemText, joined, keepReserved, percentEncode, styledPairs, styleOf } from './styles.js';

/** A body as it is sent. */
export interface Payload {
  type: string;
  data: string | Buffer;
}

/** Makes a body of a checked value. */
export type Writer = (value: unknown) => Payload;

interface Part extends Partial<Payload> {
  name: string;
  filename?: string;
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

/** Writes the fields of a URL-encoded form. */
export function formWriter(type: string, encoding: Json): Writer {
  const styles = stylesIn(encoding);
  return (value) => {
    const pairs = fieldsIn(value).flatMap(([name, field]) => {
      const { allowReserved, contentType } = objectOf(own(encoding, name));
      const style = styles.get(name);
      if (style) return styledPairs(field, style, flagOf(allowReserved) ? keepReserved : percentEncode, percentEncode);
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

/** Writes the fields of a multipart body. */
export function partsWriter(type: string, encoding: Json, schema: Json): Writer {
  const styles = stylesIn(encoding);
  const partsOf = ([name, field]: [string, unknown]): Part[] => {
    const schemas = fieldSchemas(schema, name);
    const file = schemas.map(fileIn).find(Boolean);
    const style = file ? undefined : styles.get(name);
    if (style) return styledPairs(field, style, asItIs).map(([key, data]) => ({ name: key, data }));
    const declared = exactType(objectOf(own(encoding, name)).contentType);
    return itemsIn(field, file ? '' : declared).map((item) => {
      if (typeof item !== 'string' || !(file || (isDataUrl(item) && schemas.some(mayBeFile))))
        return { name, data: itemText(item), type: declared ?? (typeof item === 'object' ? 'application/json' : '') };
      const { data, type: given, filename } = readFile(item, name);
      return {
        name,
        data,
        filename: filename || name,
        type: given ?? declared ?? exactType(file?.contentMediaType) ?? BYTES,
      };
    });
  };
  return (value) => multipart(type, fieldsIn(value).flatMap(partsOf));
}
