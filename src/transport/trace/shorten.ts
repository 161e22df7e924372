import { createHash } from 'node:crypto';
import { isObject } from '../../util/json.js';

/** A payload whose JSON is no longer than this is never shortened, and neither is base64 of this length. */
export const ALWAYS_WHOLE = 64 * 1024;
/** About how many characters of one payload are kept. */
const KEPT = 2 * 1024 * 1024;
/** What is kept of a string when there is no room for it, or it is base64. */
const GLIMPSE = 256;
/** How many members an object keeps when there is no room, so that `isError` survives a long `content`. */
const FEW_MEMBERS = 32;

const isBase64 = (text: string) => /^(?:data:[^,]{0,100},)?[\w+/-]{1000}/.test(text);

/** The digest lets a reader see whether a proxy changed the part that is left out. */
function cut(text: string, length: number): string {
  const digest = createHash('sha256').update(text).digest('hex').slice(0, 16);
  return `${text.slice(0, length)}… [shortened from ${text.length} characters, SHA-256 ${digest}]`;
}

/** A copy of JSON data without the bulk of its images and its longest parts, or `undefined` if it can stay whole. */
export function shortened(data: unknown): unknown {
  let room = KEPT;
  let cuts = 0;

  function shortenText(text: string): string {
    const length = text.length > ALWAYS_WHOLE && isBase64(text) ? GLIMPSE : Math.max(room, GLIMPSE);
    room -= Math.min(text.length, length);
    if (text.length <= length) return text;
    cuts++;
    return cut(text, length);
  }

  function shortenList<T>(items: readonly T[], least: number, each: (item: T) => T, note: (text: string) => T): T[] {
    const kept: T[] = [];
    for (const item of items) {
      if (room <= 0 && kept.length >= least) {
        cuts++;
        return [...kept, note(`[shortened: ${items.length - kept.length} more]`)];
      }
      kept.push(each(item));
    }
    return kept;
  }

  function shorten(value: unknown): unknown {
    room -= 4;
    if (typeof value === 'string') return shortenText(value);
    if (Array.isArray(value)) return shortenList<unknown>(value, 1, shorten, (text) => text);
    if (!isObject(value)) return value;
    const member = ([key, item]: [string, unknown]): [string, unknown] => [shortenText(key), shorten(item)];
    return Object.fromEntries(shortenList(Object.entries(value), FEW_MEMBERS, member, (text) => ['…', text]));
  }

  const copy = shorten(data);
  return cuts > 0 ? copy : undefined;
}
