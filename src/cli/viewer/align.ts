// Finds which of the messages that reached a proxy is each of those that it sent on. A proxy may be any program, so
// nothing but the messages themselves can tell.
import type { Message } from './messages.js';

/** How many candidates are compared at each end of a long wait, which keeps the work linear. */
const WINDOW = 8;

/** Messages of one sort, on either side of one proxy. */
export interface Passage {
  readonly arrivals: Message[];
  readonly departures: Message[];
}

/** Gives text that is the same for two messages unless a proxy changed something. */
export type ContentOf = (message: Message) => string;

/** A request that has had its reply cannot be what the proxy sends afterwards. */
const isOver = (arrival: Message, departure: Message) => (arrival.end?.line ?? Infinity) < departure.event.line;
const isEarlier = (arrival: Message | undefined, departure: Message): arrival is Message =>
  arrival !== undefined && arrival.event.line < departure.event.line;

/** Joins a message to itself at the next hop. */
export function link(arrival: Message, departure: Message): void {
  arrival.next = departure;
  departure.previous = arrival;
}

/** How many characters two texts share at their starts and ends. */
function likeness(one: string, other: string): number {
  const most = Math.min(one.length, other.length);
  let [start, end] = [0, 0];
  while (start < most && one[start] === other[start]) start++;
  while (start + end < most && one[one.length - 1 - end] === other[other.length - 1 - end]) end++;
  return start + end;
}

/** Notifications keep their order, so none is matched to one that came before the last match. */
function linkEqual({ arrivals, departures }: Passage, contentOf: ContentOf): void {
  const byContent = new Map<string, Message[]>();
  for (const arrival of arrivals.toReversed()) {
    const same = byContent.get(contentOf(arrival));
    if (same) same.push(arrival);
    else byContent.set(contentOf(arrival), [arrival]);
  }
  let passed = 0;
  for (const departure of departures) {
    const same = byContent.get(contentOf(departure)) ?? [];
    let arrival = same.at(-1);
    while (arrival && (arrival.event.line < passed || isOver(arrival, departure))) arrival = (same.pop(), same.at(-1));
    if (!isEarlier(arrival, departure)) continue;
    same.pop();
    link(arrival, departure);
    if (arrival.kind === 'notification') passed = arrival.event.line;
  }
}

/** Gives each departure the most alike of the arrivals that still wait. */
function linkAlike({ arrivals, departures }: Passage, contentOf: ContentOf): void {
  const waiting: Message[] = [];
  let seen = 0;
  for (const departure of departures) {
    for (let arrival; isEarlier((arrival = arrivals[seen]), departure); seen++) waiting.push(arrival);
    while (waiting[0] && isOver(waiting[0], departure)) waiting.shift();
    let best: { at: number; arrival: Message; score: number } | undefined;
    for (let at = 0; at < waiting.length; at = Math.max(at + 1, at < WINDOW ? 0 : waiting.length - WINDOW)) {
      const arrival = waiting[at] as Message;
      const score = isOver(arrival, departure) ? -1 : likeness(contentOf(arrival), contentOf(departure));
      if (score > (best?.score ?? -1)) best = { at, arrival, score };
    }
    if (!best) continue;
    link(best.arrival, departure);
    if (departure.kind === 'notification') waiting.splice(0, best.at + 1);
    else waiting.splice(best.at, 1);
  }
}

/** The stretches of unmatched notifications between those that passed unchanged. */
function* gapsOf({ arrivals, departures }: Passage): Generator<Passage> {
  let gap: Passage = { arrivals: [], departures: [] };
  let seen = 0;
  for (const departure of [...departures, undefined]) {
    if (departure && !departure.previous) {
      gap.departures.push(departure);
      continue;
    }
    for (let arrival; (arrival = arrivals[seen++]) && arrival !== departure?.previous;) gap.arrivals.push(arrival);
    if (gap.departures.length > 0) yield gap;
    gap = { arrivals: [], departures: [] };
  }
}

/** Of equal notifications of which only some were passed on, it was the latest that came in time. */
function preferLatest({ arrivals, departures }: Passage, contentOf: ContentOf): void {
  let at = arrivals.length;
  for (const departure of departures.toReversed()) {
    const { previous } = departure;
    if (!previous) continue;
    let arrival;
    do arrival = arrivals[--at];
    while (arrival && !(isEarlier(arrival, departure) && contentOf(arrival) === contentOf(previous)));
    previous.next = undefined;
    link(arrival ?? previous, departure);
  }
}

/** Links what passed unchanged, and then what was changed. What is left was dropped or added. */
export function align(passage: Passage, contentOf: ContentOf): void {
  linkEqual(passage, contentOf);
  if (passage.arrivals[0]?.kind === 'request') {
    const arrivals = passage.arrivals.filter(({ next }) => !next);
    return linkAlike({ arrivals, departures: passage.departures.filter(({ previous }) => !previous) }, contentOf);
  }
  for (const gap of gapsOf(passage)) {
    const { arrivals, departures } = gap;
    const isOneForOne =
      arrivals.length === departures.length && departures.every((departure, at) => isEarlier(arrivals[at], departure));
    if (isOneForOne) departures.forEach((departure, at) => link(arrivals[at] as Message, departure));
    else linkAlike(gap, contentOf);
  }
  preferLatest(passage, contentOf);
}
