import { ErrorCode, RpcError } from '../../api/errors.js';
import type { AcpProtocol, Side } from '../../api/methods.js';
import type { Settings } from '../../common/settings.js';
import type { Scope } from '../../container/scope.js';
import type { McpServer } from '../../mcp/server.js';
import type { Step } from '../../router/attempt.js';
import { finishCall } from '../../router/call.js';
import type { Chain } from '../../router/chains.js';
import type { Router } from '../../router/router.js';
import type { MessageKind } from '../../router/vocabulary.js';
import type { LaneJob } from '../../rpc/lanes.js';
import { type Exchange, type Port, through } from '../../rpc/port.js';
import type { Telemetry } from '../../rpc/telemetry.js';
import { andThen, recovering, within } from '../../util/awaitable.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { isBusyState, isGone, opposite, protocolOf, sessionIdOf, SET_UPS, TEAR_DOWNS, VERSIONS } from '../messages.js';
import type { Neighbours, Running } from '../pipeline/component.js';
import { AcpCall, unknownSession } from './call.js';
import { Queues } from './queues.js';
import { type AcpSession, SessionTable } from './sessions.js';
import { ToolHost } from './tool-host.js';

/** Where a module stands. An agent or a client is an endpoint in front of a port that holds its defaults. */
export type Position = 'proxy' | Side;

/** A started app, as far as ACP needs it. */
export interface StartedApp {
  readonly settings: Settings;
  readonly router: Router;
  readonly mcp: McpServer;
  readonly scope: Scope;
  readonly telemetry: Telemetry | undefined;
}

/** A module on one ACP connection: its handlers, its sessions and its tools, between two neighbours. */
export class ModuleEndpoint implements Running {
  readonly fromClient = this.#portFor('client');
  readonly fromAgent = this.#portFor('agent');
  readonly sessions: SessionTable;
  protocol: AcpProtocol = 'acp';
  readonly #queues: Queues;
  readonly #tools: ToolHost | undefined;
  /** Why the last `initialize` was refused. Until one succeeds nothing passes, since it would pass without rules. */
  #refusal: RpcError | undefined;

