import type { TurnWork } from '../../api/context.js';
import { ErrorCode, type RpcError } from '../../api/errors.js';
import { cancelled } from '../../common/errors.js';
import type { Attempt } from '../../router/attempt.js';
import type { Exchange } from '../../rpc/port.js';
import { type Awaitable, deferred } from '../../util/awaitable.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { acceptPrompt, FLUSH_MS } from '../agent/turn-runner.js';
import { unknownSession } from '../messages.js';
import { wrapTurn } from '../turns/prompts.js';
import type { WrappedTurn } from '../turns/wrapped-turn.js';
import { AcpCall } from './call.js';
import type { ModuleEndpoint } from './endpoint.js';
import type { AcpSession } from './session.js';

/** A client's prompt on its way through a module. Its turn may go on after its reply, and ends at Stop. */
export class PromptCall extends AcpCall {
  /** The innermost `@OnTurn` or `@Command` method that is running. */
  turn: WrappedTurn | undefined;
  /** Whether such a method will run for it. */
  isWrapped = false;
  /** False while it waits for its turn. */
  isUnderWay = false;
  /** How many turns of the module's own making it has. */
  #turns = 0;
  #flushTimer: NodeJS.Timeout | undefined;
  /** Resolves to whether it was answered without an error. */
  readonly #replied = deferred<boolean>();

  constructor(endpoint: ModuleEndpoint, params: unknown, session: AcpSession | undefined, exchange: Exchange) {
    super(endpoint, 'client', 'session/prompt', params, session, exchange);
    if (session) session.turnSpan = this.span;
    if (!session?.parent) this.wrapTurn = (link, given, attempt) => wrapTurn(this, link, given, attempt);
  }

  get isInTurn(): boolean {
    return this.#turns > 0 && this.endpoint.protocol === 'acp2';
  }

  get isSilenced(): boolean {
    return this.abortReason !== undefined && this.exchange?.settled === true && !this.isInTurn;
  }

  get hasTurnEnded(): boolean {
    return (this.isWrapped || this.endpoint.protocol === 'acp') && !this.session?.calls.has(this);
  }

  beginTurn(): Awaitable<void> {
    const begun = this.session?.beginTurn(this.sessionId);
    this.isUnderWay = true;
    return begun;
  }

  turnAround(attempt: Attempt): WrappedTurn | undefined {
    let { turn } = this;
    while (turn && !attempt.lineage.includes(turn.attempt)) turn = turn.outer;
    return turn;
  }

  /** Keeps it and its services for a turn that may outlast its reply. Gives the function that lets go. */
  holdTurn(): () => Promise<void> {
    this.services.hold();
    this.#turns++;
    return async () => {
      if (--this.#turns === 0 && this.exchange?.settled) this.session?.forget(this);
      await this.services.release();
    };
  }

  accept(work: TurnWork, attempt: Attempt): { messageId: string } {
    if (!this.session) throw unknownSession(this.sessionId);
    // Within a wrapped turn the prompt is the one that `next` sent, and the reply goes no further than that turn.
    const isWithin = this.turnAround(attempt) !== undefined && attempt.input !== undefined;
    const prompt = isWithin
      ? { attempt, params: attempt.input as JsonObject, replied: new Promise<boolean>((go) => setImmediate(go, true)) }
      : { attempt: this.attempt, params: this.params as JsonObject, replied: this.#replied.promise };
    return { messageId: acceptPrompt(this, this.session, prompt, work) };
  }

  override finish(params: unknown, attempt: Attempt): Awaitable<unknown> {
    if (!this.turn) return super.finish(params, attempt);
    // The agent has had its `session/cancel`, and would work on this prompt to the end.
    this.checkMayGoOn(attempt);
    return this.forward(params);
  }

  /** Takes the end of its turn. */
  cancelTurn(): void {
    const { endpoint, session } = this;
    this.isTurnCancelled = true;
    this.abort(cancelled());
    // A wrapped turn ends itself. A forwarded prompt is answered by the agent, which gets the `session/cancel` too.
    if (this.turn) return;
    if (endpoint.position !== 'agent') return this.forwarded ? undefined : this.end();
    if (this.#flushTimer || this.exchange?.settled) return;
    this.#flushTimer = setTimeout(() => this.end(), FLUSH_MS);
    if (session) session.turns = Promise.all([session.turns, this.#replied.promise]);
  }

  protected override cancel(): void {
    if (!this.turn) return super.cancel();
    this.abort(cancelled());
    this.forwarded?.cancel();
  }

  protected override settle(exchange: Exchange, error: RpcError | undefined, result: unknown): void {
    const { endpoint, session, sessionId } = this;
    clearTimeout(this.#flushTimer);
    const isV2 = endpoint.protocol === 'acp2';
    // A handler has answered without waiting for the turn within it, whose work would seem to be the next turn's.
    if (this.turn && (error ?? !isV2) && !this.abortReason) {
      this.abort(cancelled());
      endpoint.neighbours.agent.notify('session/cancel', { sessionId });
    }
    const hasEndedHere = this.hasEndedHere(error);
    const endsAs = session?.ending?.prompt === this ? session.ending.stopReason : undefined;
    const stopReason = !error || hasEndedHere || error.code === ErrorCode.cancelled ? endsAs : undefined;
    // In v2 only a turn has a stop reason, so a prompt that `ctx.endTurn` came before is accepted for an empty one.
    const needsTurn = isV2 && error && stopReason && session?.ending?.isOwn && !this.isInTurn && !session.isBusy;
    if (session && endsAs && (!isV2 || (error && !stopReason))) session.ending = undefined;

    if (needsTurn) {
      const params = { prompt: valueAt(this.params, 'prompt') };
      const prompt = { attempt: this.attempt, params, replied: this.#replied.promise };
      exchange.resolve({ messageId: acceptPrompt(this, session, prompt, () => undefined) });
    } else if (!isV2 && (stopReason ?? hasEndedHere))
      exchange.resolve({ ...(result as object), stopReason: stopReason ?? 'cancelled' });
    else exchange.settle(error, result);
    this.#replied.resolve(!error || Boolean(needsTurn));
    if (this.#turns === 0) session?.forget(this);
  }
}
