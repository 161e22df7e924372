import type { RpcError } from '../../api/errors.js';
import type { AcpProtocol, Side } from '../../api/methods.js';
import type { Settings } from '../../common/settings.js';
import type { Scope } from '../../container/scope.js';
import type { McpServer } from '../../mcp/server.js';
import { finishCall } from '../../router/call.js';
import type { Chain } from '../../router/chains.js';
import type { Router } from '../../router/router.js';
import type { MessageKind } from '../../router/vocabulary.js';
import type { LaneJob } from '../../rpc/lanes.js';
import { type Exchange, type Port, through } from '../../rpc/port.js';
import type { Telemetry } from '../../rpc/telemetry.js';
import { msUntil, within } from '../../util/awaitable.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { isBusyState, opposite, protocolOf, sessionIdOf, SET_UPS, TEAR_DOWNS, unknownSession } from '../messages.js';
import type { Neighbours, Running } from '../pipeline/component.js';
import { isToolCall } from '../tool-calls.js';
import { SessionHooks } from '../turns/session-hooks.js';
import { SubSessions } from '../turns/sub-sessions.js';
import { AcpCall } from './call.js';
import { DialogCall, DIALOGS } from './dialog-call.js';
import { ClientOutlet } from './client-outlet.js';
import { PromptCall } from './prompt-call.js';
import { Queues } from './queues.js';
import { requestStep } from './request-steps.js';
import type { AcpSession } from './session.js';
import { SessionTable } from './session-table.js';
import { ToolHost } from './tool-host.js';
import { versionRefusal } from './version-refusal.js';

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

/** A job that first lets `flush` send the text that `@OnText` methods hold back. */
const afterText = (flush: (() => Promise<void>) | undefined, job: LaneJob): LaneJob =>
  flush ? (release) => void flush().then(() => job(release)) : job;

/** A module on one ACP connection: its handlers, its sessions and its tools, between two neighbours. */
export class ModuleEndpoint implements Running {
  readonly fromClient = this.#portFor('client');
  readonly fromAgent = this.#portFor('agent');
  /** Its `client` is the outlet. */
  readonly neighbours: Neighbours;
  readonly outlet: ClientOutlet;
  readonly sessions = new SessionTable(this);
  readonly subSessions = new SubSessions(this);
  /** The agent's reply to `initialize`. */
  greeting: JsonObject = {};
  protocol: AcpProtocol = 'acp';
  readonly #queues: Queues;
  readonly #tools: ToolHost | undefined;
  /**
   * Why the last `initialize` was refused. Until one succeeds, all messages are stopped, since they would bypass the
   * module's handlers.
   */
  #refusal: RpcError | undefined;

  constructor(
    readonly app: StartedApp,
    readonly position: Position,
    outside: Neighbours,
  ) {
    this.outlet = new ClientOutlet(this, outside);
    this.neighbours = { ...outside, client: this.outlet };
    this.#tools = position !== 'agent' && app.mcp.hasOffer ? new ToolHost(this) : undefined;
    this.#queues = new Queues(position === 'proxy', app.settings, (loss) => this.outlet.lose(loss));
  }

