// Serves a module's MCP server over ACP. In the current shape each `mcp/message` names the server. In the older shape
// the agent sends `mcp/connect` first, and then names the connection. Both are served.
import { randomUUID } from 'node:crypto';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { cancelled } from '../../common/errors.js';
import type { McpCall } from '../../mcp/call.js';
import { type HostSession, McpConnection } from '../../mcp/connection.js';
import { deadEnd, type Exchange, type Origin, type Port } from '../../rpc/port.js';
import { unserialisable } from '../../rpc/wire.js';
import { isObject, type JsonObject, viaJson } from '../../util/json.js';
import { AcpHandlerContext, type ContextSource } from './context.js';
import type { ModuleEndpoint } from './endpoint.js';
import type { AcpSession } from './session.js';

const NO_SUCH_SERVER = -33001;
const METHODS = new Set(['mcp/message', 'mcp/connect', 'mcp/disconnect']);

/** The module's MCP server in one session. */
interface Offer {
  readonly session: AcpSession;
  readonly host: HostSession;
  readonly stateless: McpConnection;
  readonly open: Map<string, Exchange>;
  /** Those of the open requests that call a tool. They end with their turn. */
  readonly toolCalls: Set<Exchange>;
  /** Whether the agent has used the server, or the warning that it has not was logged. */
  isUsedOrWarned: boolean;
}

const invalid = (message: string) => new RpcError(ErrorCode.invalidParams, message);

/** A port that sends MCP messages inside `mcp/message`, with `address` saying where they belong. */
export function tunnel(acp: Port, address: JsonObject): Port {
  return {
    request: (method, params, exchange) => acp.request('mcp/message', { ...address, method, params }, exchange),
    notify: (method, params) => acp.notify('mcp/message', { ...address, method, params }),
    pressure: () => acp.pressure(),
  };
}

/** Offers a module's tools to the agent, under a server id for each session, so that each call has its session's services. */
export class ToolHost {
  /** The prefix of every id that this host makes, so that it knows its own ids even after their session has ended. */
  readonly #prefix = `${randomUUID()}:`;
  readonly #offers = new Map<string, Offer>();
  readonly #bySession = new Map<AcpSession, Offer>();
  readonly #connections = new Map<string, { offer: Offer; connection: McpConnection }>();
  /**
   * The session id that the agent sent with a call, if it is one of the ids of the server's session, such as a child's.
   */
  readonly #childIds = new WeakMap<Exchange, string>();
  #lastId = 0;

  constructor(private readonly endpoint: ModuleEndpoint) {}

