// The place in the trace is kept in the URL, so that it survives a reload, can be sent, and has a way back.
import { type Filter, filterOf, FILTERS } from './filter.js';
import { rowAt, trace } from './trace.js';

/** Browsers refuse a page that changes its URL more often than this. */
const PAUSE_MS = 350;

/** The filters, and the index of the chosen row. */
export interface Place {
  filter: Filter;
  chosen: number | undefined;
}

let unsaved: string | undefined;
let pause: number | undefined;

/** The place that the URL names. A row is named by its line, which stays the same when the trace grows. */
export function readPlace(): Place {
  unsaved = undefined;
  const given = new URLSearchParams(location.hash.slice(1));
  const line = Number(given.get('line'));
  const index = trace.rows.findIndex((row) => row.line === line);
  return { filter: filterOf((name) => given.get(name)), chosen: index < 0 ? undefined : index };
}

function flush(): void {
  clearTimeout(pause);
  pause = unsaved === undefined ? undefined : setTimeout(flush, PAUSE_MS);
  if (unsaved !== undefined) history.replaceState(null, '', unsaved);
  unsaved = undefined;
}

/** Writes a place to the URL. After a jump, Back leads to where it began. */
export function savePlace({ filter, chosen }: Place, isJump = false): void {
  const given = new URLSearchParams(FILTERS.filter((name) => filter[name]).map((name) => [name, filter[name]]));
  if (chosen !== undefined) given.set('line', String(rowAt(chosen).line));
  const hash = `#${given.toString()}`;
  if (isJump) {
    flush();
    if (hash !== location.hash) history.pushState(null, '', hash);
  } else {
    unsaved = hash;
    if (pause === undefined) flush();
  }
}