  async close(deadline = performance.now() + this.app.settings.limits.shutdownMs): Promise<void> {
    await within(msUntil(deadline), this.#queues.drained());
    await this.sessions.endAll();
  }

  /** Whether what this side sends goes no further than the module and its defaults. */
  endsAt(from: Side): boolean {
    return this.position === opposite(from);
  }

  /**
   * The port for a handler's own requests. In a proxy their replies skip the queue, but for those that end a turn or a
   * replay. Those, and in an agent or a client all of the other side's, must not overtake its earlier messages.
   */
  direct(to: Side, skipsQueue = false): Port {
    const port = this.neighbours[to];
    const inOrder = (method: string, sessionId: string | undefined, exchange: Exchange) =>
      exchange.derive((error, result) => {
        const request = { from: opposite(to), method, sessionId, session: this.sessions.get(sessionId) };
        this.queueReply(request, result, (release) => {
          exchange.settle(error, result);
          release();
        });
      });
    return through(port, {
      request: (method, params, exchange) => {
        const followsUpdates = to === 'agent' && (method === 'session/prompt' || SET_UPS.get(method)?.namesSession);
        const isQueued = !skipsQueue && (this.endsAt(to) || followsUpdates);
        const sent = isQueued ? inOrder(method, sessionIdOf(params), exchange) : exchange;
        sent.whenSettled(this.#queues.throttle.awaitReply());
        port.request(method, this.app.telemetry?.carry(params) ?? params, sent);
      },
    });
  }

  /** Takes a request from either side. One that the module makes for a sub-session of its own comes with that. */
  request(from: Side, method: string, params: unknown, exchange: Exchange, subSession?: AcpSession): void {
    try {
      const owner = from === 'agent' ? this.#tools?.ownerOf(method, params) : undefined;
      if (owner === undefined) this.#admit(from, method, params, exchange, subSession);
      else this.#serveTools(owner, method, params as JsonObject, exchange);
    } catch (error) {
      exchange.reject(error);
    }
  }

  /**
   * Adds to a request's params before it is forwarded: the trace context and, for a set-up, the module's MCP server.
   */
  prepare({ from, method, session, span }: AcpCall, given: unknown): unknown {
    const params = this.app.telemetry?.carry(given, span) ?? given;
    const isSetUp = from === 'client' && SET_UPS.has(method) && isObject(params);
    return isSetUp && session && this.#tools ? this.#tools.declare(session, params) : params;
  }

  /**
   * Records the version or session id in a reply before it is queued, since later messages may depend on it. Returns an
   * error if the reply must be refused.
   */
  sawReply({ from, method, session }: AcpCall, result: unknown): RpcError | undefined {
    if (from !== 'client') return undefined;
    if (method === 'initialize') {
      if (isObject(result)) this.greeting = result;
      return this.#settleVersion(valueAt(result, 'protocolVersion'), 'The agent answered with');
    }
    const id = SET_UPS.get(method)?.namesSession === false ? sessionIdOf(result) : undefined;
    if (session && id !== undefined) this.sessions.name(session, id);
    return undefined;
  }

  /** Queues a reply behind the earlier messages from the same sender, and the text that it ends. */
  queueReply(request: Pick<AcpCall, 'from' | 'method' | 'session' | 'sessionId'>, result: unknown, job: LaneJob): void {
    const { from, method, session, sessionId } = request;
    const text = from === 'client' ? session?.text : undefined;
    const endsText =
      text && (method === 'session/prompt' ? this.protocol === 'acp' : SET_UPS.has(method) || TEAR_DOWNS.has(method));
    const flush = endsText ? () => text.endAll(sessionId) : undefined;
    this.#queues.run(opposite(from), session?.id ?? sessionId ?? sessionIdOf(result), afterText(flush, job));
  }

  /** Does what must follow a reply to the client, such as sending the updates that waited for a session's id. */
  replied(call: AcpCall, succeeded: boolean): void {
    const { from, method, session } = call;
    if (!session || from !== 'client') return;
    if (method === 'session/prompt' && this.protocol === 'acp' && succeeded) this.#tools?.turnEnded(session);
    if (!SET_UPS.has(method)) return;
    const { heldUpdates = [], id: sessionId } = session;
    session.heldUpdates = undefined;
    // A cancelled set-up is answered before its chain ends, so its session is settled here.
    if (!succeeded) return void this.sessions.settle(session, false);
    for (const update of heldUpdates) this.neighbours.client.notify('session/update', { sessionId, update });
    session.menu.announceCommands();
    if (!session.parent && this.app.router.turns.hooks.length > 0) session.hooks = new SessionHooks(call, session);
  }

  #portFor(from: Side): Port {
    return {
      request: (method, params, exchange) => this.request(from, method, params, exchange),
      notify: (method, params) => this.#notify(from, method, params),
      pressure: from === 'agent' ? () => this.#pressureOnAgent() : () => this.neighbours.agent.pressure(),
    };
  }

  /** Lasts until both the client and the handlers have caught up, or each would let the agent overrun the other. */
  #pressureOnAgent(): Promise<void> | undefined {
    return (this.neighbours.client.pressure() ?? this.#queues.throttle.pressure())?.then(() => this.#pressureOnAgent());
  }

  /** An agent's or a client's handlers see what it receives, not what it sends. */
  #chain(from: Side, kind: MessageKind, method: string): Chain | undefined {
    return this.position === from ? undefined : this.app.router.chains[this.protocol][from].find(kind, method);
  }

  #notify(from: Side, method: string, params: unknown): void {
    if (this.#refusal || (from === 'agent' && this.#tools?.takeNotification(method, params))) return;
    const sessionId = sessionIdOf(params);
    const session = this.sessions.get(sessionId);
    if (!session && this.sessions.hiddenIds.has(sessionId)) return;
    if (session && from === 'agent' && method === 'session/update') this.#sawUpdate(session, params);
    const chain = this.#chain(from, 'notification', method);
    const lane = session?.id ?? sessionId;
    // An update may arrive before the reply that gives its session's id. It waits, if the module has work to do on it.
    const mayWait = !session && from === 'agent' && sessionId !== undefined && this.#needsSession(chain);

    if (chain ?? (mayWait || (from === 'agent' && this.outlet.rewritesText) || !this.#queues.isFree(from, lane))) {
      const job: LaneJob = (release) => {
        const known = session ?? this.sessions.get(sessionId);
        const whenNamed = mayWait && !known ? this.sessions.whenNamed : undefined;
        if (whenNamed) return this.#queues.waitForSetUp(lane, whenNamed, () => job(release));
        if (known && !session && method === 'session/update') this.#sawUpdate(known, params);
        new AcpCall(this, from, method, params, known).start(chain?.run ?? finishCall, release);
      };
      this.#queues.admitNotification(from, lane, method, params, job);
    } else if (from === 'agent') this.outlet.fromAgent(session, method, params);
    else this.neighbours.agent.notify(method, params);
    if (session && from === 'client' && method === 'session/cancel') session.cancelTurn(sessionId);
  }

  #needsSession(chain: Chain | undefined): boolean {
    if (this.app.router.turns.all.length > 0 || this.sessions.isOpeningSubSession) return true;
    return chain?.handlers.some(({ target }) => target.needsSession) ?? false;
  }

