import { isObject } from './json.js';

/** Headers by lower-case name. One without a value is not sent, even if an argument has its name. */
export type OwnHeaders = ReadonlyMap<string, string | undefined>;

const NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const VALUE = /^[\t -~]*$/;

/** OpenAPI has parameters of the first three names ignored. The others say where a request goes, or where it ends. */
const NOT_ARGUMENTS = new Set([
  ...['accept', 'content-type', 'authorization'],
  ...['host', 'forwarded', 'x-forwarded-host', 'cookie', 'proxy-authorization', 'accept-encoding'],
  ...['content-length', 'transfer-encoding', 'connection', 'keep-alive', 'upgrade', 'expect', 'te', 'trailer'],
]);

/** Whether text can be a header's name. */
export const isHeaderName = (name: string) => NAME.test(name);

/** Whether text can be a header's value. */
export const isHeaderValue = (value: string) => VALUE.test(value);

/** Whether a model may give a header's value, where a document declares it. */
export const mayBeArgument = (name: string) => !NOT_ARGUMENTS.has(name.toLowerCase());

/** What the `headers` option gave. An error never holds a value, which may be a secret. */
export function readHeaders(given: unknown): OwnHeaders {
  if (!isObject(given)) throw new Error('`headers` must give an object.');
  const headers = new Map<string, string | undefined>();
  const entries = Symbol.iterator in given ? (given as Iterable<[string, unknown]>) : Object.entries(given);
  for (const [name, value] of entries) {
    if (!isHeaderName(name)) throw new Error("A header's name has a space, a colon or the like. Remove it.");
    const text = typeof value === 'string' ? value.trim() : undefined;
    if (value !== undefined && (text === undefined || !isHeaderValue(text)))
      throw new Error(`The header ${name} is not one line of ASCII text. Encode its value.`);
    headers.set(name.toLowerCase(), text);
  }
  return headers;
}

/** The names of the cookies in a `cookie` header. */
export const cookieNames = (header = '') => header.split(';').map((cookie) => cookie.replace(/=.*/, '').trim());
