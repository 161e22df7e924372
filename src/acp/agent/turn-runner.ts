// An agent's side of an ACP v2 turn: it accepts the prompt, reports `running`, and reports `idle` at the end.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { TurnWork } from '../../api/context.js';
import type { SessionUpdate } from '../../api/methods.js';
import { InvalidInput } from '../../common/errors.js';
import { disclose } from '../../common/settings.js';
import type { Attempt } from '../../router/attempt.js';
import { within } from '../../util/awaitable.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { RUNNING } from '../messages.js';
import type { PromptCall } from '../module/prompt-call.js';
import type { AcpSession } from '../module/session.js';

/** How long an agent's cancelled turn gets to send its last updates. */
export const FLUSH_MS = 1000;

const IDEMPOTENCY_KEY = /^.{1,255}$/su;

/** A prompt that is being accepted. */
interface Prompt {
  readonly attempt: Attempt;
  readonly params: JsonObject;
  /** Resolves to whether it was answered without an error. Its turn runs only then. */
  readonly replied: Promise<boolean>;
}

/** The key under which a v2 prompt may be sent again, if it has one. */
export function idempotencyKeyOf(params: unknown): string | undefined {
  const key = valueAt(params, 'idempotencyKey') ?? undefined;
  if (key === undefined || (typeof key === 'string' && IDEMPOTENCY_KEY.test(key))) return key;
  throw new InvalidInput('idempotencyKey must be a string of 1 to 255 characters');
}

async function outcomeOf(work: TurnWork, call: PromptCall, { signal }: Attempt): Promise<JsonObject> {
  const working = (async () => ({ stopReason: (await work()) ?? 'end_turn' }))().catch((thrown: unknown) =>
    signal.aborted
      ? {}
      : { stopReason: 'error', error: disclose(thrown, 'The turn', call.endpoint.app.settings).toJSON() },
  );
  await Promise.race([working, signal.aborted || once(signal, 'abort')]);
  if (!signal.aborted) return working;
  await within(FLUSH_MS, working);
  return { stopReason: 'cancelled' };
}

/** Gives a prompt its message id, and queues its turn. */
export function acceptPrompt(call: PromptCall, session: AcpSession, prompt: Prompt, work: TurnWork): string {
  const { attempt, params, replied } = prompt;
  const key = idempotencyKeyOf(params);
  const earlier = key === undefined ? undefined : session.accepted?.get(key);
  if (earlier) return earlier;
  const messageId = randomUUID();
  if (key !== undefined) (session.accepted ??= new Map()).set(key, messageId);

  const ctx = call.context(attempt, { name: '' }, undefined);
  const update = (fields: JsonObject) => void ctx.update(fields as SessionUpdate);
  const release = call.holdTurn();
  session.turns = session.turns.then(async () => {
    if (await replied) {
      update({ sessionUpdate: 'user_message', messageId, content: params.prompt });
      update(RUNNING);
      const outcome = attempt.abortReason ? { stopReason: 'cancelled' } : await outcomeOf(work, call, attempt);
      update({ sessionUpdate: 'state_update', state: 'idle', ...outcome });
    } else if (key !== undefined) session.accepted?.delete(key);
    await release();
  });
  return messageId;
}
