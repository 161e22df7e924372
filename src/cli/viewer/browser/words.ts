// How the page words numbers, times and what is known of a row.
import type { Row, Run } from '../model.js';
import { receiverOf, rowAt, senderOf } from './trace.js';

/** What each kind of row is called. */
export const KINDS = { request: 'Request', response: 'Reply', notification: 'Notification', chunks: 'Chunks' };

const SUMMARY_LENGTH = 120;

/** A number with its digits grouped. */
export const grouped = (number: number): string => number.toLocaleString('en');

/** A number of things. */
export const count = (number: number, noun: string): string => `${grouped(number)} ${noun}${number === 1 ? '' : 's'}`;

/** A length of time, to about three digits. */
export function duration(ms: number): string {
  if (Math.abs(ms) < 1000) return `${ms.toFixed(Math.abs(ms) < 100 ? 1 : 0)} ms`;
  return ms < 600_000 ? `${(ms / 1000).toFixed(2)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

/** A time since the start of a run, as `1:02.345678`. Hops are microseconds apart, however late they come. */
export function clock(ms: number): string {
  const micros = Math.round(Math.abs(ms) * 1000);
  const seconds = ((micros % 60e6) / 1e6).toFixed(6).padStart(9, '0');
  return `${ms < 0 ? '-' : ''}${Math.floor(micros / 60e6)}:${seconds}`;
}

/** A run's number, with its time of day where the trace counts from 1970. */
export function runName({ start }: Run, index: number): string {
  return `Run ${index + 1}${start > 1e9 ? `, ${new Date(start * 1000).toLocaleString()}` : ''}`;
}

/** The first words of a row's payload. */
export const summaryOf = ({ text, summary, outcome }: Row): string | undefined =>
  text?.slice(0, SUMMARY_LENGTH) ?? (summary === outcome ? undefined : summary);

/** Something to notice about a row: a word for the diagram, which is also its class, and a sentence for the panel. */
export interface Mark {
  word: string;
  sentence: string;
}

function outcomeSentence(row: Row): string {
  const isReply = row.kind === 'response';
  if (row.outcome === 'cancelled') return 'The request was cancelled.';
  if (row.outcome === 'failed') {
    if (row.kind === 'request') return `The request failed: ${rowAt(row.partner ?? 0).summary ?? 'see its reply'}`;
    if (row.previous === undefined || rowAt(row.previous).outcome !== 'failed') return `It failed at ${senderOf(row)}.`;
    return `${senderOf(row)} passed this failure on.`;
  }
  if (row.kind === 'notification') return 'The turn had not ended when the connection closed.';
  if (isReply) return 'Nobody answered. This error stands in for the reply, since the connection closed.';
  return `${receiverOf(row)} ${row.isCause ? 'never answered' : 'passed it on, and got no answer'}.`;
}

/** All there is to notice about a row. */
export function marksOf(row: Row): Mark[] {
  const { outcome, change, stop, isShortened } = row;
  const stopped = stop === 'dropped' ? 'did not pass this on' : 'answered this itself';
  return [
    outcome && { word: outcome, sentence: outcomeSentence(row) },
    change && { word: change, sentence: `${senderOf(row)} ${change} this message.` },
    stop && { word: stop, sentence: `${receiverOf(row)} ${stopped}.` },
    isShortened && { word: 'shortened', sentence: 'The payload was too large to keep whole.' },
  ].filter((mark) => mark !== undefined);
}

/** How many chunks a row joins, or how long its reply took. */
export function measureOf({ kind, payloads, tookMs }: Row): string | undefined {
  if (kind === 'chunks') return payloads.length > 1 ? `×${payloads.length}` : undefined;
  return kind === 'response' && tookMs !== undefined ? duration(tookMs) : undefined;
}

/** A row, as a screen reader says it. */
export function nameOf(row: Row): string {
  const marks = marksOf(row).map(({ word }) => word);
  const way = `from ${senderOf(row)} to ${receiverOf(row)}`;
  return [`${KINDS[row.kind]} ${row.label}`, ...marks, way, measureOf(row), summaryOf(row)].filter(Boolean).join(', ');
}
