import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { cancelled } from '../../common/errors.js';
import { type AnswerAll, tooManyRounds } from '../../mcp/client/rounds.js';
import type { Question } from '../../mcp/eras/era.js';
import { readError } from '../../rpc/wire.js';
import { type JsonObject, valueAt } from '../../util/json.js';

/** The server is in this process, so the interval that it suggests would only slow the caller down. */
const POLL_MS = 5;

/** Whether an error says that the request needs an extension. */
export const needsExtension = (error: unknown): boolean =>
  error instanceof RpcError &&
  error.code === ErrorCode.missingCapability &&
  valueAt(error.data, 'requiredCapabilities', 'extensions') !== undefined;

/** Polls a task and answers its questions. Gives its result or throws its error. Aborting `signal` cancels it. */
export async function followTask(
  request: (method: string, params?: JsonObject) => Promise<JsonObject>,
  answer: AnswerAll,
  signal?: AbortSignal,
): Promise<JsonObject> {
  for (let rounds = 0; ;) {
    if (signal?.aborted) await request('tasks/cancel');
    signal?.throwIfAborted();
    const { status, result, error, inputRequests } = await request('tasks/get');
    if (status === 'completed') return result as JsonObject;
    if (status === 'failed') throw readError(error);
    if (status === 'cancelled') throw cancelled();
    const endless = status === 'input_required' && tooManyRounds('The task', rounds++);
    if (endless) throw endless;
    if (status === 'working') await sleep(POLL_MS);
    else await request('tasks/update', { inputResponses: await answer(inputRequests as Record<string, Question>) });
  }
}
