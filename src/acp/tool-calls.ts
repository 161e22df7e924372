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

/** The tool call that a permission request is about, in either version. */
export function toolCallIn(request: unknown): JsonObject | undefined {
  return [valueAt(request, 'toolCall'), valueAt(request, 'subject', 'toolCall')].find(isObject);
}

function withToolCall(request: JsonObject, toolCall: JsonObject): JsonObject {
  return isObject(request.toolCall)
    ? { ...request, toolCall }
    : { ...request, subject: { ...(request.subject as JsonObject), toolCall } };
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
    const asked = toolCallIn(request);
    const known = asked && this.get(sessionIdOf(request), asked);
    const missing = Object.entries(known ?? {}).filter(([field, value]) => value != null && asked?.[field] == null);
    if (missing.length === 0) return request;
    return withToolCall(request as JsonObject, { ...asked, ...Object.fromEntries(missing) }) as T;
  }
}

/**
 * Takes out of a permission request what `fillIn` added and no handler changed. The editor has the announcement, in
 * whatever form the handlers gave it.
 */
export function withoutFilledIn(sent: unknown, filledIn: unknown, asked: unknown): unknown {
  const [ours, full, theirs] = [sent, filledIn, asked].map(toolCallIn);
  if (!ours || !full || !theirs) return sent;
  const kept = Object.entries(ours).flatMap(([field, value]) => {
    if (value !== full[field]) return [[field, value]];
    return field in theirs ? [[field, theirs[field]]] : [];
  });
  return withToolCall(sent as JsonObject, Object.fromEntries(kept) as JsonObject);
}
