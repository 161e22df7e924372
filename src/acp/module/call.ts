import type { AcpContext, TurnWork } from '../../api/context.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import type { ItemInfo } from '../../api/item-info.js';
import type { Side } from '../../api/methods.js';
import { cancelled, messageOf } from '../../common/errors.js';
import { disclose } from '../../common/settings.js';
import type { Asker } from '../../container/recipe.js';
import type { Attempt, Step } from '../../router/attempt.js';
import { Call } from '../../router/call.js';
import { Exchange } from '../../rpc/port.js';
import type { Span } from '../../rpc/telemetry.js';
import { andThen, type Awaitable, type Deferred, deferred, recovering } from '../../util/awaitable.js';
import type { JsonObject } from '../../util/json.js';
import { acceptPrompt, FLUSH_MS } from '../agent/turn-runner.js';
import { opposite, sessionIdOf, SET_UPS } from '../messages.js';
import { faultOfOutgoing } from '../vocabulary.js';
import { AcpHandlerContext, type ContextSource } from './context.js';
import type { ModuleEndpoint } from './endpoint.js';
import { acpOperation } from './operation.js';
import type { AcpSession } from './sessions.js';

/** The error for a session that a module has not seen set up. */
export const unknownSession = (id: string | undefined): RpcError =>
  new RpcError(ErrorCode.notFound, `Session not found: ${id ?? ''}`);

/** One ACP request or notification on its way through a module. */
export class AcpCall extends Call implements ContextSource {
  readonly sessionId: string | undefined;
  readonly span: Span | undefined;
  messageId: string | undefined;
  halfSaid: string | undefined;
  isInTurn = false;
  /** Lets the next message in its queue start. */
  #release: (() => void) | undefined;
  #forwarded: Exchange | undefined;
  /** The reply to what was forwarded. */
  #answered: { result: unknown } | undefined;
  #isTurnCancelled = false;
  #flushTimer: NodeJS.Timeout | undefined;
  #replied: Deferred<boolean> | undefined;

  constructor(
    readonly endpoint: ModuleEndpoint,
    readonly from: Side,
    method: string,
    readonly params: unknown,
    readonly session: AcpSession | undefined,
    /** A notification has none. */
    readonly exchange?: Exchange,
  ) {
    super(method, session?.scope ?? endpoint.app.scope, endpoint.neighbours.auth);
    // A fork names the session that it copies, not its own.
    this.sessionId = SET_UPS.get(method)?.namesSession === false ? undefined : sessionIdOf(params);
    if (!exchange) return;
    this.span = endpoint.app.telemetry?.begin(acpOperation(this), exchange);
    if (session && method === 'session/prompt') session.turnSpan = this.span;
    session?.calls.add(this);
    exchange.whenCancelled(() => this.#cancel());
  }

  get isSilenced(): boolean {
    return (
      this.abortReason !== undefined &&
      this.method === 'session/prompt' &&
      this.exchange?.settled === true &&
      !this.isInTurn
    );
  }

  context(attempt: Attempt, owner: Pick<Asker, 'name'>, item: ItemInfo | undefined): AcpContext {
    return new AcpHandlerContext(this, attempt, owner.name, item);
  }

  admitsSessionHandlers(): boolean {
    // A message for an unknown session is refused, since skipping these handlers would bypass the module's rules.
    if (!this.session && this.sessionId !== undefined) throw unknownSession(this.sessionId);
    return this.session !== undefined;
  }

  /** Runs its chain. It calls `release` to free its queue once it is forwarded, answered or dropped. */
  start(chain: Step, release: () => void): void {
    const { exchange, endpoint } = this;
    this.#release = release;
    if (exchange?.cancelled) this.#cancel();
    if (exchange?.settled) return this.leaveQueue();
    const ended = recovering(
      () => andThen(this.run(chain, this.params), (result) => this.#reply(undefined, this.#resultOf(result))),
      (err) => {
        if (exchange)
          this.#reply(
            this.abortReason && !(err instanceof RpcError)
              ? cancelled()
              : disclose(err, this.method, endpoint.app.settings),
          );
        else endpoint.app.settings.logger.error({ err }, `${this.method} was dropped: ${messageOf(err)}`);
      },
    );
    void andThen(ended, () => this.leaveQueue());
  }

  finish(params: unknown): Awaitable<unknown> {
    const { endpoint, method, exchange } = this;
    const onward = endpoint.neighbours[opposite(this.from)];
    // Handlers see absent params as an empty object, but they go on as they came.
    const sent = this.params == null && Object.keys(params ?? {}).length === 0 ? this.params : params;
    if (!exchange) {
      onward.notify(method, sent);
      return this.leaveQueue();
    }
    if (exchange.settled) throw cancelled();
    const release = this.#release;
    this.#release = undefined;
    return new Promise((resolve, reject) => {
      this.#forwarded = new Exchange((error, result) => {
        if (!error) this.#answered = { result };
        const refusal = error ?? endpoint.sawReply(this, result);
        endpoint.queueReply(this, result, (releaseReply) => {
          if (exchange.settled) releaseReply();
          else this.#release = releaseReply;
          if (refusal) reject(refusal);
          else resolve(result);
        });
      });
      this.#forwarded.id = exchange.id;
      onward.request(method, endpoint.prepare(this, sent), this.#forwarded);
      release?.();
    });
  }

