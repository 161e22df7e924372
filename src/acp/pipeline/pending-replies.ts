import { type Deferred, deferred } from '../../util/awaitable.js';
import type { RpcError } from '../../api/errors.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { type Exchange, type Port, through } from '../../rpc/port.js';
import { isBusyState, isGone, sessionIdOf, TEAR_DOWNS } from '../messages.js';

/**
 * Tracks what a component has yet to send to its client: replies, and the ends of v2 turns. If the component fails,
 * this sends them instead, after all that the component had already sent.
 */
export class PendingReplies {
  /** Where the component sends to its client. */
  readonly toClient: Port;
  readonly #open = new Set<Exchange>();
  /** The sessions that have a turn, and whether it has been reported as busy. */
  readonly #turns = new Map<string, boolean>();
  #settled: Deferred<void> | undefined;
  #reason: RpcError | undefined;

  constructor(client: Port) {
    this.toClient = {
      request: (method, params, exchange) =>
        this.#reason ? exchange.reject(this.#reason) : client.request(method, params, exchange),
      notify: (method, params) => {
        const update =
          method === 'session/update' ? (params as { update?: JsonObject } | undefined)?.update : undefined;
        if (update?.sessionUpdate === 'state_update') this.#sawState(sessionIdOf(params), update);
        client.notify(method, params);
      },
      pressure: () => client.pressure(),
    };
  }

  /** Wraps the port that the client sends to, so that each request is tracked until it is answered. */
  before(component: Port): Port {
    return through(component, {
      request: (method, params, exchange) => {
        if (this.#reason) return exchange.reject(this.#reason);
        const sessionId = sessionIdOf(params) ?? '';
        const isPrompt = method === 'session/prompt';
        if (isPrompt && !this.#turns.has(sessionId)) this.#turns.set(sessionId, false);
        const forwarded = exchange.derive((error, result) => {
          // A v1 turn ends with the prompt's reply. A v2 reply has a `messageId`, and its turn goes on.
          const isOver = isPrompt
            ? !this.#turns.get(sessionId) && valueAt(result, 'messageId') === undefined
            : TEAR_DOWNS.has(method) && isGone(error);
          if (isOver) this.#turns.delete(sessionId);
          this.#open.delete(forwarded);
          exchange.settle(error, result);
          this.#checkSettled();
        });
        this.#open.add(forwarded);
        component.request(method, params, forwarded);
      },
    });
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
    for (const forwarded of [...this.#open]) forwarded.abandon(reason);
    for (const [sessionId, isBusy] of [...this.#turns]) {
      const report = (state: JsonObject) =>
        this.toClient.notify('session/update', { sessionId, update: { sessionUpdate: 'state_update', ...state } });
      // A client takes `idle` as the end of a turn only if it has seen the turn running.
      if (!isBusy) report({ state: 'running' });
      report({ state: 'idle', stopReason: 'error', error: reason.toJSON() });
    }
  }

  #sawState(sessionId: string | undefined, { state, stopReason }: JsonObject): void {
    if (sessionId === undefined) return;
    if (isBusyState(state)) this.#turns.set(sessionId, true);
    else if (state === 'idle' && (this.#turns.get(sessionId) === true || stopReason === 'cancelled')) {
      this.#turns.delete(sessionId);
      this.#checkSettled();
    }
  }

  #checkSettled(): void {
    if (this.#open.size === 0 && this.#turns.size === 0) this.#settled?.resolve();
  }
}
