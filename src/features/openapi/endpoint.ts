import type { Document } from './document.js';
import { Unservable } from './faults.js';
import { isHeaderValue, readHeaders } from './headers.js';
import { type Input, inputOf } from './input.js';
import { acceptFor, type Operation, serverOf, signatureOf } from './operations.js';
import type { OpenApiOptions } from './options.js';
import { Parameters } from './parameters.js';
import { Schemas } from './schemas.js';

/** All that is fixed about an operation's requests. */
export interface Endpoint {
  method: string;
  /** The server's origin and path, without a slash at the end. */
  base: string;
  /** The segments of the path's template. */
  segments: string[];
  /** What the server's address and the path have as a query. It wins over arguments. */
  query: URLSearchParams;
  accept: string;
  input: Input;
}

/** Works out the endpoints of one document's operations. */
export function endpointReader(document: Document, { baseUrl, headers = {} }: OpenApiOptions) {
  const schemas = new Schemas(document);
  const fixedHeaders = typeof headers === 'function' ? undefined : readHeaders(headers);
  const parameters = new Parameters(schemas, fixedHeaders);
  const givenServer = baseUrl === undefined ? undefined : new URL(baseUrl);
  return (operation: Operation): Endpoint => {
    const signature = signatureOf(operation, document);
    const server = givenServer ?? serverOf(operation, document);
    // Some documents tell the operations of one path apart by a fragment, or by a fixed query.
    const [path = '', ...fixed] = operation.path.replace(/#.*/, '').split('?');
    if (fixed.join().includes('{')) throw new Unservable('its path has a query with a variable');
    const query = new URLSearchParams([server.search, ...fixed].join('&'));
    return {
      method: operation.method,
      base: server.origin + server.pathname.replace(/\/$/, ''),
      segments: path.split('/'),
      query,
      accept: acceptFor(signature.produces.filter(isHeaderValue)),
      input: inputOf(parameters.asked(signature.parameters, path, query), signature.body, schemas, !!fixedHeaders),
    };
  };
}
