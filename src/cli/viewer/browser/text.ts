// A browser takes quadratic time to lay out a long block of text that mixes scripts. So text is cut into short blocks,
// of which it lays out only those in view.
import { button, type Child, element, fill } from './dom.js';
import { count } from './words.js';

const BLOCK_LENGTH = 2000;
/** Text that is longer than this is folded. */
const UNFOLDED_LENGTH = 3000;
/** How many matches are marked in one text. */
const MOST_MARKS = 200;

/** Where a block should end: after a line or a word if it can, and never within a character. */
function endOfBlock(text: string, start: number): number {
  const most = start + BLOCK_LENGTH;
  if (most >= text.length) return text.length;
  const block = text.slice(start, most);
  const line = block.lastIndexOf('\n') + 1;
  const length = line > BLOCK_LENGTH / 4 ? line : block.lastIndexOf(' ') + 1;
  if (length > BLOCK_LENGTH / 4) return start + length;
  return /[\ud800-\udbff]$/.test(block) ? most - 1 : most;
}

function matchesIn(text: string, pattern: RegExp | undefined): [start: number, end: number][] {
  const matches: [number, number][] = [];
  for (const { index, 0: found } of pattern ? text.matchAll(new RegExp(pattern, 'gi')) : [])
    if (matches.push([index, index + found.length]) === MOST_MARKS) break;
  return matches;
}

function withMarks(text: string, start: number, end: number, matches: readonly [number, number][]): Child[] {
  const parts: Child[] = [];
  let done = start;
  for (const [from, to] of matches.filter(([from, to]) => from < end && to > start)) {
    parts.push(text.slice(done, Math.max(from, start)));
    parts.push(element('mark', '', text.slice(Math.max(from, start), (done = Math.min(to, end)))));
  }
  return [...parts, text.slice(done, end)];
}

/** A short text, with what is searched for marked. */
export const marked = (text: string, pattern?: RegExp): Child[] =>
  withMarks(text, 0, text.length, matchesIn(text, pattern));

/** Text of any length, with its line breaks. A long one is folded, unless what is searched for lies beyond the fold. */
export function textView(text: string, pattern?: RegExp): HTMLElement {
  const view = element('div', 'text');
  const matches = matchesIn(text, pattern);
  const firstMatch = matches[0]?.[0] ?? -1;
  const blocksUpTo = (length: number) => {
    const blocks = document.createDocumentFragment();
    for (let start = 0, end; start < length; start = end) {
      end = endOfBlock(text, start);
      // The first match is scrolled to, so it needs its place at once.
      const isNeeded = start === 0 || (firstMatch >= start && firstMatch < end);
      blocks.append(element('div', isNeeded ? '' : 'later', ...withMarks(text, start, end, matches)));
    }
    return blocks;
  };
  if (text.length <= UNFOLDED_LENGTH || firstMatch >= endOfBlock(text, 0)) return fill(view, blocksUpTo(text.length));
  const unfold = button(`Show all ${count(text.length, 'character')}`, () => {
    fill(view, blocksUpTo(text.length)).tabIndex = -1;
    view.focus({ preventScroll: true });
  });
  return fill(view, blocksUpTo(1), unfold);
}
