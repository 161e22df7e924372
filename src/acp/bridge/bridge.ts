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

/** Lets any agent use MCP servers that are offered over ACP. If the agent supports those itself, it changes nothing. */
class Bridge implements Running {
  readonly fromClient: Port;
  readonly fromAgent: Port;
  /** The best MCP transport that the agent supports. Unset if it takes none that we can offer. */
  #transport: 'acp' | 'http' | 'stdio' | undefined = 'acp';
  #isV2 = false;
  #server: Promise<BridgeServer> | undefined;
  readonly #routes: Routes = new Map();
  readonly #grants = new Map<string | undefined, Set<Grant>>();
  /** Keeps later messages from overtaking a set-up that waits for the bridge's server to start. */
  readonly #order = new Lanes();

  constructor(
    private readonly neighbours: Neighbours,
    private readonly settings: PeerSettings,
    private readonly isAgentElsewhere: boolean,
  ) {
    const { client, agent } = neighbours;
    this.fromAgent = client;
    this.fromClient = through(agent, {
      request: (method, params, exchange) =>
        this.#order.run('', (release) => this.#request(method, params, exchange, release)),
      notify: (method, params) =>
        this.#order.run('', (release) => {
          const route = this.#routeOf(method, params);
          if (route) route.notify(String(valueAt(params, 'method')), valueAt(params, 'params'));
          else agent.notify(method, params);
          release();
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

  #request(method: string, params: unknown, exchange: Exchange, release: () => void): void {
    const { agent } = this.neighbours;
    const route = this.#routeOf(method, params);
    const servers = SET_UPS.has(method) && this.#transport !== 'acp' ? valueAt(params, 'mcpServers') : undefined;
    if (Array.isArray(servers) && servers.some(isDeclared)) {
      return void this.#setUp(method, params as JsonObject, servers, exchange)
        .catch((error: unknown) => exchange.reject(error))
        .finally(release);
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
    release();
  }

  #advertise(result: unknown): unknown {
    this.#isV2 = valueAt(result, 'protocolVersion') === 2;
    const path = this.#isV2 ? ['capabilities', 'session', 'mcp'] : ['agentCapabilities', 'mcpCapabilities'];
    // Every v1 agent takes stdio servers.
    this.#transport =
      (['acp', 'http', 'stdio'] as const).find((name) => valueAt(result, ...path, name)) ??
      (this.#isV2 ? undefined : 'stdio');
    // Our listener and our relay are on this machine alone.
    if (this.isAgentElsewhere && this.#transport !== 'acp') this.#transport = undefined;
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
      const cause = this.isAgentElsewhere ? 'is on another machine, and takes no MCP over ACP' : 'takes no MCP servers';
      settings.logger.warn({}, `The agent ${cause}, so it does not get the tools of ${names.join(', ')}`);
    }

    const setUp = exchange.derive((error, result) => {
      const id = sessionIdOf(result) ?? sessionIdOf(params);
      if (error) for (const grant of grants) grant.revoke();
      else this.#keep(id, grants);
      exchange.settle(error, result);
    });
    neighbours.agent.request(method, { ...params, mcpServers }, setUp);
  }

  /**
   * A session that is set up again has new grants. Each replaces the earlier ones for its server only once it is used,
   * since an agent that has the session open may keep the connections that it has.
   */
  #keep(sessionId: string | undefined, grants: readonly Grant[]): void {
    const kept = this.#grants.get(sessionId) ?? new Set();
    this.#grants.set(sessionId, kept);
    for (const grant of grants) {
      kept.add(grant);
      void grant.used.then(() => {
        for (const earlier of kept) {
          if (!kept.has(grant) || grants.includes(earlier)) break;
          if (earlier.name === grant.name && kept.delete(earlier)) earlier.revoke();
        }
      });
    }
  }

  #revoke(sessionId: string | undefined): void {
    for (const grant of this.#grants.get(sessionId) ?? []) grant.revoke();
    this.#grants.delete(sessionId);
  }
}

/** The component that goes last before an agent. */
export function bridge(settings: PeerSettings, agent?: Component): Component {
  return { name: 'bridge', start: (neighbours) => new Bridge(neighbours, settings, agent?.isElsewhere ?? false) };
}
