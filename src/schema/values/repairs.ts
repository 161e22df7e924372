import type { JsonObject } from '../../util/json.js';
import { admitsNumber, type ObjectShape, type Shape, type Slot } from './shape.js';

const DECIMAL = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const LOOSE_DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)$/;
const HTTP_DATE = /^(?:\w{3}, )?\d\d? \w{3} \d{4} \d\d:\d\d:\d\d (?:GMT|[+-]\d{4})$/;
const JSON_CONTAINER = /^\s*[[{]/;
const LOOSE_DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(?:Z|UTC|([+-]\d\d):?(\d\d)))?$/i;
const DATE_TIME = /^\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/i;

/** A smaller number may be a time in seconds, which `Date` would put in the 1970s. */
const MIN_EPOCH_MS = 1e11;

/** Shorter names are one slip away from too many other words. */
const MIN_LENGTH_FOR_TYPOS = 5;

/** Whether text is an RFC 3339 date-time. `Date` alone would read "item 1" and the 30th of February. */
export function isDateTime(text: string): boolean {
  if (!DATE_TIME.test(text) || Number.isNaN(Date.parse(text))) return false;
  return new Date(text.slice(0, 10)).getUTCDate() === Number(text.slice(8, 10));
}

/** The one member of an enum that text spells, letter case aside. */
export function memberSpelt(text: string, values: Iterable<unknown>): unknown {
  const spelling = text.toLowerCase();
  const members = [...values].filter((value) => typeof value !== 'object' && spelt(value) === spelling);
  return members.length === 1 ? members[0] : undefined;
}

function spelt(value: unknown): string {
  return String(value).toLowerCase();
}

/** What text stands for where no string is declared, or `undefined` if it has no single reading. */
export function readText(text: string, shape: Shape): unknown {
  if (DECIMAL.test(text)) return readNumber(text, shape);
  if (JSON_CONTAINER.test(text)) return readContainer(text, shape);
  if (shape.date && LOOSE_DATE.test(text)) return readDate(text);
  if (shape.null && text === 'null') return null;
  return shape.boolean ? memberSpelt(text, [true, false]) : undefined;
}

/** What a scalar stands for where its author asked for conversion. JavaScript's guesses, such as "no" for true, are not. */
export function readCoerced(value: unknown, shape: Shape): unknown {
  if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') return undefined;
  const text = String(value).trim();
  if (shape.string) return typeof value === 'string' ? undefined : text;
  if (shape.boolean) return text === '1' || text === '0' ? text === '1' : undefined;
  if (!shape.date) return typeof value === 'string' && LOOSE_DECIMAL.test(text) ? readNumber(text, shape) : undefined;
  const isClear = typeof value === 'number' ? value >= MIN_EPOCH_MS : HTTP_DATE.test(text);
  const date = new Date(typeof value === 'number' ? value : text);
  return isClear && !Number.isNaN(date.getTime()) ? date.toJSON() : undefined;
}

/** Whether an empty string can only mean that nothing was given. */
export function isBlankAbsent(shape: Shape): boolean {
  return shape.values ? !shape.values.includes('') : !shape.string || shape.formatted;
}

function readNumber(text: string, shape: Shape): number | undefined {
  const value = Number(text);
  // Rounding a long id would name another record.
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value) && !/e/i.test(text);
  return admitsNumber(shape, value) && !rounded ? value : undefined;
}

function readDate(text: string): string | undefined {
  const [, day = '', time = '00:00', seconds = ':00', hours, minutes = ''] = LOOSE_DATE.exec(text) ?? [];
  const whole = `${day}T${time}${seconds}${hours ? `${hours}:${minutes}` : 'Z'}`;
  return isDateTime(whole) ? whole : undefined;
}

function readContainer(text: string, shape: Shape): unknown {
  const declared = text.trimStart().startsWith('[') ? shape.items : (shape.object ?? shape.union);
  try {
    return declared && JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The declared key that an unknown one was probably meant to be, unless that key was sent too. */
export function intendedKey(unknown: string, { slots }: ObjectShape, sent: JsonObject): string | undefined {
  let folded: string | undefined;
  for (const slot of slots.values()) {
    if (Object.hasOwn(sent, slot.key)) continue;
    folded ??= fold(unknown);
    if (unknown === slot.property || alike(folded, fold(slot.key))) return slot.key;
  }
  return undefined;
}

/** What to tell the sender of an unknown key. */
export function unknownKey(intended: string | undefined): string {
  return `is not a known field${intended === undefined ? '' : `: did you mean ${intended}?`}`;
}

/** The slot that also answers to a key that is its property's name, unless its own key was sent too. */
export function slotOfProperty(key: string, { slots }: ObjectShape, sent: JsonObject): Slot | undefined {
  for (const slot of slots.values()) {
    if (slot.answersToProperty && slot.property === key && !Object.hasOwn(sent, slot.key)) return slot;
  }
  return undefined;
}

function fold(key: string): string {
  return key
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '')
    .replace(/s$/, '');
}

/** Whether two names are the same but for one letter added, lost, changed, or swapped with the next. */
function alike(a: string, b: string): boolean {
  if (a === b) return true;
  if (Math.max(a.length, b.length) < MIN_LENGTH_FOR_TYPOS || Math.abs(a.length - b.length) > 1) return false;
  let at = 0;
  while (a[at] === b[at]) at++;
  const sameAfter = (skipA: number, skipB: number) => a.slice(at + skipA) === b.slice(at + skipB);
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at] && sameAfter(2, 2);
  return swapped || sameAfter(1, 1) || sameAfter(1, 0) || sameAfter(0, 1);
}
