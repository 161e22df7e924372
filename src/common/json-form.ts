// What stands in JSON for the objects that `JSON.stringify` would lose without a word.
import { isBoxedPrimitive, isNativeError, isTypedArray } from 'node:util/types';
import { messageOf, shownMessageOf } from './errors.js';
import type { Settings } from './settings.js';
import { isPending } from '../util/awaitable.js';
import { bytesOf } from '../util/base64.js';
import { isoDate } from '../util/iso-date.js';
import { isObject, type JsonObject } from '../util/json.js';
import { Misfit } from '../util/misfit.js';

/** Who gave a value, and how the errors in it may be shown. */
export interface Sender {
  /** Its class and member, for messages. */
  readonly where: string;
  readonly settings: Pick<Settings, 'logger' | 'maskErrors'>;
}

const BODY = 'whose body must be read first, as with `await response.json()` or `await response.text()`';
const BLOB = 'which must be read first, as with `await blob.text()` or `Buffer.from(await blob.arrayBuffer())`';
const STREAM = "a stream, which must be read first, as with `text` or `buffer` from 'node:stream/consumers'";

/** By tag, since naming the global `Response` would load all of `fetch`. */
const UNREADABLE = new Map([
  ['Response', `a Response, ${BODY}`],
  ['Request', `a Request, ${BODY}`],
  ['Blob', `a Blob, ${BLOB}`],
  ['File', `a File, ${BLOB}`],
  ['FormData', 'a FormData, whose entries must be gathered into an object'],
  ['ReadableStream', STREAM],
  ['WritableStream', STREAM],
  ['TransformStream', STREAM],
  ['WeakMap', 'a WeakMap, which cannot be listed. Use a Map'],
  ['WeakSet', 'a WeakSet, which cannot be listed. Use a Set'],
  ['WeakRef', 'a WeakRef, which must be read first with `deref()`'],
]);

const tagOf = (value: object) => Object.prototype.toString.call(value).slice(8, -1);

const isPlain = (value: object) => Object.getPrototypeOf(value) === Object.prototype;

/** The error for a value that holds what JSON cannot. */
export const holds = (what: string) => new Misfit((path) => `it holds ${what}${path && ` (at ${path})`}`);

const isError = (value: unknown): value is Error => value instanceof Error || isNativeError(value);

/** Whether a value is a typed array of numbers, such as an embedding, and not of bytes. */
export function holdsNumbers(value: unknown): value is Iterable<unknown> {
  return isTypedArray(value) && !tagOf(value).startsWith('Uint8');
}

/** Throws for an object whose content is not in its fields, and which JSON would write as `{}` or as its internals. */
export function checkReadable(value: unknown): void {
  if (!isObject(value) || isPlain(value)) return;
  if (isPending(value)) throw holds('a promise, which must be awaited');
  const { next, pipe } = value;
  const what = typeof pipe === 'function' && 'readable' in value ? STREAM : UNREADABLE.get(tagOf(value));
  if (what) throw holds(what);
  // A page of an API may be iterable too, but has its rows in its fields.
  if (typeof next === 'function' || (Symbol.asyncIterator in value && Object.keys(value).length === 0))
    throw holds('an iterator, whose items must be gathered into an array');
}

function errorText(error: Error, { where, settings: { logger, maskErrors } }: Sender): string {
  const [shown, whole] = [shownMessageOf(error, maskErrors), messageOf(error)];
  if (shown !== whole) logger.error({ err: error }, `${where} gave an error as data: ${whole}`);
  return shown;
}

function fieldsOfMap(map: Map<unknown, unknown>): JsonObject {
  if ([...map.keys()].some((key) => typeof key === 'object' && key !== null))
    throw holds('a Map whose keys are objects. Give its entries, as with `[...map]`');
  return Object.fromEntries(map) as JsonObject;
}

/** What stands for an object in JSON, one level deep. For most objects that is the object itself. */
export function jsonForm(value: object, sender: Sender): unknown {
  const { toJSON } = value as { toJSON?: unknown };
  if (typeof toJSON !== 'function' && (isPlain(value) || Array.isArray(value))) return value;
  const date = isoDate(value);
  if (date !== undefined) return date;
  const bytes = bytesOf(value);
  if (bytes) return holdsNumbers(value) ? Array.from(value) : bytes.toString('base64');
  if (typeof toJSON === 'function') {
    const json: unknown = toJSON.call(value, '');
    // Some libraries' errors put their stack and their request, with its headers, in their JSON.
    if (isError(value) && (json === value || (isObject(json) && 'stack' in json))) return errorText(value, sender);
    return typeof json === 'object' && json !== null && !('toJSON' in json) ? jsonForm(json, sender) : json;
  }
  if (isError(value)) return errorText(value, sender);
  if (value instanceof Map) return fieldsOfMap(value);
  if (value instanceof Set) return [...value];
  if (value instanceof RegExp || value instanceof URLSearchParams) return value.toString();
  if (isBoxedPrimitive(value)) return value.valueOf();
  if (tagOf(value) === 'Headers') return Object.fromEntries(value as Iterable<[string, string]>);
  checkReadable(value);
  return value;
}
