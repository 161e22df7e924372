import { type Change, diffArrays, diffLines, diffWordsWithSpace } from 'diff';
import { isObject, sortedJson } from '../../../util/json.js';

/** How long a search for the smallest difference may take. After that a coarser one will do. */
const PATIENCE_MS = 150;
/** Longer texts are compared line by line. */
const MOST_FOR_WORDS = 50_000;

/** A place where two JSON values differ. What only one of them has is `undefined` in the other. */
export interface Difference {
  path: string;
  before: unknown;
  after: unknown;
}

/** A piece of text that one of two texts has, or both. */
export type Piece = Pick<Change, 'value'> & Partial<Pick<Change, 'added' | 'removed'>>;

/** Items are matched first, so that one which is put in front does not make all the others differ. */
function* inLists(before: unknown[], after: unknown[], path: string): Generator<Difference> {
  const edits = diffArrays(before.map(sortedJson), after.map(sortedJson), { timeout: PATIENCE_MS }) ?? [
    { count: before.length, removed: true, added: false },
    { count: after.length, removed: false, added: true },
  ];
  let [old, now] = [0, 0];
  for (const [at, { count, added, removed }] of edits.entries()) {
    const replaced = removed && edits[at + 1]?.added ? (edits[at + 1]?.count ?? 0) : 0;
    if (removed)
      for (let item = 0; item < count; item++) {
        if (item < replaced) yield* differences(before[old + item], after[now + item], `${path}[${now + item}]`);
        else yield { path: `${path}[${old + item}]`, before: before[old + item], after: undefined };
      }
    const paired = added && edits[at - 1]?.removed ? (edits[at - 1]?.count ?? 0) : 0;
    if (added)
      for (let item = paired; item < count; item++)
        yield { path: `${path}[${now + item}]`, before: undefined, after: after[now + item] };
    if (!added) old += count;
    if (!removed) now += count;
  }
}

/** Every place where two JSON values differ. */
export function* differences(before: unknown, after: unknown, path = ''): Generator<Difference> {
  if (Array.isArray(before) && Array.isArray(after)) yield* inLists(before, after, path);
  else if (isObject(before) && isObject(after)) {
    const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    for (const key of new Set([...old.keys(), ...now.keys()]))
      yield* differences(old.get(key), now.get(key), path ? `${path}.${key}` : key);
  } else if (before !== after) yield { path, before, after };
}

const isInWord = (text: string, at: number) =>
  /^(\w\w|[\ud800-\udbff][\udc00-\udfff])$/.test(text.slice(at - 1, at + 1));

/** Two texts as one row of pieces. What they share at either end is set aside first, since that is most of a long one. */
export function piecesOf(before: string, after: string): Piece[] {
  const most = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < most && before[start] === after[start]) start++;
  while (start > 0 && (isInWord(before, start) || isInWord(after, start))) start--;
  while (start + end < most && before[before.length - 1 - end] === after[after.length - 1 - end]) end++;
  while (end > 0 && (isInWord(before, before.length - end) || isInWord(after, after.length - end))) end--;
  const [old, now] = [before.slice(start, before.length - end), after.slice(start, after.length - end)];
  const options = { timeout: PATIENCE_MS };
  const byWords = old.length + now.length < MOST_FOR_WORDS ? diffWordsWithSpace(old, now, options) : undefined;
  const middle: Piece[] = byWords ??
    diffLines(old, now, options) ?? [
      { value: old, removed: true },
      { value: now, added: true },
    ];
  return [{ value: before.slice(0, start) }, ...middle, { value: before.slice(before.length - end) }].filter(
    ({ value }) => value !== '',
  );
}
