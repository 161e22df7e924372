import { announce } from './dom.js';
import { type Filter, filterOf, patternOf, rowsPassing } from './filter.js';
import { type Finding, findingAfter, FINDINGS } from './findings.js';
import { List } from './list.js';
import { Panel } from './panel.js';
import { type Place, savePlace } from './place.js';
import { Toolbar } from './toolbar.js';
import { rowAt } from './trace.js';
import { grouped, nameOf } from './words.js';

/** Holds the place in the trace, and keeps the page's parts showing it. */
export class Viewer implements Place {
  filter = filterOf(() => '');
  chosen: number | undefined;
  readonly toolbar = new Toolbar(this);
  readonly list = new List((index) => this.choose(index));
  readonly panel = new Panel((index) => this.goTo(index));
  #shown: number[] = [];

  /** Shows a place. If its filter hides the chosen row, the panel follows to the first that is shown. */
  open({ filter, chosen }: Place): void {
    this.#filterBy(filter);
    const isFiltered = Object.values(filter).some(Boolean);
    this.#show(chosen !== undefined && this.#shown.includes(chosen) ? chosen : isFiltered ? this.#shown[0] : undefined);
  }

  setFilter(filter: Filter): void {
    this.open({ filter, chosen: this.chosen });
    savePlace(this);
  }

  /** Chooses one of the rows that are shown. */
  choose(index: number | undefined): void {
    if (index === undefined) return;
    this.#show(index);
    savePlace(this);
  }

  /** Jumps to any row, and gives up the filters if they hide it. */
  goTo(index: number | undefined): void {
    if (index === undefined) return;
    if (!this.#shown.includes(index)) this.#filterBy(filterOf(() => ''));
    this.#show(index);
    savePlace(this, true);
    if (document.activeElement !== this.list.box) announce(nameOf(rowAt(index)));
  }

  find(finding: Finding, isBackwards: boolean): void {
    const index = findingAfter(finding, this.chosen, isBackwards);
    if (index === undefined) return announce(`Nothing is ${finding}`);
    this.goTo(index);
    const all = FINDINGS[finding];
    announce(`${grouped(all.indexOf(index) + 1)} of ${grouped(all.length)} ${finding}: ${nameOf(rowAt(index))}`);
  }

  #filterBy(filter: Filter): void {
    this.filter = filter;
    this.#shown = rowsPassing(filter);
    this.toolbar.show(filter, this.#shown);
    this.list.show(this.#shown);
  }

  #show(index: number | undefined): void {
    this.chosen = index;
    this.list.choose(index);
    this.panel.show(index, patternOf(this.filter.search));
  }
}
