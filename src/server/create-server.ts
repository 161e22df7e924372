import type { IncomingMessage, ServerResponse } from 'node:http';
import { bridge } from '../acp/bridge/bridge.js';
import { chainOf } from '../acp/pipeline/conductor.js';
import type { Class } from '../api/schema-source.js';
import { disposable } from '../util/disposable.js';
import { acpListen } from './acp-entrances.js';
import { App } from './app.js';
import { componentOf, moduleComponent, type Program, runnable } from './components.js';
import { eitherFrontend, proxyFrontend, soleMcpFrontend } from './frontends.js';
import { httpEntrances } from './http-entrances.js';
import type { ListenOptions } from './http-host.js';
import { Lifecycle } from './lifecycle.js';
import { McpTrace } from './mcp-trace.js';
import type { AcpListenOptions, ServerOptions } from './options.js';

/** A module, ready to serve as an MCP server or as an ACP proxy. */
export interface Server extends AsyncDisposable {
  /** Serves stdio: as a proxy if a conductor speaks first, and otherwise as an MCP server. */
  listen(): Promise<void>;
  /** Serves MCP over HTTP and WebSocket. */
  listen(options: ListenOptions): Promise<{ url: string }>;
  /** Serves stdio as an ACP agent: starts `agent`, and sits in front of it. */
  wrap(agent: Program): Promise<void>;
  /** Serves that over HTTP and WebSocket instead. Each connection gets an agent of its own. */
  wrap(agent: Program, options: AcpListenOptions): Promise<{ url: string }>;
  /** A `node:http` listener that serves MCP at whatever path it is mounted on. */
  readonly handler: (request: IncomingMessage, response: ServerResponse) => void;
  /** A fetch handler that serves MCP at whatever path it is mounted on. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** Stops taking requests, lets open ones end within `limits.shutdownMs`, ends child processes and runs `@OnStop`. */
  close(): Promise<void>;
}

/** Checks a module and builds its chains. It serves nothing yet, and throws a `BootError` with every mistake. */
export function createServer(module: Class, options: ServerOptions = {}): Server {
  const app = new App(module, options);
  const { settings } = app;
  const trace = options.trace === undefined ? undefined : new McpTrace(options.trace, settings);
  const lifecycle = new Lifecycle(settings, (signal) => trace?.during(() => app.lease(signal)) ?? app.lease(signal));
  const chainSettings = { ...settings, trace: options.trace };
  const proxy = moduleComponent(app, 'proxy');
  let entrances: ReturnType<typeof httpEntrances> | undefined;
  const http = () => (entrances ??= httpEntrances(app, options, lifecycle, trace?.tap));

  const listen = async (where?: ListenOptions) => {
    if (where) return http().listen(where);
    const frontend = eitherFrontend(soleMcpFrontend(app), proxyFrontend([proxy, bridge(settings)], chainSettings));
    return lifecycle.listenOnStdio(trace?.onStdio(frontend) ?? frontend);
  };

  const wrap = async (agent: Program, where?: AcpListenOptions) => {
    const last = componentOf(agent, 'agent', settings);
    const components = [proxy, bridge(settings, last), last];
    const chain = { name: proxy.name, components, settings: chainSettings, lifecycle, options, held: app.mcp.held };
    return acpListen({ ...chain, role: 'agent' })(where);
  };

  const server: Omit<Server, keyof AsyncDisposable> = {
    listen: listen as Server['listen'],
    wrap: wrap as Server['wrap'],
    get handler() {
      return http().handler;
    },
    get fetch() {
      return http().fetch;
    },
    close: () => lifecycle.close(),
  };
  return runnable(
    disposable(server),
    'proxy',
    lifecycle.own(options.trace === undefined ? proxy : chainOf(proxy.name, [proxy], chainSettings)),
  );
}
