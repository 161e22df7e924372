import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { Lanes } from '../../rpc/lanes.js';
import type { PeerSettings } from '../../rpc/peer.js';
import { type Exchange, type Port, through } from '../../rpc/port.js';
import type { BridgeServer, Grant } from './bridge-server.js';
import type { Declared, Routes } from './bridged-connection.js';
import type { Component, Neighbours, Running } from '../pipeline/component.js';
import { isGone, sessionIdOf, SET_UPS, TEAR_DOWNS } from '../messages.js';

const isDeclared = (server: unknown): server is Declared => valueAt(server, 'type') === 'acp';

/** `value` with `leaf` at a path, and everything else as it was. */
function withValueAt(value: unknown, [key, ...rest]: string[], leaf: unknown): unknown {
  if (key === undefined) return leaf;
  const fields = isObject(value) ? value : {};
  return { ...fields, [key]: withValueAt(fields[key], rest, leaf) };
}

/** Makes any agent one that takes MCP servers over ACP. In front of an agent that already does, it changes nothing. */
class Bridge implements Running {
  readonly fromClient: Port;
  readonly fromAgent: Port;
  /** The best way in that the agent has. It has none if it is a v2 agent that takes no servers at all. */
  #transport: 'acp' | 'http' | 'stdio' | undefined = 'acp';
  #isV2 = false;
  #server: Promise<BridgeServer> | undefined;
  readonly #routes: Routes = new Map();
  readonly #grants = new Map<string | undefined, Grant[]>();
  /** Keeps what follows a set-up behind it while the listener starts. */
  readonly #order = new Lanes();

  constructor(
    private readonly neighbours: Neighbours,
    private readonly settings: PeerSettings,
  ) {
    const { client, agent } = neighbours;
    this.fromAgent = client;
    this.fromClient = through(agent, {
      request: (method, params, exchange) =>
        this.#order.run('', (next) => this.#request(method, params, exchange, next)),
      notify: (method, params) =>
        this.#order.run('', (next) => {
          const route = this.#routeOf(method, params);
          if (route) route.notify(String(valueAt(params, 'method')), valueAt(params, 'params'));
          else agent.notify(method, params);
          next();
        }),
    });
  }

  async close(): Promise<void> {
    await this.#server?.then(
      (server) => server.close(),
      () => undefined,
    );
  }

  #routeOf(method: string, params: unknown): Port | undefined {
    return method === 'mcp/message' && isObject(params)
      ? this.#routes.get((params.connectionId ?? params.requestId) as string)
      : undefined;
  }

  #request(method: string, params: unknown, exchange: Exchange, next: () => void): void {
    const { agent } = this.neighbours;
    const route = this.#routeOf(method, params);
    const servers = SET_UPS.has(method) && this.#transport !== 'acp' ? valueAt(params, 'mcpServers') : undefined;
    if (Array.isArray(servers) && servers.some(isDeclared)) {
      return void this.#setUp(method, params as JsonObject, servers, exchange)
        .catch((error: unknown) => exchange.reject(error))
        .finally(next);
    }
    if (route) route.request(String(valueAt(params, 'method')), valueAt(params, 'params'), exchange);
    else if (method === 'initialize')
      agent.request(
        method,
        params,
        exchange.derive((error, result) => exchange.settle(error, error ?? this.#advertise(result))),
      );
    else if (TEAR_DOWNS.has(method)) {
      const closing = exchange.derive((error, result) => {
        if (isGone(error)) this.#revoke(sessionIdOf(params));
        exchange.settle(error, result);
      });
      agent.request(method, params, closing);
    } else agent.request(method, params, exchange);
    next();
  }

  #advertise(result: unknown): unknown {
    this.#isV2 = valueAt(result, 'protocolVersion') === 2;
    const path = this.#isV2 ? ['capabilities', 'session', 'mcp'] : ['agentCapabilities', 'mcpCapabilities'];
    // Every v1 agent takes stdio servers.
    this.#transport =
      (['acp', 'http', 'stdio'] as const).find((name) => valueAt(result, ...path, name)) ??
      (this.#isV2 ? undefined : 'stdio');
    return this.#transport === 'acp' || !this.#transport
      ? result
      : withValueAt(result, [...path, 'acp'], this.#isV2 ? {} : true);
  }

  async #setUp(method: string, params: JsonObject, servers: unknown[], exchange: Exchange): Promise<void> {
    const { neighbours, settings } = this;
    const transport = this.#transport as 'http' | 'stdio' | undefined;
    const grants: Grant[] = [];
    let mcpServers = servers.filter((server) => !isDeclared(server));
    if (transport) {
      const bridge = await (this.#server ??= import('./bridge-server.js').then(({ BridgeServer }) =>
        new BridgeServer(neighbours.client, this.#routes, settings).listen(),
      ));
      mcpServers = servers.map((server) => {
        if (!isDeclared(server)) return server;
        const grant = bridge.grant(server);
        grants.push(grant);
        return { ...(this.#isV2 && { type: transport }), ...grant.declaration(transport) };
      });
    } else {
      const names = servers.filter(isDeclared).map(({ name }) => name);
      settings.logger.warn({}, `The agent takes no MCP servers, so it does not get the tools of ${names.join(', ')}`);
    }

    const setUp = exchange.derive((error, result) => {
      const id = sessionIdOf(result) ?? sessionIdOf(params);
      if (error) for (const grant of grants) grant.revoke();
      else this.#grants.set(id, [...(this.#grants.get(id) ?? []), ...grants]);
      exchange.settle(error, result);
    });
    neighbours.agent.request(method, { ...params, mcpServers }, setUp);
  }

  #revoke(sessionId: string | undefined): void {
    for (const grant of this.#grants.get(sessionId) ?? []) grant.revoke();
    this.#grants.delete(sessionId);
  }
}

/** The component that goes last before an agent. */
export function bridge(settings: PeerSettings): Component {
  return { name: 'bridge', start: (neighbours) => new Bridge(neighbours, settings) };
}
