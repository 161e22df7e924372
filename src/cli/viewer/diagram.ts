import { toJson, valueAt } from '../../util/json.js';
import type { TraceEvent } from './events.js';

/** One arrow. */
export interface Row {
  kind: TraceEvent['type'] | 'error' | 'chunks';
  /** Since the first event. */
  ms: number;
  /** Indexes of lanes. */
  from: number;
  to: number;
  label: string;
  /** A few words from the payload. */
  summary: string;
  session?: string;
  /** How long a request waited for its reply, or chunks kept coming. */
  tookMs?: number;
  /** The index of a request's reply, or of a reply's request. */
  partner?: number;
  /** The message's payload, or one for each chunk where chunks are joined into this row. */
  payloads: unknown[];
  /** The chunks' text, joined. */
  text?: string;
}

/** A trace, ready to draw. */
export interface Diagram {
  lanes: string[];
  sessions: string[];
  rows: Row[];
}

const SUMMARY_LENGTH = 120;
/** Where the words that best tell one message from the next are found. */
const SUMMARIES = [
  ['update', 'title'],
  ['update', 'status'],
  ['update', 'state'],
  ['toolCall', 'title'],
  ['params', 'name'],
  ['stopReason'],
  ['outcome', 'optionId'],
  ['outcome', 'outcome'],
  ...['message', 'title', 'name', 'path', 'command', 'cwd'].map((key) => [key]),
];

const textAt = (value: unknown, ...path: string[]) => {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : undefined;
};
const listAt = (value: unknown, key: string): unknown[] => [valueAt(value, key) ?? []].flat();

function labelOf({ method = '', protocol, params }: TraceEvent): string {
  if (protocol === 'mcp') return `mcp ${method}`;
  if (method === 'mcp/message') return `mcp ${textAt(params, 'method') ?? 'message'}`;
  return (method === 'session/update' ? textAt(params, 'update', 'sessionUpdate') : undefined) ?? method;
}

function summaryOf(payload: unknown): string {
  const prompt = listAt(payload, 'prompt').map((block) => textAt(block, 'text'));
  const found = [...prompt, ...SUMMARIES.map((path) => textAt(payload, ...path))].find(Boolean);
  return (found ?? '').slice(0, SUMMARY_LENGTH);
}

/** The components in the order of the chain: outwards from the client, even where a trace starts in mid-turn. */
function lanesOf(events: readonly TraceEvent[]): string[] {
  const neighbours = new Map<string, Set<string>>();
  const link = (one: string, other: string) =>
    neighbours.set(one, (neighbours.get(one) ?? new Set<string>()).add(other));
  for (const { from, to } of events) link(from, to);
  for (const { from, to } of events) link(to, from);
  const names = [...neighbours.keys()];
  const lanes = new Set([names.find((name) => name.toLowerCase() === 'client') ?? names[0] ?? '']);
  for (const lane of lanes) for (const next of neighbours.get(lane) ?? []) lanes.add(next);
  return [...new Set([...lanes, ...names])];
}

class Rows {
  readonly all: Row[] = [];
  /** The index of each unanswered request, by its hop and id. */
  readonly #open = new Map<string, number>();
  /** The row that further chunks would join, for each session and each pair of neighbouring components. */
  readonly #runs = new Map<string, { row: Row; stream: string }>();
  /** The set-up request that declared each MCP server, whose traffic need not name its session. */
  readonly #servers = new Map<unknown, Row>();
  readonly #declaredBy = new Map<Row, Row>();

  add(event: TraceEvent, place: Pick<Row, 'ms' | 'from' | 'to'>): void {
    const payload = (event.type === 'response' ? event.payload : event.params) ?? null;
    const session = typeof event.session === 'string' ? event.session : textAt(payload, 'sessionId');
    const row: Row = {
      ...place,
      kind: event.type,
      label: labelOf(event),
      summary: summaryOf(payload),
      session,
      payloads: [payload],
    };
    if (event.type === 'response') this.#pair(row, event);
    if (event.type === 'request') this.#open.set(toJson([row.from, row.to, event.id]), this.all.length);

    for (const server of listAt(payload, 'mcpServers')) this.#servers.set(valueAt(server, 'serverId') ?? server, row);
    const setUp = this.#servers.get(valueAt(payload, 'serverId'));
    if (setUp) this.#declaredBy.set(row, setUp);
    if (!this.#fold(row, valueAt(payload, 'update'))) this.all.push(row);
  }

  /** A new session's id comes only with the reply, so the rows before that reply are given it here, at the end. */
  settleSessions(): void {
    for (const [row, setUp] of this.#declaredBy) row.session ??= setUp.session;
    for (const row of this.all) row.session ??= this.all[row.partner ?? -1]?.session;
  }

  #pair(reply: Row, { id, is_error }: TraceEvent): void {
    const key = toJson([reply.to, reply.from, id]);
    const request = this.all[(reply.partner = this.#open.get(key)) ?? -1];
    this.#open.delete(key);
    if (is_error) reply.kind = 'error';
    reply.label = request?.label ?? 'reply';
    if (!request) return;
    request.partner = this.all.length;
    request.tookMs = reply.tookMs = reply.ms - request.ms;
    request.session ??= reply.session;
    reply.session ??= request.session;
  }

  /** Joins a chunk to the previous row of chunks, and says whether it did. Any other message ends that row. */
  #fold(row: Row, update: unknown): boolean {
    const hop = toJson([Math.min(row.from, row.to), Math.max(row.from, row.to), row.session]);
    if (row.kind !== 'notification' || !row.label.endsWith('_chunk')) {
      this.#runs.delete(hop);
      return false;
    }
    const stream = toJson([row.from, row.label, valueAt(update, 'messageId'), valueAt(update, 'toolCallId')]);
    const text = textAt(update, 'content', 'text') ?? '';
    const run = this.#runs.get(hop);
    if (run?.stream !== stream) {
      this.#runs.set(hop, { row: Object.assign(row, { kind: 'chunks', text }), stream });
      return false;
    }
    run.row.payloads.push(...row.payloads);
    run.row.text = (run.row.text ?? '') + text;
    run.row.tookMs = row.ms - run.row.ms;
    return true;
  }
}

/** Pairs requests with their replies, folds streamed chunks, and finds each message's session. */
export function diagramOf(events: readonly TraceEvent[]): Diagram {
  const lanes = lanesOf(events);
  const indexes = new Map(lanes.map((lane, at) => [lane, at]));
  const start = events[0]?.ts ?? 0;
  const rows = new Rows();
  for (const event of events) {
    const [from = 0, to = 0] = [indexes.get(event.from), indexes.get(event.to)];
    rows.add(event, { ms: Math.round((event.ts - start) * 1e6) / 1000, from, to });
  }
  rows.settleSessions();
  return { lanes, sessions: [...new Set(rows.all.flatMap(({ session }) => session ?? []))], rows: rows.all };
}
