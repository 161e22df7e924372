import { rowAt } from './trace.js';

/** One line of the diagram: a row, or the heading with which a run begins. */
export interface Slot {
  run: number;
  /** The row's index. A heading has none. */
  index?: number;
  /** The row's place among those shown, from 1. */
  position: number;
  /** A bit for each lane that owes a reply, above the arrow and below it. */
  owingBefore: number;
  owingAfter: number;
}

/** A number has room for the bits of this many lanes. Any further ones get no bars. */
const LANE_BITS = 31;

/** Whether a lane's bit is set. */
export const owes = (bits: number, lane: number): boolean => lane < LANE_BITS && (bits & (1 << lane)) !== 0;

/** Lays the shown rows out, run by run. */
export function slotsOf(shown: readonly number[]): Slot[] {
  const slots: Slot[] = [];
  /** For each lane, when it will have given the last reply that it owes. */
  let owingUntil: number[] = [];
  const bits = (isOwing: (until: number) => boolean) =>
    owingUntil.reduce((all, until, lane) => (isOwing(until) ? all | (1 << lane) : all), 0);

  shown.forEach((index, at) => {
    const { run, kind, to, ms, tookMs, partner } = rowAt(index);
    if (slots.at(-1)?.run !== run) {
      owingUntil = [];
      slots.push({ run, position: 0, owingBefore: 0, owingAfter: 0 });
    }
    const owingBefore = bits((until) => until >= ms);
    if (kind === 'request' && to < LANE_BITS) {
      const until = partner === undefined ? ms + (tookMs ?? Infinity) : rowAt(partner).ms;
      owingUntil[to] = Math.max(owingUntil[to] ?? until, until);
    }
    slots.push({ run, index, position: at + 1, owingBefore, owingAfter: bits((until) => until > ms) });
  });
  return slots;
}
