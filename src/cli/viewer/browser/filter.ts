import type { Row } from '../model.js';
import { indexesOf, receiverOf, senderOf, trace } from './trace.js';

/** The names of the filters, which are also their controls' ids and their keys in the URL. */
export const FILTERS = ['search', 'method', 'component', 'outcome', 'session', 'run'] as const;

/** What each filter is set to. An empty one lets every row pass. */
export type Filter = Record<(typeof FILTERS)[number], string>;

/** A filter with these settings, and no others. */
export const filterOf = (valueOf: (name: keyof Filter) => string | null): Filter =>
  Object.fromEntries(FILTERS.map((name) => [name, valueOf(name) ?? ''])) as Filter;

/** Whether a proxy changed, added, dropped or answered a row's message. */
export const isAltered = ({ change, stop }: Row): boolean => (change ?? stop) !== undefined;

/** Finds text in any case, as it is typed or as JSON writes it. */
export function patternOf(search: string): RegExp | undefined {
  const text = search.trim();
  const spellings = new Set([text, JSON.stringify(text).slice(1, -1), text.replaceAll('": ', '":')]);
  const escaped = [...spellings].map((spelling) => spelling.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return text === '' ? undefined : new RegExp(escaped.join('|'), 'i');
}

function searching(pattern: RegExp): (row: Row) => boolean {
  const inPayload = trace.payloads.map((text) => pattern.test(text));
  return ({ payloads, label, method, session, text }) =>
    payloads.some((index) => inPayload[index]) ||
    [label, method, session, text].some((words) => words !== undefined && pattern.test(words));
}

function hasOutcome(row: Row, outcome: string): boolean {
  if (outcome === 'changed') return isAltered(row);
  return outcome === 'succeeded' ? row.partner !== undefined && !row.outcome : row.outcome === outcome;
}

/** The indexes of the rows that pass a filter. */
export function rowsPassing({ search, method, component, outcome, session, run }: Filter): number[] {
  const pattern = patternOf(search);
  const isFound = pattern && searching(pattern);
  const passes = (row: Row) =>
    (!method || row.label === method || row.method === method) &&
    (!component || senderOf(row) === component || receiverOf(row) === component) &&
    (!outcome || hasOutcome(row, outcome)) &&
    (!session || row.session === session) &&
    (!run || row.run + 1 === Number(run)) &&
    (!isFound || isFound(row));
  return indexesOf(passes);
}
