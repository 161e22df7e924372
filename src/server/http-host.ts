import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { within } from '../api/awaitable.js';
import { Problems } from '../api/boot-error.js';
import { McpConnection } from '../mcp/connection.js';
import { HttpEndpoint } from '../mcp/http-endpoint.js';
import { FetchExchange } from '../transport/fetch-http.js';
import { isLoopback } from '../transport/http.js';
import { NodeExchange } from '../transport/node-http.js';
import { acceptWebSocket } from '../transport/web-socket.js';
import type { App } from './app.js';
import type { Lifetime } from './lifetime.js';
import type { ServerOptions } from './options.js';

/** Where to serve HTTP. */
export interface ListenOptions {
  /** 0 takes any free port. */
  port: number;
  /** By default `127.0.0.1`. */
  host?: string;
  /** By default `/mcp`. */
  path?: string;
}

/** Longer than the 60 s after which load balancers commonly drop an idle connection, so that they close it first. */
const KEEP_ALIVE_MS = 65_000;
/** How long the last replies get to reach slow clients. */
const LINGER_MS = 1000;

/** An app's MCP endpoint, on a port of its own or inside another framework. */
export class HttpHost {
  readonly #endpoint: HttpEndpoint;
  readonly #listeners: ReturnType<typeof createServer>[] = [];
  #isStarted = false;

  /** Throws a `BootError` if the module is unsafe to serve over HTTP. */
  constructor(
    private readonly app: App,
    options: ServerOptions,
    private readonly lifetime: Lifetime,
  ) {
    const problems = new Problems();
    for (const { scopes, target } of Object.values(app.registry.shelves).flatMap((shelf) => [...shelf.values()])) {
      if (scopes.length > 0)
        problems.add(
          'SCOPES_WITHOUT_AUTH',
          target.where,
          'has scopes, but nothing checks tokens. Give createServer the `auth` option.',
        );
    }
    problems.check();

    this.#endpoint = new HttpEndpoint({
      allowedHosts: options.allowedHosts,
      allowedOrigins: options.allowedOrigins,
      settings: app.settings,
      connect: (client, _origin, sessionId) => new McpConnection(app.mcp, client, sessionId),
      ready: () => this.#isStarted || this.#start(),
    });
    lifetime.add(() => this.#close());
  }

  readonly handler = (request: IncomingMessage, response: ServerResponse): void => {
    this.#endpoint.handle(new NodeExchange(request, response));
  };

  readonly fetch = (request: Request): Promise<Response> => {
    const exchange = new FetchExchange(request);
    this.#endpoint.handle(exchange);
    return exchange.response;
  };

  async listen({ port, host = '127.0.0.1', path: given = '/mcp' }: ListenOptions): Promise<{ url: string }> {
    const { limits, logger } = this.app.settings;
    const path = given.replace(/^\/?/, '/');
    await this.#start();
    const listener = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) =>
      this.#endpoint.handle(new NodeExchange(request, response), path),
    );
    listener.on('upgrade', (request, socket, head) => {
      const upgrade = { request, socket, head };
      void this.#endpoint.upgrade(upgrade, path, (origin, onLink) => acceptWebSocket(upgrade, origin, limits, onLink));
    });
    await once(listener.listen(port, host), 'listening');
    this.#listeners.push(listener);
    this.lifetime.hearSignals();

    const bound = listener.address() as AddressInfo;
    if (!isLoopback(bound.address))
      logger.warn({}, `Listening on ${host} without \`auth\`: anyone who can reach it can use every tool`);
    return { url: `http://${host.includes(':') ? `[${host}]` : host}:${bound.port}${path}` };
  }

  async #start(): Promise<void> {
    await this.lifetime.start();
    this.#isStarted = true;
  }

  async #close(): Promise<void> {
    // The port stays open while requests drain, since the answer to a question comes by a new request.
    await this.app.mcp.drain();
    await this.#endpoint.close();
    await nextTurn();
    await Promise.all(
      this.#listeners.map(async (listener) => {
        await within(LINGER_MS, once(listener.close(), 'close'));
        listener.closeAllConnections();
      }),
    );
  }
}
