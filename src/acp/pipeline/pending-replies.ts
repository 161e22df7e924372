import { andThen, type Deferred, deferred } from '../../util/awaitable.js';
import type { RpcError } from '../../api/errors.js';
import type { Logger } from '../../api/log.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { type Exchange, type Port, through } from '../../rpc/port.js';
import { isBusyState, isGone, sessionIdOf, SET_UPS, TEAR_DOWNS } from '../messages.js';
import type { Loss } from './loss.js';

interface OpenRequest {
  readonly method: string;
  readonly sessionId: string;
  /** Set on a set-up that has lost part of what it sent, such as its replay. */
  loss?: RpcError;
}

/** Stands for the session of a loss that belongs to none, and so is reported by the next turn of any. */
const ANY_SESSION = '';

/**
 * Tracks what a component has yet to send to its client: replies, and the ends of v2 turns. If the component fails,
 * this sends them instead, after all that the component had already sent. If it loses a notification, this turns the
 * success that would hide that into an error.
 */
export class PendingReplies {
  /** Where the component sends to its client. */
  readonly toClient: Port;
  /** Counts the notifications and replies that have gone to the client. */
  passed = 0;
  readonly #open = new Map<Exchange, OpenRequest>();
  /** The sessions that have a turn, and whether it has been reported as busy. */
  readonly #turns = new Map<string, boolean>();
  /** The sessions that the client has set up. */
  readonly #sessions = new Set<string>();
  /** By session, a loss that the end of its turn, or of its next one, must report. */
  readonly #losses = new Map<string, RpcError>();
  #settled: Deferred<void> | undefined;
  #reason: RpcError | undefined;

  constructor(
    private readonly client: Port,
    private readonly logger: Logger,
  ) {
    this.toClient = {
      request: (method, params, exchange) =>
        this.#reason ? exchange.reject(this.#reason) : client.request(method, params, exchange),
      notify: (method, params) => {
        this.passed++;
        const update =
          method === 'session/update' ? (params as { update?: JsonObject } | undefined)?.update : undefined;
        if (update?.sessionUpdate === 'state_update') this.#passState(params, update);
        else client.notify(method, params);
      },
      pressure: () => client.pressure(),
    };
  }