  constructor(
    readonly app: StartedApp,
    readonly position: Position,
    readonly neighbours: Neighbours,
  ) {
    this.#tools = position !== 'agent' && app.mcp.hasOffer ? new ToolHost(this) : undefined;
    this.sessions = new SessionTable(app.scope, app.settings.limits, (session) => this.#tools?.withdraw(session));
    this.#queues = new Queues(position === 'proxy', app.settings);
  }

  async close(): Promise<void> {
    await within(this.app.settings.limits.shutdownMs, this.#queues.drained());
    await this.sessions.endAll();
  }

  /** Whether what this side sends goes no further than the module and its defaults. */
  endsAt(from: Side): boolean {
    return this.position === opposite(from);
  }

  /** The port for a handler's own requests. In a proxy their replies skip the queue; at either end they keep wire order. */
  direct(to: Side): Port {
    const port = this.neighbours[to];
    const { telemetry } = this.app;
    const inOrder = (exchange: Exchange) =>
      exchange.derive((error, result) => this.#queues.pass(to, '', () => exchange.settle(error, result)));
    return through(port, {
      request: (method, params, exchange) =>
        port.request(method, telemetry?.carry(params) ?? params, this.endsAt(to) ? inOrder(exchange) : exchange),
    });
  }

  /** A request's params as they leave: they name its span, and a session's set-up gains the module's MCP server. */
  prepare({ from, method, session, span }: AcpCall, given: unknown): unknown {
    const params = this.app.telemetry?.carry(given, span) ?? given;
    const isSetUp = from === 'client' && SET_UPS.has(method) && isObject(params);
    return isSetUp && session && this.#tools ? this.#tools.declare(session, params) : params;
  }

  /** Learns from a reply as it arrives, since the messages behind it may depend on it. Gives an error to refuse it. */
  sawReply({ from, method, session }: AcpCall, result: unknown): RpcError | undefined {
    if (from !== 'client') return undefined;
    if (method === 'initialize')
      return this.#settleVersion(valueAt(result, 'protocolVersion'), 'The agent answered with');
    const id = SET_UPS.get(method)?.namesSession === false ? sessionIdOf(result) : undefined;
    if (session && id !== undefined) this.sessions.name(session, id);
    return undefined;
  }

  /** Gives a reply its turn among the messages that travel its way. */
  queueReply({ from, session, sessionId }: AcpCall, result: unknown, turn: LaneJob): void {
    this.#queues.run(opposite(from), session?.id ?? sessionId ?? sessionIdOf(result), turn);
  }

  /** Takes note that a request has been answered. */
  replied({ from, method, session }: AcpCall, succeeded: boolean): void {
    if (!session || from !== 'client') return;
    if (method === 'session/prompt' && this.protocol === 'acp' && succeeded) this.#tools?.turnEnded(session);
    if (!SET_UPS.has(method)) return;
    const { held = [], id: sessionId } = session;
    session.held = undefined;
    // A set-up that was cancelled is answered before its chain ends.
    if (!succeeded) return void this.sessions.settle(session, false);
    for (const update of held) this.neighbours.client.notify('session/update', { sessionId, update });
  }

  #portFor(from: Side): Port {
    return {
      request: (method, params, exchange) => {
        try {
          this.#request(from, method, params, exchange);
        } catch (error) {
          exchange.reject(error);
        }
      },
      notify: (method, params) => this.#notify(from, method, params),
      pressure: () => this.neighbours[opposite(from)].pressure(),
    };
  }

  /** An agent's or a client's handlers see what it receives, not what it sends. */
  #chain(from: Side, kind: MessageKind, method: string): Chain | undefined {
    return this.position === from ? undefined : this.app.router.chains[this.protocol][from].find(kind, method);
  }

  #notify(from: Side, method: string, params: unknown): void {
    if (this.#refusal || (from === 'agent' && this.#tools?.takeNotification(method, params))) return;
    const sessionId = sessionIdOf(params);
    const session = this.sessions.get(sessionId);
    if (session && from === 'agent' && method === 'session/update') this.#sawUpdate(session, params);
    const chain = this.#chain(from, 'notification', method);
    const lane = session?.id ?? sessionId;

    if (!chain && this.#queues.isFree(from, lane)) this.neighbours[opposite(from)].notify(method, params);
    else {
      const start = (known: AcpSession | undefined, place: () => void) =>
        new AcpCall(this, from, method, params, known).start(chain?.run ?? finishCall, place);
      const turn: LaneJob = (place) => {
        const known = session ?? this.sessions.get(sessionId);
        const isEarly =
          !known &&
          from === 'agent' &&
          sessionId !== undefined &&
          chain?.handlers.some(({ target }) => target.needsSession);
        // An update may outrun the reply that says which session has this id. Its handlers must not miss it.
        const naming = isEarly ? this.sessions.naming : undefined;
        if (naming) return this.#queues.waitForSetUp(lane, naming, () => turn(place));
        if (known && !session && method === 'session/update') this.#sawUpdate(known, params);
        start(known, place);
      };
      this.#queues.admitNotification(from, lane, method, params, turn);
    }
    if (session && from === 'client' && method === 'session/cancel') session.cancelTurn(sessionId);
  }

  #sawUpdate(session: AcpSession, params: unknown): void {
    const { update } = params as { update?: JsonObject | null };
    const child = update?.sessionUpdate === 'subagent_update' ? sessionIdOf(update) : undefined;
    if (child !== undefined && !this.sessions.get(child)) this.sessions.name(session, child);
    if (update?.sessionUpdate === 'state_update' && sessionIdOf(params) === session.id)
      session.setBusy(isBusyState(update.state));
    if (update?.stopReason === 'end_turn') this.#tools?.turnEnded(session);
  }

  #request(from: Side, method: string, params: unknown, exchange: Exchange): void {
    const owner = from === 'agent' ? this.#tools?.ownerOf(method, params) : undefined;
    if (owner !== undefined) {
      const serve = () => this.#tools?.request(method, params as JsonObject, exchange);
      // An agent may call its tools before it answers the set-up, and the queue may be waiting for that answer.
      return owner?.isOpen ? this.#queues.pass(from, owner.id, serve, params) : serve();
    }
    if (from === 'client' && method === 'initialize')
      this.#settleVersion(valueAt(params, 'protocolVersion'), 'The client asked for');
    if (this.#refusal) throw this.#refusal;

    const sessionId = sessionIdOf(params);
    const named = this.sessions.get(sessionId);
    const lane = named?.id ?? sessionId;
    const bytes = this.#queues.measure(from, lane, params);
    const setUp = from === 'client' ? SET_UPS.get(method) : undefined;
    const session = setUp
      ? this.sessions.begin(setUp.namesSession ? sessionId : undefined, isObject(params) ? params : {})
      : named;
    const call = new AcpCall(this, from, method, params, session, exchange);
    const step = this.#withSessionLife(call, this.#chain(from, 'request', method)?.run ?? finishCall);
    const turn: LaneJob = (place) => {
      if (session?.isTurnCancelled && method === 'session/request_permission' && this.position === 'client')
        call.cancelTurn();
      if (call.span) call.span.run(() => call.start(step, place));
      else call.start(step, place);
      // At either end, requests start in order and then run side by side.
      if (this.endsAt(from)) place();
    };
    this.#queues.admitRequest(from, lane, turn, bytes);
  }

  /** Puts the start or the end of a session's scope around the chain of the request that brings it about. */
  #withSessionLife(call: AcpCall, chain: Step): Step {
    const { from, method, session, sessionId } = call;
    if (from !== 'client') return chain;
    if (!session) {
      if (this.position !== 'agent' || method !== 'session/prompt' || sessionId === undefined) return chain;
      return () => Promise.reject(unknownSession(sessionId));
    }
    const around =
      (run: Step, after: (error: unknown, result?: unknown) => Promise<void> | undefined): Step =>
      (params) =>
        andThen(
          recovering(
            () => run(params, call.attempt),
            (error) => andThen(after(error), () => Promise.reject(error as Error)),
          ),
          (result) => andThen(after(undefined, result), () => result),
        );

    if (SET_UPS.has(method)) {
      return around(
        (params) => andThen(session.scope.start(), () => chain(params, call.attempt)),
        (error, result) => {
          if (!error) this.sawReply(call, result);
          return this.sessions.settle(session, !error, call);
        },
      );
    }
    if (!TEAR_DOWNS.has(method) || sessionId !== session.id) return chain;
    return around(chain, (error) => (isGone(error) ? this.sessions.end(session, call) : undefined));
  }

  /** A module takes part only in a version that all its rules hold in. */
  #settleVersion(version: unknown, who: string): RpcError | undefined {
    const { router, settings } = this.app;
    const protocol = protocolOf(version);
    this.#refusal = undefined;
    if (protocol && router.obstacles[protocol].length === 0) return void (this.protocol = protocol);
    const supported = (['acp', 'acp2'] as const)
      .filter((name) => router.obstacles[name].length === 0)
      .map((name) => VERSIONS[name]);
    const cause = protocol
      ? `${router.obstacles[protocol].join(', ')} has no handlers for it`
      : `it speaks ${supported.join(' and ')}`;
    const message = `${who} ACP version ${JSON.stringify(version)}, which "${settings.info.name}" does not speak: ${cause}`;
    return (this.#refusal = new RpcError(ErrorCode.unsupportedVersion, message, { requested: version, supported }));
  }
}
