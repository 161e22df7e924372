import { button, type Child, copyButton, element } from './dom.js';
import { marked, textView } from './text.js';
import { count, grouped } from './words.js';

/** A payload is unfolded until about this many lines are shown, and a long list goes on in steps of as many. */
const LINES = 100;
/** What is searched for is unfolded until this many are. */
const LINES_WITH_MATCHES = 400;
/** A string that is longer than this, or has a line break, gets a box of its own. */
const INLINE_LENGTH = 200;

/** Draws one payload. What is folded is drawn only when it is opened. */
class Tree {
  #lines = 0;

  constructor(private readonly pattern: RegExp | undefined) {}

  member(key: string | undefined, value: unknown): HTMLElement {
    this.#lines++;
    const name =
      key !== undefined && element('span', 'key', ...marked(key.slice(0, INLINE_LENGTH), this.pattern), ': ');
    if (typeof value === 'string' && (value.length > INLINE_LENGTH || value.includes('\n'))) {
      this.#lines += LINES / 10;
      const copy = copyButton('Copy text', () => value);
      return element('div', 'member', name, copy, textView(value, this.pattern));
    }
    if (typeof value === 'object' && value !== null && Object.keys(value).length > 0)
      return this.#fold(name, value, key === '_meta');
    const text = typeof value === 'string' ? `"${value}"` : JSON.stringify(value);
    return element('div', 'member', name, element('span', typeof value, ...marked(text, this.pattern)));
  }

  /** The members of an object or a list: some at first, and the first that is searched for. */
  members(value: object): HTMLElement {
    const entries: [string, unknown][] = Object.entries(value);
    const list = element('div', 'members');
    const found = entries.length > LINES ? entries.findIndex((entry) => this.#isFound(entry)) : -1;
    const range = (start: number, end: number): HTMLElement[] => {
      const stop = Math.min(end, start + LINES);
      return [...entries.slice(start, stop).map(([key, item]) => this.member(key, item)), ...gap(stop, end)];
    };
    const gap = (start: number, end: number): HTMLElement[] => {
      if (start >= end) return [];
      const more = button(`Show more of ${grouped(end - start)}`, () => {
        this.#lines = 0;
        const added = range(start, end);
        more.replaceWith(...added);
        if (added[0]) Object.assign(added[0], { tabIndex: -1 }).focus();
      });
      return [more];
    };
    list.append(...(found < LINES ? range(0, entries.length) : [...gap(0, found), ...range(found, entries.length)]));
    return list;
  }

  #isFound(value: unknown): boolean {
    return this.pattern?.test(JSON.stringify(value)) ?? false;
  }

  #fold(name: Child, value: object, isNoise: boolean): HTMLElement {
    const size = count(Object.keys(value).length, Array.isArray(value) ? 'item' : 'key');
    const fold = element('details', 'member', element('summary', '', name, element('span', 'size', size)));
    fold.open = (this.#lines < LINES && !isNoise) || (this.#lines < LINES_WITH_MATCHES && this.#isFound(value));
    const drawOnOpening = () => {
      this.#lines = 0;
      fold.append(this.members(value));
    };
    if (fold.open) fold.append(this.members(value));
    else fold.addEventListener('toggle', drawOnOpening, { once: true });
    return fold;
  }
}

/** A JSON value as a tree that folds, with what is searched for unfolded and marked. */
export function treeView(value: unknown, pattern?: RegExp): HTMLElement {
  const tree = new Tree(pattern);
  const hasMembers = typeof value === 'object' && value !== null && Object.keys(value).length > 0;
  return element('div', 'tree', hasMembers ? tree.members(value) : tree.member(undefined, value));
}
