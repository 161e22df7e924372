// Swagger 2.0 in the terms of OpenAPI 3, one operation at a time, so that a fault in one costs no other.
import { flagOf, type Json, listOf, textOf } from './json.js';
import { essenceOf, FORM, MULTIPART } from './media-types.js';
import type { Signature } from './operations.js';

/** `tabDelimited` is ours: OpenAPI 3 has no style for tabs. */
const STYLES = new Map<unknown, string>([
  ['ssv', 'spaceDelimited'],
  ['tsv', 'tabDelimited'],
  ['pipes', 'pipeDelimited'],
]);

const styleOf = ({ collectionFormat }: Json) => ({
  style: STYLES.get(collectionFormat),
  explode: collectionFormat === 'multi',
});

/** A parameter that is not the body is its own schema. */
const schemaOf = ({ required: _, ...schema }: Json) => schema;

function formOf(fields: Json[], consumes: string[]): Json {
  const offered = consumes.map(essenceOf);
  const needsParts =
    fields.some(({ type }) => type === 'file') || (offered.includes(MULTIPART) && !offered.includes(FORM));
  const byName = (read: (field: Json) => unknown, among = fields) =>
    Object.fromEntries(among.map((field) => [String(field.name), read(field)]));
  const required = fields.filter((field) => flagOf(field.required)).map(({ name }) => name);
  const lists = fields.filter(({ type, items }) => type === 'array' && (items as Json | undefined)?.type !== 'file');
  const media = {
    schema: { type: 'object', properties: byName(schemaOf), required },
    encoding: byName(styleOf, lists),
  };
  return { required: required.length > 0, content: { [needsParts ? MULTIPART : FORM]: media } };
}

function bodyOf({ schema, required, description }: Json, consumes: string[]): Json {
  const types = consumes.length > 0 ? consumes : ['application/json'];
  return { required, description, content: Object.fromEntries(types.map((type) => [type, { schema }])) };
}

/** The signature of a Swagger 2.0 operation. */
export function fromSwagger(parameters: Json[], operation: Json, root: Json): Signature {
  const typesIn = (key: string) => listOf(operation[key] ?? root[key]).map(String);
  const body = parameters.find((parameter) => parameter.in === 'body');
  const fields = parameters.filter((parameter) => parameter.in === 'formData');
  return {
    parameters: parameters
      .filter((parameter) => parameter.in !== 'body' && parameter.in !== 'formData')
      .map((parameter) => ({ schema: schemaOf(parameter), ...parameter, ...styleOf(parameter) })),
    body: body
      ? bodyOf(body, typesIn('consumes'))
      : fields.length > 0
        ? formOf(fields, typesIn('consumes'))
        : undefined,
    produces: typesIn('produces'),
  };
}

/** An operation's address. What the document leaves out is taken from where it is served. */
export function swaggerServer(operation: Json, root: Json, home: URL | undefined): string {
  const schemes = listOf(operation.schemes ?? root.schemes);
  const served = home?.protocol === 'file:' ? undefined : home;
  const scheme = ['https', 'http'].find((one) => schemes.includes(one)) ?? served?.protocol.slice(0, -1) ?? 'https';
  const host = textOf(root.host) ?? served?.host;
  return `${host ? `${scheme}://${host}` : ''}/${textOf(root.basePath)?.replace(/^\//, '') ?? ''}`;
}
