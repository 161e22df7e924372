import type { AcpContext } from '../../api/context.js';
import { RpcError } from '../../api/errors.js';
import type { ItemInfo } from '../../api/item-info.js';
import type { Side } from '../../api/methods.js';
import { cancelled, messageOf } from '../../common/errors.js';
import { disclose } from '../../common/settings.js';
import type { Asker } from '../../container/recipe.js';
import type { Attempt, Step } from '../../router/attempt.js';
import { Call } from '../../router/call.js';
import { Exchange } from '../../rpc/port.js';
import type { Span } from '../../rpc/telemetry.js';
import { andThen, type Awaitable, recovering } from '../../util/awaitable.js';
import { opposite, sessionIdOf, SET_UPS, unknownSession } from '../messages.js';
import { faultOfOutgoing } from '../vocabulary.js';
import { AcpHandlerContext, type ContextSource } from './context.js';
import type { ModuleEndpoint } from './endpoint.js';
import { acpOperation } from './operation.js';
import type { AcpSession } from './session.js';

/** One ACP request or notification on its way through a module. */
export class AcpCall extends Call implements ContextSource {
  readonly sessionId: string | undefined;
  readonly span: Span | undefined;
  messageId: string | undefined;
  halfSaid: string | undefined;
  keepsPlace = false;
  /** The latest request that forwards it. */
  protected forwarded: Exchange | undefined;
  /** Whether the end of its turn has cancelled it. Only prompts and dialogs end so. */
  protected isTurnCancelled = false;
  /** Lets the next message in its queue start. */
  #release: (() => void) | undefined;
  /** The reply to what was forwarded. */
  #answered: { result: unknown } | undefined;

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
    session?.calls.add(this);
    exchange.whenCancelled(() => this.cancel());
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
    if (exchange?.cancelled) this.cancel();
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

  finish(params: unknown, _attempt: Attempt): Awaitable<unknown> {
    const { endpoint, from, method, exchange, session } = this;
    // Handlers see absent params as an empty object, but they go on as they came.
    const sent = this.params == null && Object.keys(params ?? {}).length === 0 ? this.params : params;
    if (!exchange) {
      const passed =
        from === 'agent' ? endpoint.outlet.forward(this, sent) : endpoint.neighbours.agent.notify(method, sent);
      return andThen(passed, () => this.leaveQueue());
    }
    if (exchange.settled) throw cancelled();
    const isOption = from === 'client' && method === 'session/set_config_option';
    return (isOption ? session?.menu.set(this, sent) : undefined) ?? this.forward(sent);
  }

  leaveQueue(): void {
    const release = this.#release;
    this.#release = undefined;
    release?.();
  }

  /** Sends the request on. Its reply resolves this, once the earlier messages from the same side have passed. */
  protected forward(params: unknown): Promise<unknown> {
    const { endpoint, exchange } = this;
    const release = this.#release;
    this.#release = undefined;
    return new Promise((resolve, reject) => {
      this.forwarded = new Exchange((error, result) => {
        if (!error) this.#answered = { result };
        const refusal = error ?? endpoint.sawReply(this, result);
        endpoint.queueReply(this, result, (releaseReply) => {
          if (exchange?.settled) releaseReply();
          else this.#release = releaseReply;
          if (refusal) reject(refusal);
          else resolve(result);
        });
      });
      this.forwarded.id = exchange?.id;
      endpoint.neighbours[opposite(this.from)].request(this.method, endpoint.prepare(this, params), this.forwarded);
      release?.();
    });
  }

  /** Takes its sender's cancellation. */
  protected cancel(): void {
    this.abort(cancelled());
    if (this.forwarded) this.forwarded.cancel();
    else this.end();
  }

  /** Answers a cancelled request without waiting for its handler. */
  protected end(): void {
    this.#reply(cancelled());
    this.leaveQueue();
  }

  /** Whether a cancelled turn has ended it in this module. ACP then wants a result that says so, and not an error. */
  protected hasEndedHere(error: RpcError | undefined): boolean {
    const isRetryRefused = error !== undefined && error === this.abortReason;
    return this.isTurnCancelled && (!this.forwarded || isRetryRefused || this.endpoint.endsAt(this.from));
  }

  /** Gives the sender its answer, and leaves the session. */
  protected settle(exchange: Exchange, error: RpcError | undefined, result: unknown): void {
    exchange.settle(error, result);
    this.session?.forget(this);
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
    const fault = this.isTurnCancelled ? undefined : faultOf(result);
    // What a peer got wrong is not ours to judge, even once it is edited.
    if (fault === undefined || (this.#answered && faultOf(this.#answered.result))) return result;
    const where = chain.handlers.map(({ target }) => target.where).join(' or ');
    throw new Error(`${where} returned what cannot answer ${method}: ${fault}`);
  }

  #reply(error: RpcError | undefined, result?: unknown): void {
    const { exchange } = this;
    if (!exchange || exchange.settled) return;
    this.settle(exchange, error, result);
    this.endpoint.replied(this, !error);
  }
}
