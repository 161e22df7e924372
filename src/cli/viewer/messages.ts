import { toJson, valueAt } from '../../util/json.js';
import type { TraceEvent } from './events.js';
import { labelOf, listAt, textAt } from './labels.js';
import type { Change, Outcome, Stop } from './model.js';
import type { Payloads } from './payloads.js';
import type { RecordedRun } from './runs.js';

/** One message on one hop, and what is known of it. */
export interface Message {
  readonly event: TraceEvent;
  readonly kind: 'request' | 'notification' | 'response';
  /** Indexes of lanes. */
  readonly from: number;
  readonly to: number;
  readonly payload: unknown;
  /** The payload's index among the distinct ones. */
  readonly payloadIndex: number;
  label: string;
  session?: string;
  /** A request's reply, or a reply's request. */
  partner?: Message;
  /** The reply or the cancellation that ended a request. */
  end?: TraceEvent;
  /** The same message at the hop before, and at the hop after. */
  previous?: Message;
  next?: Message;
  /** The like requests that a proxy sent after `next` while this one was open, as when it prompts again. */
  repeats?: Message[];
  change?: Change;
  stop?: Stop;
  outcome?: Outcome;
  isCause?: true;
}

/** Joins each reply to its request. An id that is still in use is refused at once, so the latest request comes first. */
class OpenRequests {
  readonly #byId = new Map<string, Message[]>();

  add(request: Message): void {
    const key = toJson([request.event.from, request.event.to, request.event.id]);
    const sameId = this.#byId.get(key);
    if (sameId) sameId.push(request);
    else this.#byId.set(key, [request]);
  }

  /** Gives the request that a reply or a cancellation ends. */
  end(event: TraceEvent): Message | undefined {
    const hop = event.type === 'cancel' ? [event.from, event.to] : [event.to, event.from];
    const request = this.#byId.get(toJson([...hop, event.id]))?.pop();
    if (request) request.end = event;
    return request;
  }
}

/** A new session's id comes only with the reply, and the traffic of a session's MCP servers need not name it. */
function findSessions(messages: readonly Message[]): void {
  const shareWithPartners = () => {
    for (const message of messages) message.session ??= message.partner?.session;
  };
  shareWithPartners();
  const byServer = new Map<unknown, string | undefined>();
  for (const message of messages) {
    const { payload, partner } = message;
    for (const server of listAt(payload, 'mcpServers'))
      byServer.set(valueAt(server, 'serverId') ?? server, message.session);
    const owner = byServer.get(valueAt(payload, 'serverId') ?? valueAt(payload, 'connectionId'));
    message.session ??= owner;
    const connection = partner?.label === 'mcp/connect' && textAt(payload, 'connectionId');
    if (connection) byServer.set(connection, partner.session);
  }
  shareWithPartners();
}

/** A run's messages, each with its session, and each request with its reply. */
export function messagesOf({ lanes, events }: RecordedRun, payloads: Payloads): Message[] {
  const indexes = new Map(lanes.map((lane, at) => [lane, at]));
  const isAmongAcp = events.some(({ protocol }) => protocol === 'acp');
  const open = new OpenRequests();
  const messages: Message[] = [];
  for (const event of events) {
    const kind = event.type;
    const request = kind === 'response' || kind === 'cancel' ? open.end(event) : undefined;
    if (kind === 'cancel') continue;
    const payload = (kind === 'response' ? event.payload : event.params) ?? null;
    const message: Message = {
      event,
      kind,
      from: indexes.get(event.from) ?? 0,
      to: indexes.get(event.to) ?? 0,
      payload,
      payloadIndex: payloads.add(payload),
      label: kind === 'response' ? (request?.label ?? 'reply') : labelOf(event, isAmongAcp),
      session: typeof event.session === 'string' ? event.session : textAt(payload, 'sessionId'),
      partner: request,
    };
    if (request) request.partner = message;
    if (kind === 'request') open.add(message);
    messages.push(message);
  }
  findSessions(messages);
  return messages;
}
