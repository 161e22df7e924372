import type { Exchange, Port } from '../../rpc/port.js';
import type { Awaitable } from '../../util/awaitable.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { isBusyState, RUNNING, sessionIdOf, unknownSession } from '../messages.js';
import type { Neighbours } from '../pipeline/component.js';
import type { Loss } from '../pipeline/loss.js';
import type { Notice } from '../turns/text-rewriting.js';
import type { AcpCall } from './call.js';
import type { ModuleEndpoint } from './endpoint.js';
import type { AcpSession } from './session.js';

const UPDATE = 'session/update';

const isNotice = (method: string, params: unknown): params is Notice =>
  method === UPDATE && isObject(params) && isObject(params.update);

/** Where all that a module sends or forwards to the client leaves it, after its handlers. */
export class ClientOutlet implements Port {
  readonly rewritesText: boolean;
  readonly #wrapsTurns: boolean;

  constructor(
    private readonly endpoint: ModuleEndpoint,
    private readonly outside: Neighbours,
  ) {
    const { wrapsTurns, commands, rewriters } = endpoint.app.router.turns;
    this.#wrapsTurns = wrapsTurns || commands.size > 0;
    this.rewritesText = rewriters.size > 0;
  }

  request(method: string, params: unknown, exchange: Exchange): void {
    this.outside.client.request(method, this.endpoint.subSessions.asParents(params), exchange);
  }

  /** Takes a notification of the module's own. */
  notify(method: string, params: unknown): void {
    this.#pass(this.endpoint.sessions.get(sessionIdOf(params)), method, params, false);
  }

  /** Takes a notification of the agent's from the end of its chain, and has its text rewritten. */
  forward({ session, sessionId, method }: AcpCall, params: unknown): Awaitable<void> {
    if (!this.rewritesText || !isNotice(method, params)) return this.fromAgent(session, method, params);
    if (!session?.text) throw unknownSession(sessionId);
    return session.text.take(params);
  }

  /** Takes a notification of the agent's that is ready to go. It may be part of the answer to a wrapped turn. */
  fromAgent(session: AcpSession | undefined, method: string, params: unknown): void {
    this.#pass(session, method, params, this.#wrapsTurns);
  }

  /** Reports a lost notification. A turn that is followed in this module would wait for ever for a lost state. */
  lose(loss: Loss): void {
    const { sessionId, state, error } = loss;
    const session = this.endpoint.sessions.get(sessionId);
    if (!session || state === undefined || !(this.#wrapsTurns || session.parent)) return this.outside.lose(loss);
    this.outside.lose({ ...loss, state: undefined });
    const ending = state === 'idle' && { stopReason: 'error', error: error.toJSON() };
    this.fromAgent(session, UPDATE, { sessionId, update: { sessionUpdate: 'state_update', state, ...ending } });
  }

  pressure(): Promise<void> | undefined {
    return this.outside.client.pressure();
  }

  #pass(session: AcpSession | undefined, method: string, params: unknown, mayBeAnswer: boolean): void {
    const port = session?.inbox ?? this.outside.client;
    if (!session && this.endpoint.sessions.hiddenIds.has(sessionIdOf(params))) return;
    if (!session || !isNotice(method, params)) return port.notify(method, params);
    const { sessionId } = params;
    let update = mayBeAnswer ? session.conversationOf(sessionId).fromAgent(params.update) : params.update;
    if (!update) return;
    if (sessionId === session.id)
      update =
        update.sessionUpdate === 'state_update' ? this.#state(session, port, update) : session.menu.inUpdate(update);
    port.notify(method, update === params.update ? params : { ...params, update });
  }

  /** A v2 state as the client gets it. The end of a turn has the reason that the module gave it, if any. */
  #state(session: AcpSession, port: Port, update: JsonObject): JsonObject {
    const { id: sessionId, isShownBusy, ending } = session;
    session.isShownBusy = isBusyState(update.state);
    if (!ending || update.state !== 'idle' || (!isShownBusy && update.stopReason == null)) return update;
    // A client that has not stopped a turn takes `idle` for its end only if it has seen it running.
    if (!isShownBusy) port.notify(UPDATE, { sessionId, update: RUNNING });
    session.ending = undefined;
    const { error: _error, ...rest } = update;
    return { ...rest, stopReason: ending.stopReason };
  }
}