  leaveQueue(): void {
    const release = this.#release;
    this.#release = undefined;
    release?.();
  }

  accept(work: TurnWork): { messageId: string } {
    if (!this.session) throw unknownSession(this.sessionId);
    this.#replied ??= deferred<boolean>();
    return { messageId: acceptPrompt(this, this.session, this.params as JsonObject, work, this.#replied.promise) };
  }

  /** Takes `session/cancel`, which ends a prompt and the permission requests of its turn, and nothing else. */
  cancelTurn(): void {
    const { method, endpoint, session } = this;
    if (method !== 'session/prompt' && method !== 'session/request_permission') return;
    this.#isTurnCancelled = true;
    this.abort(cancelled());
    // A forwarded request is answered by its receiver, which gets the `session/cancel` too.
    if (this.#forwarded && !endpoint.endsAt(this.from)) return;
    if (method !== 'session/prompt' || endpoint.position !== 'agent') return this.#end();
    if (this.#flushTimer || this.exchange?.settled) return;
    this.#flushTimer = setTimeout(() => this.#end(), FLUSH_MS);
    const { promise } = (this.#replied ??= deferred<boolean>());
    if (session) session.turns = Promise.all([session.turns, promise]);
  }

  /** What its handlers returned, as a result. Throws if they made one that the other side would refuse. */
  #resultOf(returned: unknown): unknown {
    const { endpoint, exchange, from, method } = this;
    const chain =
      exchange &&
      endpoint.position !== from &&
      endpoint.app.router.chains[endpoint.protocol][from].find('request', method);
    if (!chain) return returned;
    // ACP's results are objects, and editors have refused `null`.
    const result = returned ?? {};
    const faultOf = (value: unknown) => faultOfOutgoing(endpoint.protocol, method, 'result', value);
    const fault = this.#isTurnCancelled ? undefined : faultOf(result);
    // What a peer got wrong is not ours to judge, even once it is edited.
    if (fault === undefined || (this.#answered && faultOf(this.#answered.result))) return result;
    const where = chain.handlers.map(({ target }) => target.where).join(' or ');
    throw new Error(`${where} returned what cannot answer ${method}: ${fault}`);
  }

  #cancel(): void {
    this.abort(cancelled());
    if (this.#forwarded) this.#forwarded.cancel();
    else this.#end();
  }

  /** Answers a cancelled request without waiting for its handler. */
  #end(): void {
    this.#reply(cancelled());
    this.leaveQueue();
  }

  #reply(error: RpcError | undefined, result?: unknown): void {
    const { exchange, method, endpoint, session } = this;
    if (!exchange || exchange.settled) return;
    clearTimeout(this.#flushTimer);
    // Where a cancelled turn ends in this module, ACP wants a result that says so, and not an error.
    const isRetryRefused = error !== undefined && error === this.abortReason;
    const endedHere = this.#isTurnCancelled && (!this.#forwarded || isRetryRefused || endpoint.endsAt(this.from));
    if (endedHere && method === 'session/request_permission') exchange.resolve({ outcome: { outcome: 'cancelled' } });
    else if (endedHere && endpoint.protocol === 'acp')
      exchange.resolve({ ...(result as object), stopReason: 'cancelled' });
    else exchange.settle(error, result);
    this.#replied?.resolve(!error);
    if (!this.isInTurn) session?.forget(this);
    endpoint.replied(this, !error);
  }
}
