// MCP over ACP, as the provider. The first message tells the current shape from the older one, so both are served.
import { randomUUID } from 'node:crypto';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { cancelled } from '../../common/errors.js';
import type { McpCall } from '../../mcp/call.js';
import { type HostSession, McpConnection } from '../../mcp/connection.js';
import { deadEnd, type Exchange, type Port } from '../../rpc/port.js';
import { unserialisable } from '../../rpc/wire.js';
import { isObject, type JsonObject, viaJson } from '../../util/json.js';
import { AcpHandlerContext, type ContextSource } from './context.js';
import type { ModuleEndpoint } from './endpoint.js';
import type { AcpSession } from './sessions.js';

const NO_SUCH_SERVER = -33001;
const METHODS = new Set(['mcp/message', 'mcp/connect', 'mcp/disconnect']);

/** The module's MCP server in one session. */
interface Offer {
  readonly session: AcpSession;
  readonly host: HostSession;
  readonly stateless: McpConnection;
  readonly open: Map<string, Exchange>;
  /** Whether the agent has been in touch, or the user has been told that it has not. */
  isAccountedFor: boolean;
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
  /** Begins every id of ours, so that one whose session has ended is still known as ours. */
  readonly #prefix = `${randomUUID()}:`;
  readonly #offers = new Map<string, Offer>();
  readonly #bySession = new Map<AcpSession, Offer>();
  readonly #connections = new Map<string, { offer: Offer; connection: McpConnection }>();
  /** The child session that the agent says a call is for, where that is a child of the server's own session. */
  readonly #childIds = new WeakMap<Exchange, string>();
  #lastId = 0;

  constructor(private readonly endpoint: ModuleEndpoint) {}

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

  withdraw(session: AcpSession): void {
    const offer = this.#bySession.get(session);
    if (!offer) return;
    this.#bySession.delete(session);
    this.#offers.delete(offer.host.id);
    for (const exchange of offer.open.values()) exchange.cancel();
    for (const [id, held] of this.#connections) if (held.offer === offer) this.#disconnect(id);
  }

  /** Agents skip servers that they cannot use without a word, which would leave the user wondering. */
  turnEnded(session: AcpSession): void {
    const offer = this.#bySession.get(session);
    if (!offer || offer.isAccountedFor) return;
    offer.isAccountedFor = true;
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
    if (typeof inner === 'string') this.#connections.get(connectionId as string)?.connection.notify(inner, innerParams);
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
    offer.isAccountedFor = true;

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

    const inner = exchange.derive((failure, outcome) => {
      offer.open.delete(requestId);
      let [error, result] = [failure, outcome];
      try {
        // A component in this process must get what one on the wire would.
        result = viaJson(outcome);
      } catch (cause) {
        error = unserialisable(`The result of ${String(params.method)}`, cause);
      }
      // In the current shape an MCP error rides in a successful reply, and only the binding's own errors are ACP's.
      if (connected || inner.cancelled) exchange.settle(error, result);
      else exchange.resolve(error ? { error: error.toJSON() } : { result });
    });
    inner.id = requestId;
    if (offer.session.ids.has(params.sessionId as string)) this.#childIds.set(inner, params.sessionId as string);
    inner.back = connected?.connection.client ?? tunnel(agent, { serverId: offer.host.id, requestId });
    offer.open.set(requestId, inner);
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
    const offer = { session, host, stateless, open: new Map<string, Exchange>(), isAccountedFor: false };
    this.#offers.set(host.id, offer);
    this.#bySession.set(session, offer);
    return offer;
  }

  #disconnect(id: string): void {
    void this.#connections.get(id)?.connection.close();
    this.#connections.delete(id);
  }

  #newId(): string {
    return `${this.#prefix}${++this.#lastId}`;
  }
}
