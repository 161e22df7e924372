import type { ReadTrace } from './events.js';
import { type Fold, foldsOf, isChunk, sourcesOf, targetsOf, textOf } from './folding.js';
import { followHops } from './hops.js';
import { summaryOf } from './labels.js';
import { type Message, messagesOf } from './messages.js';
import type { Change, Diagram, Row } from './model.js';
import { findOutcomes } from './outcomes.js';
import type { Payloads } from './payloads.js';
import { runsOf } from './runs.js';

const msBetween = (start: number, end: number) => Math.round((end - start) * 1e6) / 1000;

/** All that chunks say, wherever their text is cut. */
function gistOf(chunks: readonly Message[], payloads: Payloads): string {
  const rests = chunks.map(({ payloadIndex, event }) =>
    [payloads.texts[payloadIndex]?.replace(/"text":"(?:[^"\\]+|\\.)*"/, ''), event.hidden].join(),
  );
  return [...new Set(rests), textOf(chunks)].join();
}

/** A row of chunks is changed if any was, or if some were added or left out, unless its text is only cut elsewhere. */
function changeOf(fold: Fold, sources: readonly Message[] | undefined, payloads: Payloads): Change | undefined {
  const isAltered = ({ previous, change }: Message) => !previous || change === 'changed';
  if (sources && (sources.length !== fold.length || fold.some(isAltered)))
    return isChunk(fold[0]) && gistOf(sources, payloads) === gistOf(fold, payloads) ? undefined : 'changed';
  return fold[0].change;
}

/** The rows of one run, the first of which will have the index `offset`. */
function rowsOf(messages: readonly Message[], run: number, offset: number, payloads: Payloads): Row[] {
  const folds = foldsOf(messages);
  const foldOf = new Map<Message, Fold>();
  for (const fold of folds) for (const message of fold) foldOf.set(message, fold);
  const indexes = new Map(folds.map((fold, at) => [fold, offset + at]));
  const rowOf = (message: Message | undefined) => message && indexes.get(foldOf.get(message) as Fold);
  const kept = (list: readonly Message[]) => list.map(({ payloadIndex }) => payloadIndex);
  const targets = targetsOf(folds, foldOf);
  const sources = sourcesOf(targets);
  const start = messages[0]?.event.ts ?? 0;

  return folds.map((fold) => {
    const [first] = fold;
    const { event, kind, from, to, label, session, partner, outcome, isCause } = first;
    const { method } = kind === 'response' ? (partner?.event ?? event) : event;
    const [began, ended] =
      kind === 'response' ? [partner?.event, event] : [event, fold.length > 1 ? fold.at(-1)?.event : first.end];
    const change = changeOf(fold, sources.get(fold), payloads);
    const own = kept(fold);
    const isShortened = fold.some((one) => one.event.shortened) || own.some((index) => payloads.isShortened(index));
    return {
      kind: isChunk(first) ? 'chunks' : kind,
      line: event.line,
      run,
      ms: msBetween(start, event.ts),
      from,
      to,
      label,
      session,
      outcome,
      isCause,
      change,
      stop: targets.has(first) ? undefined : first.stop,
      method: method === label ? undefined : method,
      summary: summaryOf(first.payload),
      tookMs: began && ended && msBetween(began.ts, ended.ts),
      partner: rowOf(partner),
      previous: rowOf(sources.get(fold)?.[0]),
      next: rowOf(targets.get(first)?.[0]),
      payloads: own,
      before: change === 'changed' ? kept(sources.get(fold) ?? []) : undefined,
      text: isChunk(first) ? textOf(fold) : undefined,
      isShortened: isShortened || undefined,
    };
  });
}

/** Sets runs apart, pairs requests with replies, follows each message from hop to hop, and finds what went wrong. */
export function diagramOf(trace: ReadTrace, payloads: Payloads): Diagram {
  const diagram: Diagram = { runs: [], rows: [], payloads: payloads.texts };
  for (const run of runsOf(trace)) {
    const messages = messagesOf(run, payloads);
    followHops(messages, run.lanes.length);
    findOutcomes(messages);
    for (const row of rowsOf(messages, diagram.runs.length, diagram.rows.length, payloads)) diagram.rows.push(row);
    const start = run.events[0]?.ts ?? 0;
    const end = run.events.reduce((latest, { ts }) => Math.max(latest, ts), start);
    diagram.runs.push({ lanes: run.lanes, start, ms: msBetween(start, end) });
  }
  return diagram;
}
