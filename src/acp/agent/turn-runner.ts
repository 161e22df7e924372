// An agent's side of an ACP v2 turn: it accepts the prompt, reports `running`, and reports `idle` at the end.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { TurnWork } from '../../api/context.js';
import type { SessionUpdate } from '../../api/methods.js';
import { InvalidInput } from '../../common/errors.js';
import { disclose } from '../../common/settings.js';
import { within } from '../../util/awaitable.js';
import type { JsonObject } from '../../util/json.js';
import type { AcpCall } from '../module/call.js';
import type { AcpSession } from '../module/sessions.js';

/** How long an agent's cancelled turn gets to send its last updates. */
export const FLUSH_MS = 1000;

const IDEMPOTENCY_KEY = /^.{1,255}$/su;

async function outcomeOf(work: TurnWork, call: AcpCall): Promise<JsonObject> {
  const { signal } = call.attempt;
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

/**
 * Gives a prompt its message id, and queues its turn. The turn runs only if `replied` resolves to true, which says that
 * the prompt was answered without an error.
 */
export function acceptPrompt(
  call: AcpCall,
  session: AcpSession,
  params: JsonObject,
  work: TurnWork,
  replied: Promise<boolean>,
): string {
  const key = params.idempotencyKey ?? undefined;
  if (key !== undefined && (typeof key !== 'string' || !IDEMPOTENCY_KEY.test(key)))
    throw new InvalidInput('idempotencyKey must be a string of 1 to 255 characters');
  const earlier = key === undefined ? undefined : session.accepted?.get(key);
  if (earlier) return earlier;
  const messageId = randomUUID();
  if (key !== undefined) (session.accepted ??= new Map()).set(key, messageId);

  const ctx = call.context(call.attempt, { name: '' }, undefined);
  const update = (fields: JsonObject) => void ctx.update(fields as SessionUpdate);
  call.services.hold();
  call.isInTurn = true;
  session.turns = session.turns.then(async () => {
    if (await replied) {
      update({ sessionUpdate: 'user_message', messageId, content: params.prompt });
      update({ sessionUpdate: 'state_update', state: 'running' });
      const outcome = call.abortReason ? { stopReason: 'cancelled' } : await outcomeOf(work, call);
      update({ sessionUpdate: 'state_update', state: 'idle', ...outcome });
    } else if (key !== undefined) session.accepted?.delete(key);
    call.isInTurn = false;
    session.forget(call);
    await call.services.release();
  });
  return messageId;
}
