import { randomUUID } from 'node:crypto';
import { cancelled } from '../../common/errors.js';
import { type Deferred, deferred, mayGoUnawaited, unlessAborted } from '../../util/awaitable.js';
import { isObject, type JsonObject } from '../../util/json.js';
import type { McpAttempt, McpCall } from '../call.js';
import type { Question } from '../eras/era.js';
import { askClient, checkAskable } from './questions.js';

/** A question of held work. It has a `key` where its author chose one. */
export type HeldQuestion = Question & { key?: string | undefined };

/**
 * Work that asks in its middle, and must not run twice. For a client that is asked in rounds it stays open here,
 * between the requests that fetch the answers.
 */
export class HeldRequest {
  readonly id = randomUUID();
  readonly outcome: Promise<JsonObject>;
  abortReason: Error | undefined;
  #onAbort: ((reason: Error) => void) | undefined;
  readonly #questions = new Map<string, { question: HeldQuestion; answer: Deferred<unknown> }>();
  #asked = deferred<undefined>();

  constructor(
    /** The attempt of the latest round. */
    public attempt: McpAttempt,
    work: (held: HeldRequest) => Promise<JsonObject>,
  ) {
    this.outcome = mayGoUnawaited(work(this));
  }

  /** The client's latest request. */
  get call(): McpCall {
    return this.attempt.call.carrier;
  }

  /** Sets the one listener for the work's cancellation. */
  whenAborted(listener: (reason: Error) => void): void {
    this.#onAbort = listener;
  }

  /** Cancels the work. */
  abort(reason: Error = cancelled()): void {
    if (this.abortReason) return;
    this.abortReason = reason;
    this.#onAbort?.(reason);
  }

  /** Puts a question to the client. `withdrawn` aborts if the work gives up on it. */
  ask(question: HeldQuestion, withdrawn: AbortSignal): Promise<unknown> {
    const { attempt } = this;
    if (attempt.call.round.canWait) return askClient(attempt, question);
    checkAskable(attempt.call, question);
    const [id, answer] = [randomUUID(), deferred<unknown>()];
    this.#questions.set(id, { question, answer });
    this.#asked.resolve(undefined);
    return unlessAborted(answer.promise, withdrawn).finally(() => this.#questions.delete(id));
  }

  /** Hands a round's answers over. Resolves as a 2026 server would: to the result, or to the next questions. */
  async round(attempt: McpAttempt, answers: unknown): Promise<JsonObject> {
    this.attempt = attempt;
    const stopFollowing = attempt.lead(this);
    for (const [id, value] of Object.entries(isObject(answers) ? answers : {})) {
      this.#questions.get(id)?.answer.resolve(value);
      this.#questions.delete(id);
    }
    try {
      while (this.#questions.size === 0) {
        const result = await Promise.race([this.outcome, this.#asked.promise]);
        if (result) return result;
        this.#asked = deferred();
      }
    } finally {
      stopFollowing();
    }
    const inputRequests = Object.fromEntries([...this.#questions].map(([id, { question }]) => [id, question]));
    return { resultType: 'input_required', inputRequests, requestState: this.id };
  }
}
