import { drawHeading, drawRow } from './arrows.js';
import { byId, element, styled } from './dom.js';
import { type Slot, slotsOf } from './layout.js';
import { rowAt, trace } from './trace.js';

const ROW_HEIGHT = 34;
/** Only the rows in view are drawn, with this many beyond each edge. */
const MARGIN_ROWS = 20;

/** The diagram: a list that scrolls, and of which one row is chosen. */
export class List {
  readonly box = byId('diagram', HTMLElement);
  readonly #rows = byId('rows', HTMLElement);
  /** Stays at the top, and names the lanes of the run that is in view. */
  readonly #lanes = byId('lanes', HTMLElement);
  readonly #drawn = new Map<number, HTMLElement>();
  #slots: Slot[] = [];
  #runInView: number | undefined;
  /** The chosen row's slot, or -1. */
  #at = -1;

  constructor(private readonly onChoose: (index: number) => void) {
    const widest = trace.runs.reduce((most, { lanes }) => Math.max(most, lanes.length), 0);
    styled(this.box, { widest, row: `${ROW_HEIGHT}px` });
    this.box.addEventListener('scroll', () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.box);
  }

  /** How many rows a page holds. */
  get pageSize(): number {
    return Math.max(1, Math.floor(this.box.clientHeight / ROW_HEIGHT) - 2);
  }

  /** Shows these rows, and no others. */
  show(indexes: readonly number[]): void {
    this.#slots = slotsOf(indexes);
    this.#at = -1;
    this.#drawn.clear();
    this.#rows.replaceChildren();
    this.#rows.style.height = `${this.#slots.length * ROW_HEIGHT}px`;
    this.box.scrollTop = 0;
  }

  /** The row that is some steps from the chosen one, or the last that way. */
  rowAfter(steps: number): number | undefined {
    const last = this.#slots.length - 1;
    const inView = Math.ceil(this.box.scrollTop / ROW_HEIGHT);
    const at = Math.max(1, Math.min(last, (this.#at < 0 ? inView : this.#at) + steps));
    return this.#slots[at]?.index ?? this.#slots[at + Math.sign(steps)]?.index;
  }

  /** Marks a row as chosen, and scrolls to it. A row that is far away is put in the middle, among its neighbours. */
  choose(index: number | undefined): void {
    const { box } = this;
    this.#at = index === undefined ? -1 : this.#slots.findIndex((slot) => slot.index === index);
    if (this.#at >= 0) {
      const top = this.#at * ROW_HEIGHT;
      const nearest = Math.min(top - ROW_HEIGHT, Math.max(box.scrollTop, top + ROW_HEIGHT - box.clientHeight));
      const isFar = Math.abs(nearest - box.scrollTop) > 2 * ROW_HEIGHT;
      box.scrollTop = isFar ? (this.#at - Math.ceil(this.pageSize / 2)) * ROW_HEIGHT : nearest;
    }
    this.#draw();
    const row = this.#drawn.get(this.#at);
    if (!row) return box.removeAttribute('aria-activedescendant');
    box.setAttribute('aria-activedescendant', row.id);
    this.#scrollSideways(row);
  }

  #scrollSideways(row: HTMLElement): void {
    const [gutter, arrow, caption] = ['.gutter', '.arrow', '.caption'].map((part) =>
      row.querySelector(part)?.getBoundingClientRect(),
    );
    if (!gutter || !arrow || !caption) return;
    const [left, right] = [gutter.right, this.box.getBoundingClientRect().left + this.box.clientWidth];
    if (Math.min(arrow.left, caption.left) < left || Math.max(arrow.right, caption.right) > right)
      this.box.scrollLeft += (arrow.left + arrow.right - left - right) / 2;
  }

  #draw(): void {
    const top = Math.floor(this.box.scrollTop / ROW_HEIGHT);
    const [first, end] = [top - MARGIN_ROWS, top + this.pageSize + MARGIN_ROWS];
    // A screen reader follows the chosen row, so that stays even when it is out of view.
    for (const [at, drawn] of this.#drawn)
      if ((at < first || at >= end) && at !== this.#at && this.#drawn.delete(at)) drawn.remove();
    for (let at = first; at < end; at++) this.#add(at);
    this.#add(this.#at);

    const chosen = this.#slots[this.#at]?.index;
    const { partner, previous, next } = chosen === undefined ? {} : rowAt(chosen);
    for (const [at, drawn] of this.#drawn) {
      const index = this.#slots[at]?.index;
      if (index === undefined) continue;
      drawn.ariaSelected = String(index === chosen);
      drawn.classList.toggle('related', [partner, previous, next].includes(index));
    }
    const run = this.#slots[top]?.run ?? this.#runInView ?? 0;
    if (run !== this.#runInView) drawHeading(this.#lanes, (this.#runInView = run));
  }

  #add(at: number): void {
    const slot = this.#slots[at];
    // The first heading lies under the one that stays at the top.
    if (!slot || at === 0 || this.#drawn.has(at)) return;
    const { index, run, position } = slot;
    const drawn = index === undefined ? drawHeading(element('div', 'heading'), run) : drawRow(index, slot);
    if (index === undefined) drawn.ariaHidden = 'true';
    else {
      drawn.ariaPosInSet = String(position);
      drawn.ariaSetSize = String(this.#slots.at(-1)?.position);
      drawn.addEventListener('click', () => this.onChoose(index));
    }
    drawn.style.top = `${at * ROW_HEIGHT}px`;
    const later = [...this.#drawn.keys()].filter((other) => other > at);
    this.#rows.insertBefore(drawn, this.#drawn.get(Math.min(...later)) ?? null);
    this.#drawn.set(at, drawn);
  }
}
