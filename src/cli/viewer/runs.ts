import { valueAt } from '../../util/json.js';
import type { ReadTrace, TraceEvent } from './events.js';

/** The events of one recording, and its components from the client's end to the agent's. */
export interface RecordedRun {
  lanes: string[];
  events: TraceEvent[];
}

/** Format 1 names its run only in ids, as in `my39kqi7-4`, and a notification has none. */
class UnmarkedRuns {
  /** The runs that have used each pair of components, the latest to do so last. */
  readonly #byHop = new Map<string, Set<string>>();
  /** The run that last named each session on each hop. */
  readonly #bySession = new Map<string, string>();
  #latest: string | undefined;

  runOf({ v, id, from, to, session, payload }: TraceEvent, first: string): string {
    const hop = JSON.stringify([from, to].sort());
    const runs = this.#byHop.get(hop) ?? new Set();
    const named = runNamedBy({ v, id });
    const sessionKey = JSON.stringify([hop, session ?? valueAt(payload, 'sessionId')]);
    if (named === undefined) return this.#bySession.get(sessionKey) ?? [...runs].at(-1) ?? this.#latest ?? first;
    runs.delete(named);
    this.#byHop.set(hop, runs.add(named));
    this.#bySession.set(sessionKey, named);
    return (this.#latest = named);
  }
}

function runNamedBy({ v, id }: Pick<TraceEvent, 'v' | 'id'>): string | undefined {
  return v === 1 && typeof id === 'string' ? /^(\w+)-\d+$/.exec(id)?.[1] : undefined;
}

/** Where no line names the components, they are found outwards from the client, even in a trace that starts in mid-turn. */
function lanesOf(events: readonly TraceEvent[], named: readonly string[] = []): string[] {
  const neighbours = new Map<string, Set<string>>();
  const link = (one: string, other: string) =>
    neighbours.set(one, (neighbours.get(one) ?? new Set<string>()).add(other));
  for (const { from, to } of events) link(from, to);
  for (const { from, to } of events) link(to, from);
  const names = [...neighbours.keys()];
  // Every chain names a successor, but only one that is itself a proxy has one.
  const lanes = new Set(named.filter((name, at) => neighbours.has(name) || at < named.length - 1));
  lanes.add([...lanes][0] ?? names.find((name) => name.toLowerCase() === 'client') ?? names[0] ?? '');
  for (const lane of lanes) for (const next of neighbours.get(lane) ?? []) lanes.add(next);
  return [...new Set([...lanes, ...names])];
}

/**
 * An editor that quits may cancel its requests before the chain knows of the end, and format 1 never marks it. So the
 * errors after which nothing more is asked or answered belong to the closing too.
 */
function markClosing(events: readonly TraceEvent[]): void {
  const last = events.findLastIndex(({ type, is_error }) => type === 'request' || (type === 'response' && !is_error));
  for (const event of events.slice(last + 1)) event.closing = true;
}

/** Sets apart the recordings that share a file, one after another or at the same time. */
export function runsOf({ events, lanes }: ReadTrace): RecordedRun[] {
  const unmarked = new UnmarkedRuns();
  const first = runNamedBy(events.find(runNamedBy) ?? {}) ?? '';
  const runs = new Map<string, TraceEvent[]>();
  for (const event of events) {
    const name = typeof event.run === 'string' ? event.run : event.v === 1 ? unmarked.runOf(event, first) : '';
    const run = runs.get(name);
    if (run) run.push(event);
    else if (event.type !== 'cancel') runs.set(name, [event]);
  }
  runs.forEach(markClosing);
  return [...runs].map(([name, run]) => ({ lanes: lanesOf(run, lanes.get(name)), events: run }));
}
