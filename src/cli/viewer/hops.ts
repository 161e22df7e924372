import { isObject, sortedJson, toJson, valueAt } from '../../util/json.js';
import { align, type ContentOf, link, type Passage } from './align.js';
import type { Message } from './messages.js';
import { outcomeOfRequest } from './outcomes.js';

/** Each hop writes its own span into these, which is no change to the message. */
const SPAN_KEYS = new Set(['traceparent', 'tracestate']);

function withoutSpan(payload: unknown): unknown {
  if (!isObject(payload) || !isObject(payload._meta)) return payload;
  const kept = Object.entries(payload._meta).filter(([key]) => !SPAN_KEYS.has(key));
  return { ...payload, _meta: kept.length > 0 ? Object.fromEntries(kept) : undefined };
}

/** Most payloads pass every hop unchanged, so each distinct one is read once. */
function contentReader(): ContentOf {
  const contents = new Map<number, string>();
  return ({ payload, payloadIndex, event: { hidden } }) => {
    let content = contents.get(payloadIndex);
    try {
      content ??= sortedJson(withoutSpan(payload));
    } catch {
      content = 'nested too deeply';
    }
    contents.set(payloadIndex, content);
    return typeof hidden === 'string' ? content + hidden : content;
  };
}

/** MCP runs between a proxy's own server and the agent or the bridge, so it is meant to begin and end in mid-chain. */
const isMcp = ({ event }: Message) => event.protocol === 'mcp' || event.method?.startsWith('mcp/') === true;

const isAnswered = (call: Message) => call.partner && [undefined, 'failed'].includes(outcomeOfRequest(call));

/** When a chain closes, each hop words an error of its own for what is still open. */
const isStandIn = ({ kind, partner }: Message) =>
  kind === 'response' && partner !== undefined && outcomeOfRequest(partner) === 'unanswered';

/** Groups the requests and notifications that could be the same, by the proxy that they pass and the way that they go. */
function passagesOf(calls: readonly Message[], isProxy: (lane: number) => boolean): Iterable<Passage> {
  const sessionsAt = (side: 'from' | 'to') =>
    new Set(calls.map((call) => `${call[side]} ${Math.sign(call.to - call.from)} ${call.session ?? ''}`));
  const [arriving, leaving] = [sessionsAt('to'), sessionsAt('from')];
  const passages = new Map<string, Passage>();
  for (const call of calls) {
    for (const [lane, side] of [
      [call.to, 'arrivals'],
      [call.from, 'departures'],
    ] as const) {
      if (!isProxy(lane)) continue;
      const way = `${lane} ${Math.sign(call.to - call.from)}`;
      const session = `${way} ${call.session ?? ''}`;
      // A proxy may give a session another id on its far side.
      const scope = arriving.has(session) && leaving.has(session) ? session : way;
      const key = toJson([scope, call.kind, call.label, valueAt(call.payload, 'update', 'toolCallId')]);
      const passage = passages.get(key) ?? { arrivals: [], departures: [] };
      passages.set(key, passage);
      passage[side].push(call);
    }
  }
  return passages.values();
}

/** Gives each request that a proxy added to the like one that it had last passed on, if that is still open. */
function findRepeats({ departures }: Passage): void {
  const latest = new Map<string | undefined, Message>();
  for (const departure of departures) {
    const { kind, previous, session, event } = departure;
    if (kind !== 'request') return;
    const call = latest.get(session);
    if (previous) latest.set(session, previous);
    else if (call && event.line < (call.end?.line ?? Infinity)) (call.repeats ??= []).push(departure);
  }
}

/** Of the replies that a proxy got for a request, it passed on the last that equals its own, or else the last. */
function linkReply({ partner: reply, next, repeats = [] }: Message, contentOf: ContentOf): void {
  if (!reply || !next) return;
  const got = [next, ...repeats]
    .flatMap(({ partner }) => partner ?? [])
    .filter(({ event }) => event.line < reply.event.line);
  const inner = got.findLast((each) => contentOf(each) === contentOf(reply)) ?? got.at(-1);
  if (inner) link(inner, reply);
}

/** Links each message to itself at the next hop, and marks what a proxy changed, added, dropped or answered. */
export function followHops(messages: readonly Message[], laneCount: number): void {
  const isProxy = (lane: number) => lane > 0 && lane < laneCount - 1;
  const contentOf = contentReader();
  const calls = messages.filter(({ kind }) => kind !== 'response');
  for (const passage of passagesOf(calls, isProxy)) {
    align(passage, contentOf);
    findRepeats(passage);
  }

  for (const call of calls) {
    linkReply(call, contentOf);
    if (isMcp(call)) continue;
    if (isProxy(call.from) && !call.previous) call.change = 'added';
    if (isProxy(call.to) && !call.next) call.stop = isAnswered(call) ? 'answered' : 'dropped';
  }
  for (const message of messages.filter((message) => !isStandIn(message)))
    if (message.previous && contentOf(message.previous) !== contentOf(message)) message.change = 'changed';
}