  #sawUpdate(session: AcpSession, params: unknown): void {
    const { update, sessionId } = params as { update?: JsonObject | null; sessionId: string };
    if (!update) return;
    const child = update.sessionUpdate === 'subagent_update' ? sessionIdOf(update) : undefined;
    if (child !== undefined && !this.sessions.get(child)) this.sessions.name(session, child);
    if (update.sessionUpdate === 'state_update' && sessionId === session.id)
      session.setAgentBusy(isBusyState(update.state));
    if (update.stopReason === 'end_turn') this.#tools?.turnEnded(session);
    if (isToolCall(update) && (session.parent ?? this.#chain('agent', 'request', 'session/request_permission')))
      session.toolCalls.note(sessionId, update);
  }

  /** `owner` is the session whose server the agent names, or `null` if that has ended. */
  #serveTools(owner: AcpSession | null, method: string, params: JsonObject, exchange: Exchange): void {
    const serve: LaneJob = (release) => {
      this.#tools?.request(method, params, exchange);
      release();
    };
    // This skips the queue during set-up: the agent may call a tool before it answers, while the queue waits for that
    // answer.
    if (!owner?.isOpen) return serve(() => undefined);
    const { text, id = '' } = owner;
    const flush = text && params.method === 'tools/call' ? () => text.endMessage(sessionIdOf(params) ?? id) : undefined;
    this.#queues.run('agent', id, afterText(flush, serve), this.#queues.measure('agent', id, params));
  }

  #admit(from: Side, method: string, params: unknown, exchange: Exchange, subSession: AcpSession | undefined): void {
    if (from === 'client' && method === 'initialize')
      this.#settleVersion(valueAt(params, 'protocolVersion'), 'The client asked for');
    if (this.#refusal) throw this.#refusal;

    const sessionId = sessionIdOf(params);
    const named = this.sessions.get(sessionId);
    const isHidden = !subSession && (from === 'client' || !named) && this.sessions.hiddenIds.has(sessionId);
    if (isHidden) throw unknownSession(sessionId);
    const lane = named?.id ?? sessionId;
    const bytes = this.#queues.measure(from, lane, params);
    const setUp = from === 'client' ? SET_UPS.get(method) : undefined;
    const session = setUp
      ? (subSession ?? this.sessions.begin(setUp.namesSession ? sessionId : undefined, params))
      : named;
    const call = this.#callFor(from, method, params, session, exchange);
    const chain = this.#chain(from, 'request', method)?.run ?? finishCall;
    const step = from === 'client' ? requestStep(call, chain) : chain;
    const job: LaneJob = (release) => {
      if (call instanceof DialogCall && session?.isTurnCancelled) {
        if (session.isStoppedUnseen) call.withdraw();
        else if (this.position === 'client') call.cancelTurn();
      }
      if (call.span) call.span.run(() => call.start(step, release));
      else call.start(step, release);
      // In an agent or a client, incoming requests start in order and then run concurrently.
      if (this.endsAt(from)) release();
    };
    const text = from === 'agent' ? session?.text : undefined;
    this.#queues.admitRequest(from, lane, afterText(text && (() => text.endMessage(sessionId ?? '')), job), bytes);
  }

  #callFor(from: Side, method: string, params: unknown, session: AcpSession | undefined, exchange: Exchange): AcpCall {
    if (from === 'client' && method === 'session/prompt') return new PromptCall(this, params, session, exchange);
    if (from === 'agent' && DIALOGS.has(method)) return new DialogCall(this, method, params, session, exchange);
    return new AcpCall(this, from, method, params, session, exchange);
  }

  /** Adopts an ACP version, or returns the refusal. */
  #settleVersion(version: unknown, who: string): RpcError | undefined {
    this.#refusal = versionRefusal(this.app, version, who);
    if (!this.#refusal) this.protocol = protocolOf(version) ?? this.protocol;
    return this.#refusal;
  }
}
