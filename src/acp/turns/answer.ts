import type { ReceivedUpdate, StopReason } from '../../api/methods.js';
import { patienceMs } from '../../common/limits.js';
import type { Attempt, Step } from '../../router/attempt.js';
import { deadEnd, type Exchange, through } from '../../rpc/port.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { FLUSH_MS } from '../agent/turn-runner.js';
import { PromptTurn } from '../client/turn.js';
import { isBusyState } from '../messages.js';
import type { PromptCall } from '../module/prompt-call.js';
import { isToolCall } from '../tool-calls.js';
import type { Conversation } from './conversation.js';

/** The updates that an answer's text and its end are read from. The others would only fill memory. */
const FOLLOWED = /^(agent_|user_|state_update)/;

/** What one `next` of a wrapped turn gets back. It follows the answer as a client does. */
export class Answer {
  /** Whether the agent took the prompt for a retry of one that it has already answered. */
  isRetry = false;
  readonly #turn: PromptTurn;
  #hasBeenBusy = false;
  #isAccepted = false;
  #isOver = false;
  /** What a later handler threw, as it was. */
  #thrown: { error: unknown } | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** `onAccept` gets the reply to a v2 prompt. */
  constructor(
    private readonly call: PromptCall,
    conversation: Conversation,
    private readonly params: JsonObject,
    private readonly attempt: Attempt,
    rest: Step,
    private readonly onAccept: (reply: unknown) => void,
  ) {
    const agent = through(deadEnd(), { request: (_method, _params, exchange) => void this.#send(rest, exchange) });
    const projection = { has: (_role: string, id: string) => conversation.echoed.has(id), interrupt: () => undefined };
    const isV2 = call.endpoint.protocol === 'acp2';
    this.#turn = new PromptTurn({ agent, isV2, projection }, params, () => {
      this.#isOver = true;
      clearTimeout(this.#timer);
    });
  }

  /** Sends the prompt. Resolves to the v1 reply or the v2 idle state, with the answer's text. */
  async get(): Promise<{ ending: JsonObject & { stopReason: StopReason }; text: string }> {
    const { signal } = this.attempt;
    const stop = () => {
      this.#turn.cancel();
      this.#watchSilence();
    };
    signal.addEventListener('abort', stop);
    try {
      this.#turn.send();
      const ending = await this.#turn.result;
      this.isRetry = this.#isAccepted && !this.#hasBeenBusy && ending.stopReason === 'end_turn';
      return { ending, text: await this.#turn.text() };
    } catch (error) {
      throw this.#thrown ? this.#thrown.error : error;
    } finally {
      signal.removeEventListener('abort', stop);
    }
  }

  /** Stops waiting for the agent, whose session has ended. */
  abandon(): void {
    this.#turn.end(undefined, { stopReason: 'cancelled' });
  }

  take(update: JsonObject): void {
    if (!this.#turn.owns(update as ReceivedUpdate)) return;
    const { sessionUpdate, toolCallId, state } = update;
    if (sessionUpdate === 'state_update' && isBusyState(state)) {
      this.#hasBeenBusy = true;
      clearTimeout(this.#timer);
    }
    if (isToolCall(update)) this.#turn.take({ sessionUpdate, toolCallId } as ReceivedUpdate);
    else if (FOLLOWED.test(String(sessionUpdate))) this.#turn.take(update as ReceivedUpdate);
  }

  async #send(rest: Step, exchange: Exchange): Promise<void> {
    try {
      const reply = await rest(this.params, this.attempt);
      this.#isAccepted = valueAt(reply, 'messageId') !== undefined;
      if (this.call.endpoint.protocol === 'acp2') this.onAccept(reply);
      exchange.resolve(reply);
      this.#watchSilence();
    } catch (error) {
      this.#thrown = { error };
      exchange.reject(error);
    }
    // The reply keeps its place in the queue for a method that ends now, and not for one that goes on working.
    setImmediate(() => this.call.leaveQueue());
  }

  /** A v2 agent reports no state for a prompt that it takes for a retry, and need not for one that was stopped first. */
  #watchSilence(): void {
    if (!this.#isAccepted || this.#hasBeenBusy || this.#isOver) return;
    const endAfter = (ms: number, stopReason: StopReason) => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#turn.end(undefined, { stopReason }), ms);
    };
    if (this.attempt.abortReason) endAfter(FLUSH_MS, 'cancelled');
    else if (this.params.idempotencyKey != null)
      endAfter(patienceMs(this.call.endpoint.app.settings.limits), 'end_turn');
  }
}
