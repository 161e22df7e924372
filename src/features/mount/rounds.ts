import { ErrorCode, RpcError, ToolError } from '../../api/errors.js';
import type { Limits } from '../../api/limits.js';
import { overLimit } from '../../common/limits.js';
import type { McpCall } from '../../mcp/call.js';
import { META } from '../../mcp/eras.js';
import { checkAskable } from '../../mcp/questions/questions.js';
import { MAX_ROUNDS, type Question } from '../../mcp/questions/round.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { Conversation, inEraOf } from './conversation.js';
import type { UpstreamRequest } from './instance.js';

/** A result without what was true only of the hop that it came by. */
function asOurs({ resultType: _type, ttlMs: _ttl, cacheScope: _scope, _meta, ...result }: JsonObject): JsonObject {
  const { [META.serverInfo]: _info, ...meta } = isObject(_meta) ? _meta : {};
  return Object.keys(meta).length > 0 ? { ...result, _meta: meta } : result;
}

/** Carries calls to a mounted server, and its questions back, whatever the era of either side. */
export class Rounds {
  readonly #held = new Map<string, { conversation: Conversation; expiry: NodeJS.Timeout }>();

  constructor(
    private readonly send: (request: UpstreamRequest, conversation: Conversation) => Promise<JsonObject>,
    private readonly limits: Limits,
  ) {}

  async run(request: UpstreamRequest, call: McpCall): Promise<JsonObject> {
    const ask = async ([key, question]: [string, Question]) => {
      checkAskable(call, question);
      return [key, await call.ask(inEraOf(call, question), undefined, false)] as const;
    };
    // A handler may have held the call past its cancellation, and past the end of its session.
    call.signal.throwIfAborted();
    let retry: JsonObject = {};
    let held: string | undefined;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      // A 2026 caller runs this again from the top, but the server must see each round once.
      const { reply, waiting } = await call.round.once(`mount ${round}`, () =>
        held ? this.#resume(held, call, retry) : this.#begin(request, call, retry),
      );
      if (reply.resultType !== 'input_required') return asOurs(reply);
      const answers = await Promise.all(
        Object.entries((reply.inputRequests ?? {}) as Record<string, Question>).map(ask),
      );
      retry = { inputResponses: Object.fromEntries(answers), requestState: reply.requestState };
      held = waiting;
    }
    if (held) this.#release(held)?.abort();
    throw new RpcError(ErrorCode.internalError, `${request.method} still asked for input after ${MAX_ROUNDS} rounds`);
  }

  /** Cancels the requests that wait for answers. */
  close(): void {
    for (const id of this.#held.keys()) this.#release(id)?.abort();
  }

  #begin(request: UpstreamRequest, call: McpCall, retry: JsonObject) {
    const sent = { ...request, params: { ...request.params, ...retry } };
    return this.#advance(new Conversation(call, (conversation) => this.send(sent, conversation)), call, undefined);
  }

  #resume(id: string, call: McpCall, { inputResponses }: JsonObject) {
    const conversation = this.#release(id);
    if (!conversation) throw new ToolError('The mounted server no longer waits for this answer. Start the call again.');
    return this.#advance(conversation, call, inputResponses);
  }

  async #advance(
    conversation: Conversation,
    call: McpCall,
    answers: unknown,
  ): Promise<{ reply: JsonObject; waiting?: string }> {
    const { id } = conversation;
    const { sessions, questionMs } = this.limits;
    const reply = await conversation.round(call, answers);
    if (reply.requestState !== id) return { reply };
    if (this.#held.size >= sessions) {
      conversation.abort();
      throw overLimit('sessions', sessions, 'Too many calls wait for an answer');
    }
    this.#held.set(id, { conversation, expiry: setTimeout(() => this.#release(id)?.abort(), questionMs).unref() });
    return { reply, waiting: id };
  }

  #release(id: string): Conversation | undefined {
    const held = this.#held.get(id);
    clearTimeout(held?.expiry);
    this.#held.delete(id);
    return held?.conversation;
  }
}
