// A request's body: which of its media types is sent, and how a value is written in it.
import { Unservable } from './faults.js';
import { fileIn, fileSchema, readFile, withFileFields } from './files.js';
import { formWriter, partsWriter, type Writer } from './forms.js';
import { flagOf, isObject, type Json, objectOf, textOf } from './json.js';
import { addNote, isBinary } from './keywords.js';
import { BYTES, essenceOf, exactType, FORM, isJson, isText, MULTIPART } from './media-types.js';
import type { Schemas } from './schemas.js';
import { itemText, jsonOf } from './styles.js';

/** What an operation's body takes, and how that is sent. */
export interface Body {
  schema: Json;
  isRequired: boolean;
  write: Writer;
}

const isParts = (type: string) => essenceOf(type).startsWith('multipart/');

function contentOf(type: string, media: Json, schema: Json): Omit<Body, 'isRequired'> {
  const encoding = objectOf(media.encoding);
  const isAnyType = essenceOf(type) === '*/*' || essenceOf(type) === 'application/*';
  if ((isJson(type) || (isAnyType && media.schema)) && !isBinary(schema)) {
    const sent = exactType(type) ?? 'application/json';
    return { schema, write: (value) => ({ type: sent, data: jsonOf(value) }) };
  }
  const hasFields = [schema.type ?? 'object'].flat().includes('object');
  if (hasFields && essenceOf(type) === FORM)
    return { schema: { type: 'object', ...schema }, write: formWriter(type, encoding) };
  if (hasFields && isParts(type)) {
    const fields = { type: 'object', ...schema };
    return {
      schema: withFileFields(fields),
      write: partsWriter(type.includes('*') ? MULTIPART : type, encoding, fields),
    };
  }
  if (isText(type)) {
    const isScalar = !isBinary(schema) && ['string', 'number', 'integer', 'boolean'].includes(schema.type as string);
    const text = isScalar ? { ...schema } : { type: 'string' };
    const names = Object.keys(objectOf(schema.properties));
    addNote(text, `The body, as ${type}${names.length > 0 ? `, with: ${names.join(', ')}` : ''}.`);
    return { schema: text, write: (value) => ({ type: exactType(type) ?? 'text/plain', data: itemText(value) }) };
  }
  const write = (value: unknown) => {
    const file = readFile(value as string, 'body');
    return { type: exactType(type) ?? file.type ?? BYTES, data: file.data };
  };
  return { schema: fileSchema({ ...schema, contentMediaType: type }), write };
}

/** Reads a request body. Of several media types it takes the one that a model writes best. */
export function bodyOf(
  { content, required, description, schema: misplaced }: Json,
  schemas: Schemas,
): Body | undefined {
  if (!isObject(content) && (flagOf(required) || misplaced)) throw new Unservable('its body has no `content`');
  const types = Object.keys(objectOf(content));
  const mediaOf = (type: string) => objectOf(objectOf(content)[type]);
  const schemaOf = (type: string) => schemas.convert(mediaOf(type).schema);
  const hasFiles = (type: string) => isParts(type) && Object.values(objectOf(schemaOf(type).properties)).some(fileIn);
  const preferred = [hasFiles, isJson, (type: string) => essenceOf(type) === FORM, isParts, isText, () => true];
  const type = preferred.map((test) => types.find(test)).find((found) => found !== undefined);
  if (type === undefined) return undefined;
  const { schema, write } = contentOf(type, mediaOf(type), schemaOf(type));
  const words = [...new Set([textOf(description), textOf(schema.description)])].filter(Boolean).join('\n');
  return { schema: words ? { ...schema, description: words } : schema, isRequired: flagOf(required) === true, write };
}
