import { ErrorCode, RpcError } from '../api/errors.js';
import type { Limits } from '../api/limits.js';
import type { Logger } from '../api/log.js';
import { cancelled, messageOf } from '../common/errors.js';
import { overLimit } from '../common/limits.js';
import { type Awaitable, type Deferred, deferred, isPending } from '../util/awaitable.js';
import { isObject, type JsonObject } from '../util/json.js';
import { type Dialect, isRequestId } from './dialect.js';
import { batchOutlet, type Outlet } from './outlet.js';
import { deadEnd, Exchange, type Origin, type Port, type RequestId } from './port.js';
import type { Tap } from './tap.js';
import { faultOf, readError, unserialisable, writeCall, writeError, writeResult } from './wire.js';

/** Limits that many peers share. */
export interface Admission {
  /** Gives an error if this message would cost too much to parse. */
  screen?(json: string, origin: Origin | undefined): RpcError | undefined;
  /** Throws or rejects with an `RpcError` for a request that must not start. Requests that wait here keep their order. */
  check(method: string, params: unknown, origin: Origin | undefined): Awaitable<void>;
  /** Counts a request that stays open. Gives the function to call when it ends. */
  hold(method: string, params: unknown, origin: Origin | undefined): () => void;
}

/** A peer's limits and its logger. */
export interface PeerSettings {
  readonly limits: Limits;
  readonly logger: Logger;
  readonly admission?: Admission;
  /** Makes each peer's tap. */
  readonly tap?: () => Tap;
}

interface Incoming {
  readonly exchange: Exchange;
  readonly outlet: Outlet;
}

const invalid = (reason: string) => new RpcError(ErrorCode.invalidRequest, `Invalid request: ${reason}`);

const isReply = (message: JsonObject) => message.method === undefined && ('result' in message || 'error' in message);

/** One end of a JSON-RPC connection, for either protocol: ids, replies, cancellation and limits. */
export class Peer implements Port {
  /** Takes what the other end sends. */
  handler: Port = deadEnd();
  /** A prefix for the ids of our requests, which keeps them unique when several replicas serve one client. */
  idPrefix: string | undefined;
  /** Hears of a notification that could not be sent or read. Returns whether it has reported that. */
  onLoss: ((way: 'sent' | 'received', method: string, params: unknown, cause: RpcError) => boolean) | undefined;
  /** Hears of each request that we send. */
  onRequest: (() => void) | undefined;
  tap: Tap | undefined;
  /** Requests may share an id if each has an outlet of its own, which tells their replies apart. */
  #incoming: Map<RequestId, Incoming[]> | undefined;
  #openRequests = 0;
  #outgoing: Map<RequestId, Exchange> | undefined;
  #lastId = 0;
  #idle: Deferred<void> | undefined;
  #ended: RpcError | undefined;

  constructor(
    /** Carries the messages that are not tied to an incoming request. */
    private readonly outlet: Outlet,
    public dialect: Dialect,
    private readonly settings: PeerSettings,
  ) {
    this.tap = settings.tap?.();
  }

  /** Takes one parsed message, or a batch. */
  receive(message: unknown, outlet = this.outlet): void {
    if (!Array.isArray(message)) return this.#receiveOne(message, outlet);
    if (message.length === 0) return this.refuse(invalid('the batch is empty'), outlet);
    if (!this.dialect.allowsBatch()) return this.refuse(invalid('this protocol version has no batches'), outlet);
    const { requestsInFlight } = this.settings.limits;
    if (message.length > requestsInFlight) {
      return this.refuse(overLimit('requestsInFlight', requestsInFlight, 'The batch is too long'), outlet);
    }
    const gathering = batchOutlet(outlet, message.length);
    for (const item of message) this.#receiveOne(item, gathering);
  }

  /** Whether a message answers or cancels a request that is not open here. */
  refersToUnknownRequest(message: unknown): boolean {
    if (!isObject(message)) return false;
    if (isReply(message)) return isRequestId(message.id) && !this.#outgoing?.has(message.id);
    const cancels = this.#cancelledBy(message);
    return cancels != null && !this.#incoming?.has(cancels);
  }

