// One operation's call, once as a tool's arguments and once as swagger-client's request.
import { buildRequest } from './packages.js';
import { type Choice, sampleOf, Upload } from './samples.js';

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace'];

export interface Operation {
  document: any;
  path: string;
  method: string;
  fields: any;
  parameters: any[];
}

export interface Call extends Operation {
  values: [parameter: any, value: unknown][];
  /** The body's media type, and what the document says of it. */
  type?: string;
  media?: any;
  body?: unknown;
}

export const operationsOf = (document: any): Operation[] =>
  Object.entries<any>(document.paths ?? {}).flatMap(([path, item]) =>
    Object.keys(item)
      .filter((key) => METHODS.includes(key))
      .map((method) => {
        const all = [...(item.parameters ?? []), ...(item[method].parameters ?? [])];
        const parameters = [...new Map(all.map((one) => [`${one.in} ${one.name}`, one])).values()];
        return { document, path, method, fields: item[method], parameters };
      }),
  );

/** Which media type to send is the caller's choice, so both sides get the one that docs/openapi.md names. */
function preferred(content: Record<string, any>): string | undefined {
  const hasFile = (type: string) =>
    Object.values<any>(content[type].schema?.properties ?? {}).some(
      (field) => (field.items ?? field).format === 'binary',
    );
  const types = Object.keys(content);
  const patterns = [/json/, /urlencoded/, /multipart/, /xml|^text/, /./];
  return (
    types.find((type) => /multipart/.test(type) && hasFile(type)) ??
    patterns.flatMap((one) => types.filter((type) => one.test(type)))[0]
  );
}

function bodyFor({ document, fields, parameters }: Operation, choice: Choice): Partial<Call> {
  const { schema, required } = parameters.find((one) => one.in === 'body') ?? fields.requestBody ?? {};
  const consumes = fields.consumes ?? document.consumes ?? ['application/json'];
  const content = schema
    ? Object.fromEntries(consumes.map((type: string) => [type, { schema }]))
    : fields.requestBody?.content;
  const type = preferred(content ?? {});
  if (!type || !(required || choice.isFull)) return {};
  const media = content[type];
  if (/json|urlencoded|multipart|\*\/\*/.test(type)) return { type, media, body: sampleOf(media.schema, choice) };
  return { type, media, body: /xml|^text/.test(type) ? choice.text : new Upload() };
}

export function callOf(operation: Operation, choice: Choice): Call {
  const values = operation.parameters
    .filter((one) => one.in !== 'body' && (one.required || one.in === 'path' || choice.isFull))
    .map((one): [any, unknown] => {
      const schema = one.schema ?? Object.values<any>(one.content ?? {})[0]?.schema ?? one;
      // A header holds only ASCII, and a path's segment cannot be empty.
      const text = one.in === 'header' ? choice.text.replace('é', 'e') : choice.text;
      const value = sampleOf(schema, { ...choice, text, isFull: choice.isFull || one.in === 'path' });
      return [one, value instanceof Upload && one.in !== 'formData' ? text : value];
    });
  return { ...operation, values, ...bodyFor(operation, choice) };
}

function withUploads(value: any, convert: (upload: Upload) => unknown): any {
  if (value instanceof Upload) return convert(value);
  if (Array.isArray(value)) return value.map((item) => withUploads(item, convert));
  if (!(value instanceof Object)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withUploads(item, convert)]));
}

const asBase64 = ({ bytes }: Upload) => bytes.toString('base64');

/** A call as the arguments of a tool with this input. */
export function argumentsOf({ values, type, media, body }: Call, { properties }: any) {
  const keyOf = (name: string, place: string) => {
    const mended = Object.keys(properties).find((key) =>
      properties[key].description?.endsWith(`Sent as ${JSON.stringify(name)}.`),
    );
    return mended ?? (`${name}_${place}` in properties ? `${name}_${place}` : name);
  };
  const isWhole =
    keyOf('body', 'body') in properties &&
    !media?.schema?.properties?.body &&
    !media?.schema?.allOf?.some((part: any) => part.properties?.body);
  const inBody = body === undefined ? [] : isWhole ? [['body', body] as const] : Object.entries(body as object);
  const entries = [
    ...values.map(([one, value]) => [keyOf(one.name, one.in === 'formData' ? 'body' : one.in), value]),
    ...inBody.map(([name, value]) => [keyOf(name, 'body'), value]),
  ];
  const hasParts = /multipart/.test(type ?? '') || values.some(([one]) => one.in === 'formData');
  const head = hasParts ? 'data:;name=upload;base64,' : '';
  return withUploads(Object.fromEntries(entries), (upload) => head + asBase64(upload));
}

/** What swagger-client builds for a call. It sends nothing. Without `baseURL`, the address is the document's. */
export function oracleRequest(
  { document, path, method, fields, parameters, values, type, body }: Call,
  baseURL?: string,
) {
  const asFile = ({ bytes }: Upload) => new File([bytes], 'upload');
  const isJson = /json|\*\/\*/.test(type ?? '');
  const requestBody =
    body !== undefined && isJson ? JSON.stringify(withUploads(body, asBase64)) : withUploads(body, asFile);
  const given = values.map(([one, value]) => [`${one.in}.${one.name}`, withUploads(value, asFile)]);
  const inBody = parameters.filter((one) => one.in === 'body').map((one) => [`body.${one.name}`, requestBody]);
  const { consumes, produces } = document;
  // As swagger-client's resolver would leave it. That is not run, since it may download.
  const item = { ...document.paths[path], [method]: { consumes, produces, ...fields, operationId: 'chosen' } };
  return buildRequest({
    spec: { ...document, paths: { [path]: item } },
    operationId: 'chosen',
    parameters: Object.fromEntries([...given, ...inBody]),
    requestBody,
    requestContentType: type,
    baseURL,
  });
}
