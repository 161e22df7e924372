import { randomUUID } from 'node:crypto';
import { cancelled } from '../../common/errors.js';
import type { McpCall } from '../../mcp/call.js';
import { checkAskable } from '../../mcp/questions/questions.js';
import type { Question } from '../../mcp/questions/round.js';
import { type Deferred, deferred, mayGoUnawaited } from '../../util/awaitable.js';
import { isObject, type JsonObject } from '../../util/json.js';

/** A question as the caller's era spells it. Only the older one gives a URL an id. */
export function inEraOf({ client }: McpCall, { method, params = {} }: Question): Question {
  const { _meta, elicitationId = randomUUID(), ...details } = params;
  return { method, params: details.mode === 'url' && !client.isModern ? { ...details, elicitationId } : details };
}

/**
 * One open request to a mounted server. A server of the older era asks in the middle of its work, which must not run
 * twice. So for a 2026 caller the request stays open here, between the rounds that fetch the answers.
 */
export class Conversation {
  readonly id = randomUUID();
  readonly outcome: Promise<JsonObject>;
  readonly #controller = new AbortController();
  readonly #questions = new Map<string, { question: Question; answer: Deferred<unknown> }>();
  #asked = deferred<undefined>();

  constructor(
    /** The latest round. */
    public call: McpCall,
    send: (conversation: Conversation) => Promise<JsonObject>,
  ) {
    this.outcome = mayGoUnawaited(send(this));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Cancels the request. */
  abort(): void {
    this.#controller.abort(cancelled());
  }

  /** Puts the server's question to the caller. `withdrawn` aborts if the server gives up on it. */
  ask(question: Question, withdrawn: AbortSignal): Promise<unknown> {
    const { call } = this;
    checkAskable(call, question);
    if (!call.client.isModern) return call.ask(inEraOf(call, question), undefined, false);
    const [key, answer] = [randomUUID(), deferred<unknown>()];
    this.#questions.set(key, { question, answer });
    withdrawn.addEventListener('abort', () => {
      this.#questions.delete(key);
      answer.reject(withdrawn.reason);
    });
    this.#asked.resolve(undefined);
    return answer.promise;
  }

  /** Hands a round's answers over. Resolves as a 2026 server would: to the result, or to the next questions. */
  async round(call: McpCall, answers: unknown): Promise<JsonObject> {
    this.call = call;
    const abort = () => this.abort();
    if (call.signal.aborted) abort();
    call.signal.addEventListener('abort', abort);
    for (const [key, value] of Object.entries(isObject(answers) ? answers : {})) {
      this.#questions.get(key)?.answer.resolve(value);
      this.#questions.delete(key);
    }
    while (this.#questions.size === 0) {
      const result = await Promise.race([this.outcome, this.#asked.promise]);
      if (result) {
        call.signal.removeEventListener('abort', abort);
        return result;
      }
      this.#asked = deferred();
    }
    const inputRequests = Object.fromEntries([...this.#questions].map(([key, { question }]) => [key, question]));
    return { resultType: 'input_required', inputRequests, requestState: this.id };
  }
}
