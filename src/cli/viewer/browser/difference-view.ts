import { valueAt } from '../../../util/json.js';
import type { Row } from '../model.js';
import { type Difference, differences, type Piece, piecesOf } from './difference.js';
import { type Child, element } from './dom.js';
import { textView } from './text.js';
import { parsed } from './trace.js';
import { treeView } from './tree.js';
import { count } from './words.js';

/** How much unchanged text is shown on either side of a change. */
const CONTEXT = 120;
const MOST_PLACES = 30;
const MOST_PIECES = 200;
/** A longer change gets a box of its own. */
const INLINE_LENGTH = 500;

const note = (text: string) => element('span', 'omitted', text);

function pieceView({ value, added, removed }: Piece, at: number, all: readonly Piece[]): Child[] {
  if (added || removed)
    return [element(added ? 'ins' : 'del', '', value.length > INLINE_LENGTH ? textView(value) : value)];
  const [head, tail] = [at === 0 ? 0 : CONTEXT, at === all.length - 1 ? 0 : CONTEXT];
  if (value.length <= head + tail + CONTEXT) return [value];
  const omitted = note(` … ${count(value.length - head - tail, 'character')} … `);
  return [value.slice(0, head), omitted, value.slice(value.length - tail)];
}

function textDifference(before: string, after: string): HTMLElement {
  const pieces = piecesOf(before, after);
  const rest = pieces.slice(MOST_PIECES).filter(({ added, removed }) => added || removed).length;
  const shown = pieces.slice(0, MOST_PIECES).flatMap((piece, at) => pieceView(piece, at, pieces));
  return element('div', 'text', ...shown, rest > 0 && note(` … and ${count(rest, 'more change')}`));
}

function placeView({ path, before, after }: Difference): HTMLElement {
  const verb = before === undefined ? 'added' : after === undefined ? 'removed' : 'changed';
  const title = element('div', 'path', element('code', '', path.slice(0, INLINE_LENGTH) || 'The payload'), ` ${verb}`);
  if (typeof before === 'string' && typeof after === 'string')
    return element('li', '', title, textDifference(before, after));
  const side = (tag: 'del' | 'ins', value: unknown) => value !== undefined && element(tag, 'whole', treeView(value));
  return element('li', '', title, side('del', before), side('ins', after));
}

function joinedText(indexes: readonly number[]): string {
  const texts = indexes.map((index) => valueAt(parsed([index]), 'update', 'content', 'text'));
  return texts.filter((text) => typeof text === 'string').join('');
}

/** What the sender of a row changed in it. Chunks are compared by their joined text. */
export function differenceView({ text, payloads }: Row, before: readonly number[]): HTMLElement {
  const oldText = text === undefined ? undefined : joinedText(before);
  if (oldText !== text) return element('ul', 'difference', placeView({ path: 'text', before: oldText, after: text }));
  if (before.length !== payloads.length)
    return element('p', '', `The same text, in ${count(payloads.length, 'chunk')} instead of ${before.length}.`);
  const list = element('ul', 'difference');
  for (const difference of differences(parsed(before), parsed(payloads))) {
    const isFull = list.childElementCount === MOST_PLACES;
    list.append(isFull ? element('li', '', note('There are more changes.')) : placeView(difference));
    if (isFull) break;
  }
  return list.hasChildNodes() ? list : element('p', '', 'A secret, which the trace hides.');
}
