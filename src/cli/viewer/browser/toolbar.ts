import { byId, element } from './dom.js';
import { type Filter, filterOf, FILTERS } from './filter.js';
import { type Finding, FINDINGS } from './findings.js';
import { rowAt, trace } from './trace.js';
import { count, duration, grouped, runName } from './words.js';

/** A menu of more than this is slow to build, and the search finds the rest. */
const MOST_OPTIONS = 1000;

/** What the toolbar asks of the page. */
export interface ToolbarActions {
  setFilter(filter: Filter): void;
  find(finding: Finding, isBackwards: boolean): void;
}

const controlOf = (name: keyof Filter) =>
  name === 'search' ? byId(name, HTMLInputElement) : byId(name, HTMLSelectElement);

/** The time in which anything was being recorded. Nested runs overlap, and between others lie pauses. */
function recordedMs(): number {
  let [total, until] = [0, -Infinity];
  for (const { start, ms } of trace.runs.toSorted((one, other) => one.start - other.start)) {
    const end = Math.max(until, start * 1000 + ms);
    total += end - Math.max(until, start * 1000);
    until = end;
  }
  return total;
}

function fillMenu(name: keyof Filter, values: Iterable<string | undefined>, labelOf = (value: string) => value): void {
  const menu = controlOf(name);
  const known = [...values].filter((value) => value !== undefined).slice(0, MOST_OPTIONS);
  menu.append(...known.map((value) => Object.assign(element('option', '', labelOf(value)), { value })));
  menu.hidden = known.length === 0;
}

function fillMenus(): void {
  const { rows, runs } = trace;
  const [methods, sessions] = [new Set<string>(), new Set<string | undefined>()];
  for (const { label, method = label, session } of rows) {
    methods.add(label).add(method);
    sessions.add(session);
  }
  fillMenu('method', [...methods].sort());
  fillMenu('component', new Set(runs.flatMap(({ lanes }) => lanes)));
  fillMenu('session', sessions);
  const names = new Map(runs.map((run, at) => [String(at + 1), runName(run, at)]));
  fillMenu('run', runs.length > 1 ? names.keys() : [], (value) => names.get(value) ?? value);
}

/** The totals, the counts that lead to findings, and the filters. */
export class Toolbar {
  readonly search = byId('search', HTMLInputElement);
  readonly #clear = byId('clear', HTMLButtonElement);
  readonly #messages = trace.rows.reduce((sum, { payloads }) => sum + payloads.length, 0);

  constructor(actions: ToolbarActions) {
    document.title = byId('title', HTMLElement).textContent = trace.title;
    byId('warning', HTMLElement).textContent = trace.warning ?? '';
    fillMenus();
    for (const finding of Object.keys(FINDINGS) as Finding[]) {
      const { length } = FINDINGS[finding];
      const counter = byId(finding, HTMLButtonElement);
      counter.textContent = `${grouped(length)} ${finding}`;
      counter.disabled = length === 0;
      counter.addEventListener('click', ({ shiftKey }) => actions.find(finding, shiftKey));
    }
    for (const name of FILTERS)
      controlOf(name).addEventListener('input', () => actions.setFilter(filterOf((each) => controlOf(each).value)));
    this.#clear.addEventListener('click', () => {
      actions.setFilter(filterOf(() => ''));
      this.search.focus();
    });
  }

  /** Shows a filter, and how much of the trace passes it. */
  show(filter: Filter, shown: readonly number[]): void {
    for (const name of FILTERS) if (controlOf(name).value !== filter[name]) controlOf(name).value = filter[name];
    this.#clear.hidden = FILTERS.every((name) => filter[name] === '');
    const passing = shown.reduce((sum, index) => sum + rowAt(index).payloads.length, 0);
    const messages = `${this.#clear.hidden ? '' : `${grouped(passing)} of `}${count(this.#messages, 'message')}`;
    const runs = trace.runs.length > 1 && count(trace.runs.length, 'run');
    byId('totals', HTMLElement).textContent = [messages, runs, duration(recordedMs())].filter(Boolean).join(' · ');
    byId('nothing', HTMLElement).hidden = shown.length > 0;
  }
}
