import { isObject, type JsonObject, valueAt } from '../util/json.js';
import { sessionIdOf } from './messages.js';

/** What says what a tool call would do. Its status and its output are left out. */
const DESCRIBING = ['kind', 'title', 'name', 'locations', 'rawInput', 'content'];

/** How many finished calls are remembered, for the updates that trail them. */
const KEPT_FINISHED = 256;

/** Whether an update announces or changes a tool call. */
export const isToolCall = ({ sessionUpdate }: JsonObject): boolean =>
  sessionUpdate === 'tool_call' || sessionUpdate === 'tool_call_update';

/** Whether a tool call's update says that it is over. */
export const isFinished = ({ status }: JsonObject): boolean =>
  status === 'completed' || status === 'failed' || status === 'cancelled';

/** The tool calls in a permission request: where v1 has it, and where v2 has it. */
const toolCallsIn = (request: unknown): (JsonObject | undefined)[] =>
  [valueAt(request, 'toolCall'), valueAt(request, 'subject', 'toolCall')].map((call) =>
    isObject(call) ? call : undefined,
  );

/** A permission request with its tool call changed. It is the same object if `change` changes nothing. */
function changingToolCall(request: unknown, change: (toolCall: JsonObject, place: number) => JsonObject): unknown {
  const before = toolCallsIn(request);
  const [v1, v2] = before.map((toolCall, place) => toolCall && change(toolCall, place));
  if (v1 === before[0] && v2 === before[1]) return request;
  const { subject } = request as { subject?: JsonObject };
  return {
    ...(request as JsonObject),
    ...(v1 && { toolCall: v1 }),
    ...(v2 && { subject: { ...subject, toolCall: v2 } }),
  };
}

/** What a permission request is about, as v1 would say it. Unset for a subject of an unknown type. */
export function asToolCall(request: unknown): JsonObject | undefined {
  const [[v1, v2], title, subject] = [toolCallsIn(request), valueAt(request, 'title'), valueAt(request, 'subject')];
  if (v1 ?? v2) return v1 ?? { title, ...v2 };
  if (!isObject(subject)) return { toolCallId: '', title, kind: 'other' };
  const { type, toolCallId, command, cwd } = subject;
  return type === 'command'
    ? { toolCallId: toolCallId ?? '', title, kind: 'execute', rawInput: { command, cwd } }
    : undefined;
}

const keyOf = (sessionId: unknown, { toolCallId }: JsonObject) => JSON.stringify([sessionId, toolCallId]);

/** The tool calls that an agent has announced. A permission request need only name one by its id. */
export class ToolCalls {
  readonly #open = new Map<string, JsonObject>();
  readonly #finished = new Map<string, JsonObject>();

  /** What is known of the call that an update or a request names. Of a finished one, that is only its kind. */
  get(sessionId: unknown, named: JsonObject): JsonObject | undefined {
    const key = keyOf(sessionId, named);
    return this.#open.get(key) ?? this.#finished.get(key);
  }

  /** Takes an update for which `isToolCall` holds. */
  note(sessionId: unknown, update: JsonObject): void {
    const key = keyOf(sessionId, update);
    // Some agents use an id again in a later turn.
    const isAnnounced = update.sessionUpdate === 'tool_call';
    if (isAnnounced) this.#finished.delete(key);
    const known = (isAnnounced ? undefined : this.get(sessionId, update)) ?? {};
    for (const field of DESCRIBING) known[field] = update[field] ?? known[field];
    if (!isFinished(update)) return void this.#open.set(key, known);
    this.#open.delete(key);
    this.#finished.set(key, { kind: known.kind });
    if (this.#finished.size > KEPT_FINISHED) this.#finished.delete(this.#finished.keys().next().value as string);
  }

  /** A permission request whose tool call has the announced fields that it leaves out. */
  fillIn<T>(request: T): T {
    return changingToolCall(request, (asked) => {
      const known = Object.entries(this.get(sessionIdOf(request), asked) ?? {});
      const missing = known.filter(([field, value]) => value != null && asked[field] == null);
      return missing.length === 0 ? asked : { ...asked, ...Object.fromEntries(missing) };
    }) as T;
  }
}

/**
 * Takes out of a permission request what `fillIn` added and no handler changed. The editor has the announcement, in
 * whatever form the handlers gave it.
 */
export function withoutFilledIn(sent: unknown, filledIn: unknown, asked: unknown): unknown {
  return changingToolCall(sent, (ours, place) => {
    const [full, theirs] = [filledIn, asked].map((request) => toolCallsIn(request)[place]);
    if (!full || !theirs) return ours;
    const kept = Object.entries(ours).flatMap(([field, value]) => {
      if (value !== full[field]) return [[field, value]];
      return field in theirs ? [[field, theirs[field]]] : [];
    });
    return Object.fromEntries(kept) as JsonObject;
  });
}
