// Values as text, in the styles that OpenAPI takes from RFC 6570 and adds to it.
import { ToolError } from '../../index.js';
import { Unservable } from './faults.js';
import { flagOf, isObject, type Json, textOf } from './json.js';

/** How one value is written. */
export interface Style {
  name: string;
  style: string;
  explode: boolean;
}

/** Makes text safe for its place. */
export type Escape = (text: string) => string;

/** A name and a value, both escaped. */
export type Pair = [name: string, value: string];

const DELIMITERS = new Map([
  ['spaceDelimited', ' '],
  ['pipeDelimited', '|'],
  ['tabDelimited', '\t'],
]);

const STYLES = {
  path: ['simple', 'label', 'matrix'],
  header: ['simple'],
  query: ['form', 'deepObject'],
  cookie: ['form'],
};

/** The places of a parameter. */
export type Place = keyof typeof STYLES;

/** Whether text names a place. */
export const isPlace = (text: string): text is Place => Object.hasOwn(STYLES, text);

/** The style that a parameter or a form's field declares, with the defaults of its place. */
export function styleOf(name: string, fields: Json, place: Place): Style {
  const style = textOf(fields.style) ?? STYLES[place][0] ?? '';
  if (!STYLES[place].includes(style) && !DELIMITERS.has(style))
    throw new Unservable(`${name} has the style ${style}, which is not defined for a ${place}`);
  return { name, style, explode: flagOf(fields.explode) ?? style === 'form' };
}

/** Leaves text as it is. */
export const asItIs: Escape = (text) => text;

/** Percent-encodes all but the unreserved characters of RFC 3986. */
export const percentEncode: Escape = (text) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

/** For `allowReserved`. What would end the value or change its meaning, such as `&`, `#` and `+`, is still encoded. */
export const keepReserved: Escape = (text) => text.replace(/%(?![\da-f]{2})|[^\w%.~:/?@!$'()*,;-]+/gi, percentEncode);

function refuseRounded(value: unknown): void {
  if (Number.isInteger(value) && !Number.isSafeInteger(value) && Math.abs(value as number) < 1e21)
    throw new ToolError(
      `The number ${String(value)} is too long to have come through JSON exactly, so it was not sent.`,
    );
}

/** A value as JSON. A rounded id would name another record, so it is refused. */
export function jsonOf(value: unknown): string {
  const text = JSON.stringify(value);
  if (/\d{16}/.test(text)) JSON.stringify(value, (_key, part: unknown) => (refuseRounded(part), part));
  return text;
}

/** A value that is one item. No style says how to nest a list or an object, so those are JSON. */
export function itemText(value: unknown): string {
  if (typeof value !== 'string') return value === null ? '' : jsonOf(value);
  if (/\p{Surrogate}/u.test(value)) throw new ToolError('An argument has half of a Unicode character. Send it whole.');
  return value;
}

const entriesOf = (value: Json) => Object.entries(value).filter(([, item]) => item != null);

/** The items of a list, the names and values of an object, or a lone value. */
function itemsOf(value: unknown, explode: boolean, escape: Escape): string[] {
  if (!isObject(value)) return [value].flat().map((item) => escape(itemText(item)));
  const pairs = entriesOf(value).map(([key, item]) => [escape(key), escape(itemText(item))]);
  return explode ? pairs.map((pair) => pair.join('=')) : pairs.flat();
}

function delimiterOf(style: string, escape: Escape): string {
  const delimiter = DELIMITERS.get(style);
  return delimiter === undefined ? ',' : escape(delimiter);
}

/** A value in a path or a header. */
export function styledText(value: unknown, { name, style, explode }: Style, escape: Escape): string {
  const items = itemsOf(value, explode, escape);
  if (style === 'label') return `.${items.join(explode ? '.' : ',')}`;
  if (style !== 'matrix') return items.join(delimiterOf(style, escape));
  const named = (item: string) => `;${escape(name)}${item && '='}${item}`;
  if (!explode) return named(items.join(','));
  return items.map((item) => (isObject(value) ? `;${item}` : named(item))).join('');
}

function deepPairs(name: string, value: unknown): [string, unknown][] {
  if (typeof value !== 'object' || value === null) return [[name, value]];
  return entriesOf(value as Json).flatMap(([key, item]) => deepPairs(`${name}[${key}]`, item));
}

/** A value in a query, a cookie or a form. Its names are escaped by `escapeName`. */
export function styledPairs(
  value: unknown,
  { name, style, explode }: Style,
  escape: Escape,
  escapeName = escape,
): Pair[] {
  const pair = ([key, item]: [string, unknown]): Pair => [escapeName(key), escape(itemText(item))];
  if (style === 'deepObject') return deepPairs(name, value).map(pair);
  if (explode) {
    const entries = isObject(value) ? entriesOf(value) : [[name, value] as const];
    return entries.flatMap(([key, items]) => [items].flat().map((item) => pair([key, item])));
  }
  const items = itemsOf(value, false, escape);
  return items.length > 0 ? [[escapeName(name), items.join(delimiterOf(style, escape))]] : [];
}

/** Pairs as a query or a form, or with `; ` as cookies. */
export const joined = (pairs: Pair[], separator = '&') =>
  pairs.map(([name, value]) => `${name}=${value}`).join(separator);
