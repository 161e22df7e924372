import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setImmediate as nextTask } from 'node:timers/promises';
import type { PromptInput } from '../../api/client-session.js';
import type { NextTurn, TurnEnd } from '../../api/turns.js';
import { cancelled } from '../../common/errors.js';
import { disclose } from '../../common/settings.js';
import { Attempt, nextOf } from '../../router/attempt.js';
import type { TurnLink } from '../../router/call.js';
import { deferred, mayGoUnawaited, within } from '../../util/awaitable.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { FLUSH_MS } from '../agent/turn-runner.js';
import { blocksOf, RUNNING } from '../messages.js';
import type { PromptCall } from '../module/prompt-call.js';
import { Answer } from './answer.js';
import { type Conversation, isEcho } from './conversation.js';
import { MessageBreaks } from './message-breaks.js';

/** Calls the method of an `@OnTurn` or a `@Command`. */
export type TurnMethod = (attempt: Attempt, next: NextTurn) => unknown;

/**
 * One run of an `@OnTurn` or a `@Command` method. It makes one turn of any number of answers, as a proxy of its own
 * would: what comes from within passes through it, and then through the turns around it.
 */
export class WrappedTurn {
  readonly attempt: Attempt;
  /** The turn whose `next` led here. */
  readonly outer: WrappedTurn | undefined;
  readonly #ended = deferred();
  /** In v1 the turn's end, and in v2 its acceptance. */
  readonly #reply = deferred<unknown>();
  readonly #isV2: boolean;
  readonly #breaks = new MessageBreaks();
  #answer: Answer | undefined;
  #answering: Promise<unknown> | undefined;
  /** How the latest answer ended, unless it failed. */
  #ending: JsonObject | undefined;
  /** Whether the agent has taken a prompt. */
  #hasPrompted = false;
  /** What the editor knows the prompt in flight as: `null` for nothing, and `undefined` for what the agent says. */
  #alias: string | null | undefined;
  #acceptedAs: string | undefined;
  /** The last v2 state that went on. */
  #shownState: unknown;
  #isRetry = false;
  #isOver = false;

  constructor(
    private readonly call: PromptCall,
    private readonly conversation: Conversation,
    private readonly link: TurnLink,
    private readonly params: JsonObject,
    attempt: Attempt,
  ) {
    this.attempt = new Attempt(call, attempt);
    this.outer = call.turnAround(attempt);
    this.#isV2 = call.endpoint.protocol === 'acp2';
  }

  /** Resolves to the prompt's result. In v2 the turn goes on after that. */
  async run(method: TurnMethod): Promise<unknown> {
    const { call, conversation } = this;
    // A v2 handler has its `next` back before the turn is over, and may call it again.
    while (call.turn && call.turn !== this.outer) await call.turn.#ended.promise;
    call.checkMayGoOn(this.attempt);
    call.turn = conversation.turn = this;
    const release = call.holdTurn();
    const close = () => {
      this.#answer?.abandon();
      return this.#ended.promise;
    };
    const dependant = { close };
    call.session?.dependants.add(dependant);
    void this.#play(method)
      .then(
        (ending) => this.#end(ending),
        (error: unknown) => this.#end(undefined, error),
      )
      .then(() => call.session?.dependants.delete(dependant))
      .then(release);
    return this.#reply.promise;
  }

