import type { Outcome } from '../model.js';
import { isAltered } from './filter.js';
import { indexesOf } from './trace.js';

const causesOf = (outcome: Outcome) => indexesOf((row) => row.isCause === true && row.outcome === outcome);

/** The rows that people open a trace for. A problem counts once, however many hops it passed. */
export const FINDINGS = {
  failed: causesOf('failed'),
  unanswered: causesOf('unanswered'),
  // A client that tires of waiting cancels its request.
  cancelled: causesOf('cancelled'),
  changed: indexesOf(isAltered),
};

/** A sort of finding, which is also the id of its button. */
export type Finding = keyof typeof FINDINGS;

/** The next finding from a row, forwards or backwards, and round the end. */
export function findingAfter(finding: Finding, from: number | undefined, isBackwards: boolean): number | undefined {
  const indexes = FINDINGS[finding];
  return isBackwards
    ? (indexes.findLast((index) => index < (from ?? Infinity)) ?? indexes.at(-1))
    : (indexes.find((index) => index > (from ?? -1)) ?? indexes[0]);
}
