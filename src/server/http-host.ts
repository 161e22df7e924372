import type { IncomingMessage, ServerResponse } from 'node:http';
import { ResourceServer } from '../auth/resource-server.js';
import { messageOf, shuttingDown } from '../common/errors.js';
import { checkOptionNames } from '../common/option-names.js';
import { Problems } from '../common/problems.js';
import { McpConnection } from '../mcp/connection.js';
import { HttpEndpoint } from '../mcp/http/endpoint.js';
import type { Tap } from '../rpc/tap.js';
import { FetchExchange } from '../transport/fetch-http.js';
import type { HttpExchange } from '../transport/http.js';
import { type HttpListener, listenOnPort } from '../transport/http-listener.js';
import { NodeExchange } from '../transport/node-http.js';
import { acceptWebSocket } from '../transport/web-socket.js';
import { refuseInWorkerd } from '../util/workerd.js';
import type { App } from './app.js';
import type { Lifecycle } from './lifecycle.js';
import type { ServerOptions } from './options.js';
import { type PublicPages, servePublicPage } from './public-pages.js';

/** Where to serve HTTP. */
export interface ListenOptions {
  /** 0 takes any free port. */
  port: number;
  /** By default `127.0.0.1`. */
  host?: string;
  /** By default `/mcp`. */
  path?: string;
}

/** An app's MCP endpoint, on a port of its own or inside another framework. */
export class HttpHost {
  readonly #endpoint: HttpEndpoint;
  readonly #pages: PublicPages;
  readonly #listeners: HttpListener[] = [];
  #isStarted = false;

  constructor(
    private readonly app: App,
    private readonly options: ServerOptions,
    private readonly lifecycle: Lifecycle,
    tap?: () => Tap,
  ) {
    const { auth, healthPath = '/health' } = options;
    const authenticator = auth && new ResourceServer(auth, app.settings.info.name, app.settings.logger);
    this.#pages = { healthPath, health: () => this.#health(), metadata: authenticator?.metadata };
    this.#endpoint = new HttpEndpoint({
      authenticator,
      rateLimit: options.rateLimit,
      publicUrl: auth?.resource,
      allowedHosts: options.allowedHosts,
      allowedOrigins: options.allowedOrigins,
      settings: { ...app.settings, tap },
      held: app.mcp.held,
      connect: (client, _origin, sessionId) => new McpConnection(app.mcp, client, sessionId),
      ready: () => this.#isStarted || (lifecycle.isClosing ? Promise.reject(shuttingDown()) : this.#start()),
    });
    lifecycle.add(() => this.#close());
  }

  handler(request: IncomingMessage, response: ServerResponse): void {
    this.#serve(new NodeExchange(request, response));
  }

  fetch(request: Request): Promise<Response> {
    const exchange = new FetchExchange(request);
    this.#serve(exchange);
    return exchange.response;
  }

  async listen(where: ListenOptions): Promise<{ url: string }> {
    refuseInWorkerd('listen on a port', 'Export { fetch: server.fetch }.');
    const problems = new Problems();
    checkOptionNames(where, ['port', 'host', 'path'], 'listen', problems);
    problems.check();
    const { path: given = '/mcp' } = where;
    const { limits, logger } = this.app.settings;
    const path = given.replace(/^\/?/, '/');
    await this.#start();
    const listener = await listenOnPort(
      where,
      (http) => this.#serve(http, path),
      (upgrade) =>
        void this.#endpoint.upgrade(upgrade, path, (origin, onLink, budget) => {
          if (this.lifecycle.isClosing) throw shuttingDown();
          return acceptWebSocket(upgrade, { subprotocol: 'mcp' }, origin, limits, budget, onLink);
        }),
    );
    this.#listeners.push(listener);
    this.lifecycle.hearSignals();

    if (!this.options.auth && !listener.isLoopback)
      logger.warn({}, `Listening on ${listener.origin} without \`auth\`: anyone who can reach it can use every tool`);
    return { url: listener.origin + path };
  }

  #serve(http: HttpExchange, path?: string): void {
    if (!servePublicPage(http, this.#pages)) this.#endpoint.handle(http, path);
  }

  /** Inside another framework the app starts on its first request, and that is often a health probe. */
  async #health(): Promise<string> {
    try {
      if (!this.#isStarted && !this.lifecycle.isClosing) await this.#start();
      return this.lifecycle.isClosing ? 'draining' : 'ok';
    } catch (err) {
      this.app.settings.logger.error({ err }, `Starting failed: ${messageOf(err)}`);
      return 'failed';
    }
  }

  async #start(): Promise<void> {
    await this.lifecycle.start();
    const { replica } = this.app.mcp;
    if (replica && this.options.backend?.isShared) await this.#endpoint.share(replica);
    this.#isStarted = true;
  }

  async #close(): Promise<void> {
    // The port stays open while requests drain, since the answer to a question comes by a new request.
    await this.app.mcp.drain();
    await this.#endpoint.close();
    await Promise.all(this.#listeners.map((listener) => listener.close()));
  }
}
