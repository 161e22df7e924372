import type { Turn, TurnResult } from '../../api/client-session.js';
import { ErrorCode, type RpcError } from '../../api/errors.js';
import type { ReceivedUpdate } from '../../api/methods.js';
import { Exchange, type Port } from '../../rpc/port.js';
import { readError } from '../../rpc/wire.js';
import { deferred, type Deferred, mayGoUnawaited } from '../../util/awaitable.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { isBusyState } from '../messages.js';
import { Projection } from './projection.js';

/** What a turn needs of its session. */
interface TurnSession {
  readonly agent: Port;
  readonly isV2: boolean;
  readonly projection: Pick<Projection, 'has' | 'interrupt'>;
}

/** What a v2 agent sends of a turn before its work begins. */
const BEFORE_WORK = new Set(['user_message', 'user_message_chunk', 'state_update']);

/** A `Turn`, with the further methods that its session uses to send it and feed it updates. */
export class PromptTurn implements Turn {
  readonly #updates: ReceivedUpdate[] = [];
  readonly #outcome = deferred<TurnResult>();
  readonly result: Promise<TurnResult> = mayGoUnawaited(this.#outcome.promise);
  #changed: Deferred<void> | undefined;
  #phase: 'waiting' | 'sent' | 'ended' = 'waiting';
  #isCancelled = false;
  // In v2 the reply only accepts the prompt, and may come before or after the state updates.
  #isAccepted = false;
  #hasBeenBusy = false;
  #idle: JsonObject | undefined;

  constructor(
    private readonly session: TurnSession,
    private readonly params: JsonObject,
    private readonly onEnd: (turn: PromptTurn) => void,
  ) {}

  /** Whether an update is part of this turn. Until a v2 agent reports that it is busy, its output is of earlier work. */
  owns({ sessionUpdate }: ReceivedUpdate): boolean {
    if (this.#phase !== 'sent') return false;
    return !this.session.isV2 || this.#hasBeenBusy || BEFORE_WORK.has(sessionUpdate);
  }

  async *[Symbol.asyncIterator](): AsyncIterator<ReceivedUpdate> {
    for (let at = 0; at < this.#updates.length || this.#phase !== 'ended';) {
      const update = this.#updates[at];
      if (update) {
        at++;
        yield update;
      } else await (this.#changed ??= deferred()).promise;
    }
    await this.result;
  }

  async text(): Promise<string> {
    await this.result;
    const projection = new Projection();
    for (const update of this.#updates) projection.apply(update);
    return projection.agentText;
  }

  cancel(): void {
    if (this.#phase === 'waiting') return this.end(undefined, { stopReason: 'cancelled' });
    if (this.#phase === 'ended' || this.#isCancelled) return;
    this.#isCancelled = true;
    this.session.agent.notify('session/cancel', { sessionId: this.params.sessionId });
  }

  send(): void {
    if (this.#phase !== 'waiting') return;
    this.#phase = 'sent';
    this.session.projection.interrupt();
    const exchange = new Exchange((error, result) => {
      if (error?.code === ErrorCode.cancelled && this.#isCancelled)
        return this.end(undefined, { stopReason: 'cancelled' });
      if (error ?? !this.session.isV2) return this.end(error, result);
      if (this.#isRetryOf(valueAt(result, 'messageId'))) return this.end(undefined, { stopReason: 'end_turn' });
      this.#isAccepted = true;
      this.#endIfIdle();
    });
    this.session.agent.request('session/prompt', this.params, exchange);
  }

  take(update: ReceivedUpdate): void {
    this.#updates.push(update);
    this.#wake();
    if (!this.session.isV2 || update.sessionUpdate !== 'state_update') return;
    const { sessionUpdate: _kind, state, ...rest } = update as JsonObject;
    // An idle state counts only after a busy one. Before that, it is a repeat from the previous turn.
    if (isBusyState(state)) [this.#hasBeenBusy, this.#idle] = [true, undefined];
    else if (state === 'idle' && (this.#hasBeenBusy || (this.#isCancelled && rest.stopReason === 'cancelled')))
      this.#idle ??= rest;
    this.#endIfIdle();
  }

  end(error: RpcError | undefined, result?: unknown): void {
    if (this.#phase === 'ended') return;
    this.#phase = 'ended';
    if (error) this.#outcome.reject(error);
    else this.#outcome.resolve(result as TurnResult);
    this.#wake();
    this.onEnd(this);
  }

  /** A retry under an idempotency key gets the id of a message that we already had, and starts no work. */
  #isRetryOf(messageId: unknown): boolean {
    if (this.params.idempotencyKey == null || this.#hasBeenBusy || typeof messageId !== 'string') return false;
    const isNew = this.#updates.some((update) => valueAt(update, 'messageId') === messageId);
    return !isNew && this.session.projection.has('user', messageId);
  }

  #endIfIdle(): void {
    const idle = this.#idle;
    if (!idle || !this.#isAccepted) return;
    if (idle.stopReason === 'error') this.end(readError(idle.error ?? { message: 'The turn failed' }));
    else this.end(undefined, { ...idle, stopReason: idle.stopReason ?? 'end_turn' });
  }

  #wake(): void {
    this.#changed?.resolve();
    this.#changed = undefined;
  }
}
