import type { PageData, Row, Run } from '../model.js';
import { type PackedRows, unpack } from '../packing.js';
import { byId } from './dom.js';

const data = JSON.parse(byId('data', HTMLScriptElement).text) as Omit<PageData, 'rows'> & { rows: PackedRows };

/** The trace that this page draws. */
export const trace: PageData = { ...data, rows: unpack(data.rows) };

/** The row with an index that the trace itself gave. */
export const rowAt = (index: number): Row => trace.rows[index] as Row;

/** The indexes of the rows that fit. */
export function indexesOf(fits: (row: Row) => boolean): number[] {
  const indexes: number[] = [];
  trace.rows.forEach((row, index) => fits(row) && indexes.push(index));
  return indexes;
}

/** The run that a row belongs to. */
export const runOf = (row: Row): Run => trace.runs[row.run] as Run;

/** The name of the component that sent a row's message. */
export const senderOf = (row: Row): string => runOf(row).lanes[row.from] ?? '';

/** The name of the component that got a row's message. */
export const receiverOf = (row: Row): string => runOf(row).lanes[row.to] ?? '';

/** One payload, or the list of several. */
export function parsed(indexes: readonly number[]): unknown {
  const payloads = indexes.map((index): unknown => JSON.parse(trace.payloads[index] ?? 'null'));
  return payloads.length === 1 ? payloads[0] : payloads;
}
