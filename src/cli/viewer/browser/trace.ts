import type { PageData, Row, Run } from '../model.js';
import { byId } from './dom.js';

/** The trace that this page draws. */
export const trace = JSON.parse(byId('data', HTMLScriptElement).text) as PageData;

/** The row with an index that the trace itself gave. */
export const rowAt = (index: number): Row => trace.rows[index] as Row;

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