  /** Wraps the port that the client sends to, so that each request is tracked until it is answered. */
  before(component: Port): Port {
    return through(component, {
      request: (method, params, exchange) => {
        if (this.#reason) return exchange.reject(this.#reason);
        const request = { method, sessionId: sessionIdOf(params) ?? '' };
        if (method === 'session/prompt' && !this.#turns.has(request.sessionId))
          this.#turns.set(request.sessionId, false);
        const forwarded = exchange.derive((error, result) => {
          this.passed++;
          this.#open.delete(forwarded);
          const loss = this.#sawReply(request, error, result);
          exchange.settle(loss ?? error, loss ? undefined : result);
          this.#checkSettled();
        });
        this.#open.set(forwarded, request);
        component.request(method, params, forwarded);
      },
    });
  }

  /** Whether a request with this method is open. */
  owes(method: string): boolean {
    return [...this.#open.values()].some((request) => request.method === method);
  }

  /** Resolves when no request or turn is open. */
  settled(): Promise<void> {
    const { promise } = (this.#settled ??= deferred());
    this.#checkSettled();
    return promise;
  }

  /** Fails every open request and turn, cancels their work, and refuses all later requests. */
  failAll(reason: RpcError): void {
    this.#reason ??= reason;
    for (const forwarded of [...this.#open.keys()]) forwarded.abandon(reason);
    for (const [sessionId, isBusy] of [...this.#turns]) this.#failTurn(sessionId, reason, isBusy);
  }

  /** Makes the set-up or the turn that a lost notification belonged to end in its error. */
  lose({ sessionId, state, error }: Loss): void {
    const setUps = [...this.#open.values()].filter(({ method }) => SET_UPS.has(method));
    const loads = setUps.filter((setUp) => setUp.sessionId === sessionId && SET_UPS.get(setUp.method)?.namesSession);
    // A session that the client has not named may be any set-up's, or the child of any turn.
    const isKnown =
      sessionId !== undefined && (this.#sessions.has(sessionId) || this.#turns.has(sessionId) || loads.length > 0);
    const hitSetUps = isKnown ? loads : setUps;
    const hitTurns = isKnown ? [sessionId].filter((id) => this.#turns.has(id)) : [...this.#turns.keys()];
    if (hitSetUps.length + hitTurns.length === 0) hitTurns.push(isKnown ? sessionId : ANY_SESSION);

    if (hitSetUps.some(({ loss }) => !loss) || hitTurns.some((id) => !this.#losses.has(id)))
      this.logger.error({}, error.message);
    for (const setUp of hitSetUps) setUp.loss ??= error;
    for (const id of hitTurns) if (!this.#losses.has(id)) this.#losses.set(id, error);

    if (sessionId === undefined) return;
    if (isBusyState(state)) this.#turns.set(sessionId, true);
    // The client would wait for ever for the end of this turn, so it is sent again once there is room.
    else if (state === 'idle' && loads.length === 0 && !this.#reason)
      void andThen(this.client.pressure(), () => this.#failTurn(sessionId, this.#takeLoss(sessionId) ?? error, false));
  }

  /** Gives the loss that must take the place of this reply, if there is one. */
  #sawReply(request: OpenRequest, error: RpcError | undefined, result: unknown): RpcError | undefined {
    const { method, sessionId, loss } = request;
    if (SET_UPS.has(method) && !error) {
      if (!loss) this.#sessions.add(sessionIdOf(result) ?? sessionId);
      return loss;
    }
    if (TEAR_DOWNS.has(method) && isGone(error))
      for (const table of [this.#turns, this.#sessions, this.#losses]) table.delete(sessionId);
    // A v1 turn ends with the prompt's reply. A v2 reply has a `messageId`, and its turn goes on.
    if (method !== 'session/prompt' || this.#turns.get(sessionId) || valueAt(result, 'messageId') !== undefined)
      return undefined;
    this.#turns.delete(sessionId);
    const lost = this.#takeLoss(sessionId);
    return error || valueAt(result, 'stopReason') === 'cancelled' ? undefined : lost;
  }

  #passState(params: unknown, { state, stopReason }: JsonObject): void {
    // Every turn has had its end, and a second would contradict it.
    if (this.#reason) return;
    const sessionId = sessionIdOf(params);
    if (sessionId !== undefined && isBusyState(state)) this.#turns.set(sessionId, true);
    else if (
      sessionId !== undefined &&
      state === 'idle' &&
      (this.#turns.get(sessionId) || stopReason === 'cancelled')
    ) {
      const loss = this.#takeLoss(sessionId);
      if (loss && stopReason !== 'cancelled' && stopReason !== 'error') return this.#failTurn(sessionId, loss, false);
      this.#endTurn(sessionId);
    }
    this.client.notify('session/update', params);
  }

  #failTurn(sessionId: string, reason: RpcError, wasSeenBusy: boolean): void {
    const report = (state: JsonObject) =>
      this.client.notify('session/update', { sessionId, update: { sessionUpdate: 'state_update', ...state } });
    // A client takes `idle` as the end of a turn only if it has seen the turn running.
    if (!wasSeenBusy) report({ state: 'running' });
    this.#endTurn(sessionId);
    report({ state: 'idle', stopReason: 'error', error: reason.toJSON() });
  }

  #endTurn(sessionId: string): void {
    this.#turns.delete(sessionId);
    this.#checkSettled();
  }

  #takeLoss(sessionId: string): RpcError | undefined {
    const key = this.#losses.has(sessionId) ? sessionId : ANY_SESSION;
    const loss = this.#losses.get(key);
    this.#losses.delete(key);
    return loss;
  }

  #checkSettled(): void {
    if (this.#open.size === 0 && this.#turns.size === 0) this.#settled?.resolve();
  }
}