  /** An update that a handler of this prompt sends, as the editor should get it, if at all. */
  fromHandler(update: JsonObject, attempt: Attempt): JsonObject | undefined {
    if (attempt !== this.attempt && this.#answer) return this.fromWithin(update);
    this.begin();
    return this.#outward(update);
  }

  /** An update of the agent's, or of a later handler's, as the editor should get it, if at all. */
  fromWithin(update: JsonObject): JsonObject | undefined {
    this.#answer?.take(update);
    if (this.#answer && this.#alias !== undefined && isEcho(update)) return undefined;
    if (update.sessionUpdate !== 'state_update') return this.#outward(update);
    // An answer's end is not the turn's, and a later answer's start is no news.
    if (update.state === 'idle') return this.#shownState === 'requires_action' ? this.#outward(RUNNING) : undefined;
    return update.state === 'running' && this.#shownState === 'running' ? undefined : this.#outward(update);
  }

  /** In v2 a turn may speak or ask only once it is running, so this accepts the prompt if the agent has not. */
  begin(): void {
    if (!this.#isV2) return;
    if (this.#acceptedAs === undefined && !this.#answer) {
      const messageId = randomUUID();
      this.#accept({ messageId });
      this.#send({ sessionUpdate: 'user_message', messageId, content: this.params.prompt });
    }
    if (this.#shownState === undefined) this.#send(RUNNING);
  }

  /** Runs the method, and waits for what it has left open. Gives the turn's ending. */
  async #play(method: TurnMethod): Promise<JsonObject> {
    const { attempt, link, call } = this;
    const { signal } = attempt;
    const step = nextOf((params, inner) => this.#prompt(params as JsonObject, inner), undefined, attempt, link.place);
    const next: NextTurn = (prompt) => mayGoUnawaited((async () => (await step(this.#paramsFor(prompt))) as TurnEnd)());
    const working = mayGoUnawaited((async () => await method(attempt, next))());
    call.leaveQueue();
    await Promise.race([working.catch(() => undefined), signal.aborted || once(signal, 'abort')]);
    this.#isOver = true;
    const unawaited = this.#answering;
    await unawaited?.catch(() => undefined);
    if (signal.aborted) await within(FLUSH_MS, working);
    while (call.turn && call.turn !== this) await call.turn.#ended.promise;
    if (signal.aborted) return { ...this.#ending, stopReason: 'cancelled' };

    const returned = await working;
    if (returned == null) await unawaited;
    const stopReason = returned == null ? (this.#ending?.stopReason ?? 'end_turn') : valueAt(returned, 'stopReason');
    if (typeof stopReason === 'string') return { ...this.#ending, stopReason };
    throw new Error(`${link.target.where} returned no stopReason. Return { stopReason } or nothing; ctx.say speaks.`);
  }

  #paramsFor(prompt: PromptInput | undefined): JsonObject {
    const { where } = this.link.target;
    this.call.checkMayGoOn(this.attempt);
    if (this.#isOver) throw new Error(`${where} called next() after its turn had ended`);
    const { idempotencyKey: _key, ...withoutKey } = this.params;
    const params = this.#hasPrompted ? withoutKey : this.params;
    if (prompt === undefined) return params;
    const blocks = blocksOf(prompt);
    if (blocks.length > 0 && blocks.every((block) => typeof valueAt(block, 'type') === 'string'))
      return { ...params, prompt: blocks };
    throw new TypeError(`${where} gave next() no prompt. Give it text, or one or more content blocks.`);
  }

  #prompt(params: JsonObject, attempt: Attempt): Promise<TurnEnd> {
    return (this.#answering = this.#getAnswer(params, attempt).finally(() => (this.#answering = undefined)));
  }

  async #getAnswer(params: JsonObject, attempt: Attempt): Promise<TurnEnd> {
    const { call, conversation } = this;
    if (conversation.isAgentBusy) await conversation.whenAgentIdle(attempt.signal);
    const alias = (this.#alias = this.#hasPrompted ? null : this.#acceptedAs);
    const answer = new Answer(call, conversation, params, attempt, this.link.rest, (reply) => {
      this.#hasPrompted = true;
      const messageId = valueAt(reply, 'messageId');
      if (alias === undefined) this.#accept(reply);
      else if (messageId !== undefined && messageId !== alias) conversation.aliases.set(messageId, alias);
    });
    this.#ending = undefined;
    this.#switchTo(answer);
    try {
      const { ending, text } = await answer.get();
      this.#hasPrompted = true;
      this.#ending = ending;
      this.#isRetry = answer.isRetry && alias === undefined;
      // What the method would do after the answer, it has done before.
      if (this.#isRetry) this.attempt.abort(cancelled());
      return { stopReason: attempt.abortReason ? 'cancelled' : ending.stopReason, text };
    } finally {
      this.#switchTo(undefined);
    }
  }

  /** What is said before, between and after the answers is a message of its own. */
  #switchTo(answer: Answer | undefined): void {
    this.#answer = answer;
    this.call.messageId = undefined;
    if (!this.#isV2) this.#breaks.endMessage();
  }

  #accept(reply: unknown): void {
    this.#acceptedAs = String(valueAt(reply, 'messageId'));
    this.#reply.resolve(reply);
  }

  async #end(ending: JsonObject | undefined, error?: unknown): Promise<void> {
    const { call, conversation } = this;
    const isStopped = this.attempt.abortReason !== undefined && !call.session?.ending?.isOwn;
    const isRefused = !ending || (this.#isV2 && isStopped);
    const isInserted = this.#isV2 && !this.#isRetry && (this.#acceptedAs !== undefined || !isRefused);
    if (isInserted) this.begin();
    // The reply goes first, as it does from most agents.
    if (isInserted && !call.exchange?.settled) await nextTask();
    call.turn = conversation.turn = this.outer;

    const idle = { sessionUpdate: 'state_update', state: 'idle' };
    const failure = () => ({
      stopReason: 'error',
      error: disclose(error, 'The turn', call.endpoint.app.settings).toJSON(),
    });
    if (isInserted) this.#send({ ...idle, ...(ending ?? failure()) });
    else if (this.#shownState !== undefined) this.#send(idle);
    if (this.#shownState !== undefined && !this.outer && conversation.isAgentBusy) this.#send(RUNNING);
    if (isRefused) this.#reply.reject(ending ? cancelled() : error);
    else this.#reply.resolve(ending);
    this.#ended.resolve();
  }

  #outward(update: JsonObject): JsonObject | undefined {
    if (update.sessionUpdate === 'state_update') this.#shownState = update.state;
    const passed = this.#isV2 ? update : this.#breaks.pass(update);
    return this.outer ? this.outer.fromWithin(passed) : passed;
  }

  #send(own: JsonObject): void {
    const { endpoint, sessionId } = this.call;
    const update = this.#outward(own);
    if (update) endpoint.neighbours.client.notify('session/update', { sessionId, update });
  }
}
