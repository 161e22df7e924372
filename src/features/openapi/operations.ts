// A document's operations, each in the terms of OpenAPI 3.
import type { Document } from './document.js';
import { bootError, Unservable } from './faults.js';
import { isObject, type Json, listOf, objectOf, textOf } from './json.js';
import { isJson } from './media-types.js';
import { isHttpAddress } from './options.js';
import { fromSwagger, swaggerServer } from './swagger.js';

/** One method of one path. */
export interface Operation {
  /** Such as `GET /orders/{id}`. */
  route: string;
  method: string;
  path: string;
  id: string | undefined;
  fields: Json;
  pathFields: Json;
}

/** What an operation takes and gives, with its references followed as far as the schemas. */
export interface Signature {
  parameters: Json[];
  body: Json | undefined;
  /** The media types of its replies. */
  produces: string[];
}

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace'];

/** The operations of one entry of `paths`. */
export function operationsAt(path: string, entry: unknown, document: Document): Operation[] {
  const pathFields = document.resolved(entry);
  return Object.entries(pathFields).flatMap(([key, given]) => {
    if (!METHODS.includes(key.toLowerCase())) return [];
    const [method, fields] = [key.toUpperCase(), document.resolved(given)];
    return { route: `${method} ${path}`, method, path, id: textOf(fields.operationId), fields, pathFields };
  });
}

/** An operation's own parameters replace those of its path that have the same name and place. */
function parametersOf({ fields, pathFields }: Operation, document: Document): Json[] {
  if (![pathFields, fields].every(({ parameters }) => Array.isArray(parameters ?? [])))
    throw new Unservable('its `parameters` are no list');
  const found = new Map<string, Json>();
  for (const entry of [...listOf(pathFields.parameters), ...listOf(fields.parameters)]) {
    const parameter = document.resolved(entry);
    const { name, in: place } = parameter;
    if (typeof place !== 'string' || (place !== 'body' && !textOf(name)))
      throw new Unservable('one of its parameters has no `name`, or no `in`');
    const key = place === 'body' ? '' : place === 'header' ? String(name).toLowerCase() : String(name);
    found.set(`${place} ${key}`, parameter);
  }
  return [...found.values()];
}

function successTypes({ fields }: Operation, document: Document): string[] {
  const responses = objectOf(fields.responses);
  const successes = Object.keys(responses).filter((status) => status.startsWith('2'));
  return successes.flatMap((status) => {
    try {
      return Object.keys(objectOf(document.resolved(responses[status]).content));
    } catch (error) {
      // A call needs no description of its reply.
      if (error instanceof Unservable) return [];
      throw error;
    }
  });
}

/** Reads what an operation takes and gives. */
export function signatureOf(operation: Operation, document: Document): Signature {
  if (!operation.path.startsWith('/')) throw new Unservable('its path does not start with "/"');
  const parameters = parametersOf(operation, document);
  const { fields } = operation;
  if (document.version === '2.0') return fromSwagger(parameters, fields, document.root);
  const body = isObject(fields.requestBody) ? document.resolved(fields.requestBody) : undefined;
  return { parameters, body, produces: successTypes(operation, document) };
}

/** The `accept` header for replies of these types. A model reads JSON best. */
export function acceptFor(produces: string[]): string {
  return produces.find(isJson) ?? ([...new Set(produces)].join(', ') || '*/*');
}

function serverUrl(server: unknown): string {
  const { url, variables } = objectOf(server);
  return (textOf(url) ?? '/').replace(/\{([^}]+)\}/g, (whole, name: string) => {
    const { default: value } = objectOf(objectOf(variables)[name]);
    return typeof value === 'string' || typeof value === 'number' ? String(value) : whole;
  });
}

/** The first HTTP address among the servers that are nearest to an operation. */
export function serverOf({ fields, pathFields }: Operation, { root, url, version, where }: Document): URL {
  const own = [fields.servers, pathFields.servers].map(listOf).find((servers) => servers.length > 0);
  const listed = version === '2.0' ? [swaggerServer(fields, root, url)] : (own ?? listOf(root.servers)).map(serverUrl);
  for (const server of listed.length > 0 ? listed : ['/']) {
    const address = !server.includes('{') && URL.canParse(server, url?.href) && new URL(server, url);
    if (address && isHttpAddress(address)) return address;
  }
  if (own) throw new Unservable('none of its servers has a whole HTTP address');
  const message = 'names no server with a whole HTTP address. Give `baseUrl`, or --base-url on the command line.';
  throw bootError('BAD_DOCUMENT', where, message);
}