  /** The agent calls tools for the connection's caller. */
  get #origin(): Origin | undefined {
    const { auth } = this.endpoint.neighbours;
    return auth && { auth, headers: {} };
  }

  /** A set-up request's params, with our server among the others. */
  declare(session: AcpSession, params: JsonObject): JsonObject {
    const others = Array.isArray(params.mcpServers) ? (params.mcpServers as unknown[]) : [];
    // Agents build tool names from this, and providers refuse most punctuation there.
    const wanted = this.endpoint.app.settings.info.name.replace(/[^\w-]+/g, '-').replace(/^-/, '');
    let name = wanted;
    for (let count = 2; others.some((other) => isObject(other) && other.name === name); count++)
      name = `${wanted}-${count}`;
    const { host } = this.#bySession.get(session) ?? this.#offer(session);
    return { ...params, mcpServers: [...others, { type: 'acp', name, serverId: host.id }] };
  }

  /** Warns once if the agent has not used the server, since agents silently skip servers that they cannot use. */
  turnEnded(session: AcpSession): void {
    const offer = this.#bySession.get(session);
    if (!offer || offer.isUsedOrWarned) return;
    offer.isUsedOrWarned = true;
    const { logger, info } = this.endpoint.app.settings;
    logger.warn(
      {},
      `The agent ended a turn without connecting to the MCP server of "${info.name}", so it does not have its tools`,
    );
  }

  /** The session that a message is for: `null` if it was ours and has ended, `undefined` if the message is not ours. */
  ownerOf(method: string, params: unknown): AcpSession | null | undefined {
    const id = METHODS.has(method) && isObject(params) ? (params.connectionId ?? params.serverId) : undefined;
    if (typeof id !== 'string' || !id.startsWith(this.#prefix)) return undefined;
    return (this.#offers.get(id) ?? this.#connections.get(id)?.offer)?.session ?? null;
  }

  takeNotification(method: string, params: unknown): boolean {
    if (this.ownerOf(method, params) === undefined) return false;
    const { connectionId, method: inner, params: innerParams } = params as JsonObject;
    const { connection } = this.#connections.get(connectionId as string) ?? {};
    if (typeof inner === 'string') connection?.notify(inner, innerParams, this.#origin);
    return true;
  }

  request(method: string, params: JsonObject, exchange: Exchange): void {
    const { agent } = this.endpoint.neighbours;
    const connectionId = params.connectionId as string;
    const connected = this.#connections.get(connectionId);
    const offer = connected?.offer ?? this.#offers.get(params.serverId as string);
    if (!offer)
      return exchange.reject(new RpcError(NO_SUCH_SERVER, 'No such MCP server: its session or connection has ended'));
    if (exchange.cancelled) return exchange.reject(cancelled());
    offer.isUsedOrWarned = true;

    if (method === 'mcp/connect') {
      const id = this.#newId();
      const connection = new McpConnection(
        this.endpoint.app.mcp,
        tunnel(agent, { connectionId: id }),
        undefined,
        offer.host,
      );
      this.#connections.set(id, { offer, connection });
      return exchange.resolve({ connectionId: id });
    }
    if (method === 'mcp/disconnect') {
      this.#disconnect(connectionId);
      return exchange.resolve({});
    }

    const requestId = connected ? this.#newId() : params.requestId;
    if (typeof params.method !== 'string') return exchange.reject(invalid('mcp/message needs a method'));
    if (typeof requestId !== 'string') return exchange.reject(invalid('mcp/message needs a requestId'));
    if (offer.open.has(requestId)) return exchange.reject(invalid(`The requestId ${requestId} is still in use`));
    const isToolCall = params.method === 'tools/call';
    if (isToolCall && offer.session.isStopped && offer.session.isTurnCancelled) return exchange.reject(cancelled());

    const inner = exchange.derive((failure, outcome) => {
      offer.open.delete(requestId);
      offer.toolCalls.delete(inner);
      let [error, result] = [failure, outcome];
      try {
        // The result is copied through JSON, so that a component in this process gets what a child process would.
        result = viaJson(outcome);
      } catch (cause) {
        error = unserialisable(`The result of ${String(params.method)}`, cause);
      }
      // In the current shape an MCP error goes inside a successful ACP reply. Only a cancellation is an ACP error here.
      if (connected || inner.cancelled) exchange.settle(error, result);
      else exchange.resolve(error ? { error: error.toJSON() } : { result });
    });
    inner.id = requestId;
    inner.origin = this.#origin;
    if (offer.session.ids.has(params.sessionId as string)) this.#childIds.set(inner, params.sessionId as string);
    inner.back = connected?.connection.client ?? tunnel(agent, { serverId: offer.host.id, requestId });
    offer.open.set(requestId, inner);
    if (isToolCall) offer.toolCalls.add(inner);
    (connected?.connection ?? offer.stateless).request(params.method, params.params, inner);
  }

  #offer(session: AcpSession): Offer {
    const { endpoint } = this;
    const childIds = this.#childIds;
    const sources = new WeakMap<McpCall, ContextSource>();
    const host: HostSession = {
      id: this.#newId(),
      scope: session.scope,
      turnSpan: () => session.turnSpan,
      context(attempt, owner, item) {
        const { call } = attempt;
        const { method, exchange } = call;
        const sessionId = exchange && childIds.get(exchange);
        const source = sources.get(call) ?? { endpoint, session, sessionId, method };
        sources.set(call, source);
        return new AcpHandlerContext(source, attempt, owner, item);
      },
    };
    const stateless = new McpConnection(endpoint.app.mcp, deadEnd(), undefined, host);
    const offer: Offer = { session, host, stateless, open: new Map(), toolCalls: new Set(), isUsedOrWarned: false };
    session.dependants.add({ cancel: (id) => this.#cancelToolCalls(offer, id), close: () => this.#withdraw(offer) });
    this.#offers.set(host.id, offer);
    this.#bySession.set(session, offer);
    return offer;
  }

  /** Few agents cancel a tool call when their turn is stopped. */
  #cancelToolCalls({ session, toolCalls }: Offer, id: string | undefined): void {
    for (const call of [...toolCalls]) if (id === session.id || id === this.#childIds.get(call)) call.cancel();
  }

  #withdraw(offer: Offer): void {
    this.#bySession.delete(offer.session);
    this.#offers.delete(offer.host.id);
    for (const exchange of offer.open.values()) exchange.cancel();
    for (const [id, connected] of this.#connections) if (connected.offer === offer) this.#disconnect(id);
  }

  #disconnect(id: string): void {
    void this.#connections.get(id)?.connection.close();
    this.#connections.delete(id);
  }

  #newId(): string {
    return `${this.#prefix}${++this.#lastId}`;
  }
}
