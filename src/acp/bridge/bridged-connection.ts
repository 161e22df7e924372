import { randomUUID } from 'node:crypto';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { LegacyFront } from '../../mcp/client/legacy-front.js';
import type { Connection } from '../../mcp/connection.js';
import { legacyProfile } from '../../mcp/eras/legacy.js';
import { META } from '../../mcp/eras/versions.js';
import { deadEnd, type Exchange, type Port, send, through } from '../../rpc/port.js';
import { readError } from '../../rpc/wire.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { tunnel } from '../module/tool-host.js';

/** A `type: "acp"` server that some component before the bridge provides. */
export interface Declared {
  readonly name: string;
  readonly serverId: string;
}

/** Where to deliver an `mcp/message` from a server's provider, by the request id or connection id that it names. */
export type Routes = Map<string, Port>;

/**
 * Rewrites a message's subscription id. It is the id of the listen request, which differs on each side of the bridge.
 */
function withSubscriptionId(value: unknown, id: unknown): unknown {
  if (valueAt(value, '_meta', META.subscriptionId) === undefined) return value;
  const { _meta, ...rest } = value as JsonObject;
  return { ...rest, _meta: { ...(_meta as JsonObject), [META.subscriptionId]: id } };
}

/**
 * An agent's MCP connection to the bridge, in either era. It forwards requests over ACP to the component that provides
 * the server, in the current shape of MCP over ACP or else in the older one (`mcp/connect`).
 */
export class BridgedConnection implements Connection {
  version: string | undefined;
  /** What answers a client that sent `initialize`. */
  #session: (Port & { close(): void }) | undefined;
  /** Sends requests to the provider in the current shape, each as an `mcp/message` that names the server. */
  readonly #provider = through(deadEnd(), {
    request: (method, params, exchange) => this.#forward(method, params, exchange),
  });

  constructor(
    private readonly server: Declared,
    private readonly upstream: Port,
    private readonly routes: Routes,
    private readonly client: Port,
  ) {}

  request(method: string, params: unknown, exchange: Exchange): void {
    if (valueAt(params, '_meta', META.version) !== undefined) return this.#forward(method, params, exchange);
    if (method === 'initialize') return exchange.follow(this.#initialize(isObject(params) ? params : {}));
    (this.#session ?? new LegacyFront(this.#provider, this.client, legacyProfile({}))).request(
      method,
      params,
      exchange,
    );
  }

  notify(method: string, params: unknown): void {
    if (method !== 'notifications/cancelled') this.#session?.notify(method, params);
  }

  pressure(): Promise<void> | undefined {
    return this.client.pressure();
  }

  close(): Promise<void> {
    this.#session?.close();
    this.#session = undefined;
    return Promise.resolve();
  }

  #forward(method: string, params: unknown, exchange: Exchange): void {
    const requestId = randomUUID();
    const { back = deadEnd(), id } = exchange;
    this.routes.set(
      requestId,
      through(back, { notify: (name, details) => back.notify(name, withSubscriptionId(details, id)) }),
    );
    const forwarded = exchange.derive((failure, reply) => {
      this.routes.delete(requestId);
      const error = valueAt(reply, 'error');
      exchange.settle(
        failure ?? (error == null ? undefined : readError(error)),
        withSubscriptionId(valueAt(reply, 'result'), id),
      );
    });
    tunnel(this.upstream, { serverId: this.server.serverId, requestId }).request(method, params, forwarded);
  }

  async #initialize(params: JsonObject): Promise<unknown> {
    await this.close();
    const profile = legacyProfile(params);
    const front = new LegacyFront(this.#provider, this.client, profile);
    this.version = profile.version;
    this.#session = front;
    try {
      return await front.open(this.server.name);
    } catch (error) {
      const connection = await this.#connectInOlderShape().catch(() => Promise.reject(error as Error));
      this.#session = connection;
      return send(connection, 'initialize', params);
    }
  }

  /** Connects with `mcp/connect`, for a provider of the older shape. The client's messages then pass unchanged. */
  async #connectInOlderShape(): Promise<Port & { close(): void }> {
    const { upstream, routes, server } = this;
    const connectionId = valueAt(await send(upstream, 'mcp/connect', { serverId: server.serverId }), 'connectionId');
    if (typeof connectionId !== 'string')
      throw new RpcError(ErrorCode.internalError, 'mcp/connect gave no connectionId');
    routes.set(connectionId, this.client);
    const close = () => {
      routes.delete(connectionId);
      send(upstream, 'mcp/disconnect', { connectionId }).catch(() => undefined);
    };
    return { ...tunnel(upstream, { connectionId }), close };
  }
}