  /**
   * Takes a reply or a cancellation that the client sent to another replica, in case the request is open here. That
   * replica has already shown it to the handlers, so they do not see it again.
   */
  receiveForwarded(message: unknown): void {
    if (!isObject(message)) return;
    const cancels = this.#cancelledBy(message);
    if (isReply(message) && this.#outgoing?.has(message.id as RequestId)) this.tap?.received(message);
    if (isReply(message)) this.#receiveReply(message);
    else if (cancels != null) this.#cancel(cancels);
  }

  /** Answers a message with an error. */
  refuse(error: RpcError, outlet = this.outlet, id: RequestId | null = null): void {
    this.#reply(outlet, id, writeError(id, error), error);
  }

  request(method: string, params: unknown, exchange: Exchange, outlet = this.outlet): void {
    if (this.#ended) return exchange.reject(this.#ended);
    if (exchange.cancelled) return exchange.reject(cancelled());
    const id = this.idPrefix === undefined ? ++this.#lastId : `${this.idPrefix}${++this.#lastId}`;
    const outgoing = (this.#outgoing ??= new Map());
    outgoing.set(id, exchange);
    exchange.whenCancelled(() => {
      this.notify(...this.dialect.writeCancel(id, method), undefined, outlet);
      if (!this.dialect.answersCancelled && outgoing.delete(id)) exchange.reject(cancelled());
    });
    this.onRequest?.();
    const failure = this.#send(id, method, params, outlet);
    if (failure && outgoing.delete(id)) exchange.reject(failure);
  }

  notify(method: string, params: unknown, _origin?: unknown, outlet = this.outlet): void {
    const failure = this.#send(undefined, method, params, outlet);
    if (failure && this.onLoss?.('sent', method, params, failure)) return;
    if (failure) this.settings.logger.error({}, `${method} was not sent: ${failure.message}`);
  }

  pressure(): Promise<void> | undefined {
    return this.outlet.pressure();
  }

  /** How many of the other end's requests are open. */
  get openRequests(): number {
    return this.#openRequests;
  }

  /** Resolves when each of the other end's requests has been answered. */
  idle(): Promise<void> {
    return this.openRequests === 0 ? Promise.resolve() : (this.#idle ??= deferred()).promise;
  }

  /** No more replies will come: fails our open requests, and any later ones. */
  end(reason: RpcError): void {
    this.#ended ??= reason;
    const open = [...(this.#outgoing?.values() ?? [])];
    this.#outgoing = undefined;
    for (const exchange of open) exchange.reject(reason);
  }

  /** The id that one of our open requests had on the connection that it was forwarded from. */
  forwardedId(id: unknown): RequestId | undefined {
    return this.#outgoing?.get(id as RequestId)?.id;
  }

  /** Whether any request of ours is open. */
  get awaitsReplies(): boolean {
    return (this.#outgoing?.size ?? 0) > 0;
  }

  /** Fails our open requests, and tells the other end that they are cancelled. */
  withdraw(reason: RpcError): void {
    for (const exchange of [...(this.#outgoing?.values() ?? [])]) exchange.abandon(reason);
  }

  /** Gives up on the other end's open requests: answers each with `reason`, and cancels its work. */
  abandon(reason: RpcError): void {
    for (const { exchange } of [...(this.#incoming?.values() ?? [])].flat()) exchange.abandon(reason);
  }

  #reply(outlet: Outlet, id: RequestId | null, json: string, error?: RpcError): void {
    const refusal = outlet.refusalOfReply?.(json.length, error !== undefined);
    const text = refusal ? writeError(id, refusal) : json;
    this.tap?.sent(text);
    outlet.reply(text, refusal ?? error);
  }

  #send(id: RequestId | undefined, method: string, params: unknown, outlet: Outlet): RpcError | undefined {
    try {
      const json = writeCall(id, method, params);
      outlet.send(json, id !== undefined || this.onLoss !== undefined);
      this.tap?.sent(json);
      return undefined;
    } catch (error) {
      return error instanceof RpcError ? error : unserialisable(`The params of ${method}`, error);
    }
  }

  #receiveOne(message: unknown, outlet: Outlet): void {
    this.tap?.received(message);
    if (!isObject(message)) return this.refuse(invalid('a message must be an object'), outlet);
    if (isReply(message)) {
      this.#receiveReply(message);
      return outlet.reply();
    }
    const fault = faultOf(message);
    if (fault) return this.refuse(invalid(fault), outlet, isRequestId(message.id) ? message.id : null);
    const { id, method, params } = message as { id?: RequestId; method: string; params?: unknown };
    if (id !== undefined) return this.#receiveRequest(id, method, params, outlet);

    const cancels = this.dialect.readCancel(method, params);
    if (cancels != null) this.#cancel(cancels);
    if (cancels === undefined || !this.dialect.answersCancelled) this.handler.notify(method, params, outlet.origin);
    outlet.reply();
  }

  #receiveReply({ id, result, error }: JsonObject): void {
    const exchange = this.#outgoing?.get(id as RequestId);
    if (exchange) {
      this.#outgoing?.delete(id as RequestId);
      exchange.settle(error == null ? undefined : readError(error), result);
    } else if (error != null && id == null) {
      this.settings.logger.warn({}, `The other end refused a message: ${messageOf(error)}`);
    }
  }

  #receiveRequest(id: RequestId, method: string, params: unknown, outlet: Outlet): void {
    const { limits, logger, admission } = this.settings;
    if (this.#incoming?.get(id)?.some((open) => open.outlet === outlet))
      return this.refuse(invalid(`id ${JSON.stringify(id)} is still in use`), outlet, id);
    if (this.openRequests >= limits.requestsInFlight) {
      return this.refuse(overLimit('requestsInFlight', limits.requestsInFlight, 'Too many open requests'), outlet, id);
    }
    let admitted: Awaitable<void> | undefined;
    try {
      admitted = admission?.check(method, params, outlet.origin);
    } catch (error) {
      return this.refuse(error as RpcError, outlet, id);
    }

    const exchange = new Exchange((error, result) => {
      if (exchange.cancelled && !this.dialect.answersCancelled) {
        this.tap?.cancelled(id);
        outlet.reply();
      } else if (error) this.refuse(error, outlet, id);
      else {
        try {
          this.#reply(outlet, id, writeResult(id, result));
        } catch (cause) {
          const failure = cause instanceof RpcError ? cause : unserialisable(`The result of ${method}`, cause);
          logger.error({}, failure.message);
          this.refuse(failure, outlet, id);
        }
      }
      this.#forget(id, exchange);
    });
    exchange.id = id;
    exchange.origin = outlet.origin;
    exchange.back = outlet === this.outlet ? this : new RelatedPort(this, outlet);
    if (isPending(admitted)) this.#requestLater(admitted, method, params, exchange);
    else this.handler.request(method, params, exchange);
    // A request that was answered at once needs no bookkeeping.
    if (exchange.settled) return;
    const sameId = (this.#incoming ??= new Map<RequestId, Incoming[]>()).get(id);
    if (sameId) sameId.push({ exchange, outlet });
    else this.#incoming.set(id, [{ exchange, outlet }]);
    this.#openRequests++;
    if (admission) exchange.whenSettled(admission.hold(method, params, outlet.origin));
    outlet.watch?.(exchange);
  }

  #forget(id: RequestId, exchange: Exchange): void {
    const sameId = this.#incoming?.get(id);
    const at = sameId?.findIndex((open) => open.exchange === exchange) ?? -1;
    if (!sameId || at < 0) return;
    if (sameId.length > 1) sameId.splice(at, 1);
    else this.#incoming?.delete(id);
    if (--this.#openRequests > 0) return;
    this.#idle?.resolve();
    this.#idle = this.#incoming = undefined;
  }

  #requestLater(admitted: PromiseLike<unknown>, method: string, params: unknown, exchange: Exchange): void {
    admitted.then(
      () => {
        if (exchange.cancelled) exchange.reject(cancelled());
        else if (!exchange.settled) this.handler.request(method, params, exchange);
      },
      (refusal: unknown) => exchange.reject(refusal),
    );
  }

  #cancelledBy({ id, method, params }: JsonObject): RequestId | null | undefined {
    return id === undefined && typeof method === 'string' ? this.dialect.readCancel(method, params) : undefined;
  }

  #cancel(id: RequestId): void {
    const sameId = this.#incoming?.get(id) ?? [];
    if (sameId.length === 1) sameId[0]?.exchange.cancel();
    // The sender may still wait for all but one of them, so each is answered.
    else for (const { exchange } of [...sameId]) exchange.abandon(cancelled());
  }
}

/** Sends a peer's messages on the HTTP response of the request that they belong to. */
class RelatedPort implements Port {
  constructor(
    private readonly peer: Peer,
    private readonly outlet: Outlet,
  ) {}

  request(method: string, params: unknown, exchange: Exchange): void {
    this.peer.request(method, params, exchange, this.outlet);
  }

  notify(method: string, params: unknown): void {
    this.peer.notify(method, params, undefined, this.outlet);
  }

  pressure(): Promise<void> | undefined {
    return this.outlet.pressure();
  }

  closeStream(): void {
    this.outlet.closeStream?.();
  }
}
