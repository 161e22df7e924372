import { STATUS_CODES } from 'node:http';
import { ErrorCode, RpcError } from '../api/errors.js';
import type { Limits } from '../api/limits.js';
import { senderOf } from '../auth/caller-key.js';
import { Refusal, toRpcError } from '../common/errors.js';
import { HeldMemory, OVERHEAD_BYTES } from '../common/held-memory.js';
import { overLimit } from '../common/limits.js';
import { Shares } from '../common/shares.js';
import type { PeerSettings } from '../rpc/peer.js';
import type { Origin, RequestId } from '../rpc/port.js';
import { parseError, writeError } from '../rpc/wire.js';
import { BodyBudget } from '../transport/body-budget.js';
import { header, type HttpExchange, type HttpHead, type ResponseHeaders } from '../transport/http.js';
import { HttpOutlet, type ReplyRules } from '../transport/http-outlet.js';
import type { Link } from '../transport/link.js';
import { NodeHead } from '../transport/node-http.js';
import { OutputBudget } from '../transport/output-budget.js';
import { type Frontend, serve, type Served } from '../transport/serve.js';
import type { Budgets, Upgrade } from '../transport/web-socket.js';
import { andThen, type Awaitable, recovering } from '../util/awaitable.js';
import { EndpointAdmission } from './admission.js';
import { type GateOptions, HttpGate } from './gate.js';
import type { RateLimit } from './rate-limit.js';

/** The HTTP methods of both protocols. */
export const METHODS = 'GET, POST, DELETE, OPTIONS';

/** The HTTP status that goes with an error. */
export function statusOf(error: RpcError): number {
  if (error instanceof Refusal) return error.status;
  return error.code === ErrorCode.parseError || error.code === ErrorCode.invalidRequest ? 400 : 200;
}

/** The error for a request that HTTP itself refuses. */
export const refusal = (status: number, message: string): Refusal =>
  new Refusal(status, ErrorCode.invalidRequest, message);

/** The options of every endpoint. */
export interface BaseOptions extends GateOptions {
  settings: PeerSettings;
  /** The app's, if its sessions count towards one. */
  held?: HeldMemory;
  rateLimit?: RateLimit;
  /** Resolves when the app has started. */
  ready?: () => Awaitable<unknown>;
}

/** What MCP and ACP share over HTTP: who is let in, the budgets, refusals, and the connections that stay open. */
export abstract class BaseEndpoint<Options extends BaseOptions> {
  protected readonly gate: HttpGate;
  protected readonly held: HeldMemory;
  protected readonly admission: EndpointAdmission;
  protected readonly output: OutputBudget;
  protected readonly connectedSettings: PeerSettings;
  protected readonly links = new Map<Link, Served>();
  readonly #unfinishedBytes = new Shares();
  readonly #linkCounts = new Shares();

  constructor(
    protected readonly options: Options,
    private readonly protocol: 'MCP' | 'ACP',
    /** The limit on its links. */
    private readonly linkLimit: { name: keyof Limits; value: number },
  ) {
    const { settings } = options;
    this.held = options.held ?? new HeldMemory(settings.limits);
    this.admission = new EndpointAdmission(settings, this.held, options.rateLimit);
    this.output = new OutputBudget(settings, senderOf);
    this.connectedSettings = { ...settings, admission: this.admission };
    this.gate = new HttpGate(options);
  }

  /** Answers a request whose caller has been let in. What it throws is the response. */
  protected abstract route(http: HttpExchange, origin: Origin, headers: ResponseHeaders): Awaitable<void>;

  /** What a caller's link is served. */
  protected abstract frontendFor(origin: Origin): Frontend;

  /** Answers one request. With a `path`, any other is not found. */
  handle(http: HttpExchange, path?: string): void {
    const headers: ResponseHeaders = {};
    void recovering(
      () => {
        this.#check(http, headers, path);
        if (http.method === 'OPTIONS') return preflight(http, headers);
        return andThen(this.#admit(http, 'http'), (origin) => this.route(http, origin, headers));
      },
      (thrown) => this.refuse(http, headers, thrown),
    );
  }

  /** Serves a connection that changes protocol, under the same checks. `accept` completes its handshake. */
  async upgrade(
    upgrade: Upgrade,
    path: string | undefined,
    accept: (origin: Origin, onLink: (link: Link) => void, budgets: Budgets) => Awaitable<void>,
  ): Promise<void> {
    const head = new NodeHead(upgrade.request);
    upgrade.socket.on('error', () => upgrade.socket.destroy());
    let giveBack: (() => void) | undefined;
    try {
      this.#check(head, {}, path);
      const origin = await this.#admit(head, 'websocket');
      const place = (giveBack = this.takePlace(origin));
      const onLink = (link: Link) => {
        giveBack = undefined;
        this.serveLink(link, origin, place);
      };
      await accept(origin, onLink, { input: this.#budgetOf(origin), output: this.output });
    } catch (thrown) {
      const headers: ResponseHeaders = { connection: 'close' };
      const { status, body } = this.responseTo(thrown, headers, null);
      const lines = Object.entries({ ...headers, 'content-length': Buffer.byteLength(body) }).map(
        ([name, value]) => `${name}: ${value}\r\n`,
      );
      upgrade.socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}\r\n${lines.join('')}\r\n${body}`);
    } finally {
      giveBack?.();
    }
  }

  /** Counts one more link, or throws if its caller has no room. Gives the function that gives the place back. */
  protected takePlace(origin: Origin): () => void {
    const [sender, { name, value }] = [senderOf(origin), this.linkLimit];
    if (!this.#linkCounts.admits(sender, value)) throw overLimit(name, value, 'Too many connections');
    this.held.check(sender, OVERHEAD_BYTES.connection);
    const releases = [this.#linkCounts.take(sender), this.held.take(sender, OVERHEAD_BYTES.connection)];
    return () => releases.forEach((release) => release());
  }

  /** Serves a link until either end closes it, and then gives its place back. */
  protected serveLink(link: Link, origin: Origin, giveBack: () => void): void {
    const served: Served = serve(link, this.frontendFor(origin), this.connectedSettings, (failure) => {
      void served.cutOff(failure).then(() => this.links.delete(link) && giveBack());
    });
    this.links.set(link, served);
  }

  /** Reads the JSON of a POST, and gives it with the body that it came from. A bad one is refused instead. */
  protected readMessage(
    http: HttpExchange,
    origin: Origin,
    headers: ResponseHeaders,
    deliver: (message: unknown, body: unknown) => void,
  ): void {
    const type = header(http.headers, 'content-type');
    const isJson = type === 'application/json' || type === undefined || /^\s*application\/json\s*(;|$)/i.test(type);
    if (!isJson) throw refusal(415, 'The Content-Type must be application/json');
    http.read(this.#budgetOf(origin), (error, body) => {
      const fault = error ?? (typeof body === 'string' ? this.admission.screen(body, origin) : undefined);
      if (fault) return this.refuse(http, headers, fault);
      let message = body;
      try {
        if (typeof body === 'string') message = JSON.parse(body);
      } catch (cause) {
        return this.refuse(http, headers, parseError(cause));
      }
      deliver(message, body);
    });
  }

  protected outlet(http: HttpExchange, origin: Origin, headers: ResponseHeaders, rules: ReplyRules): HttpOutlet {
    const outlet = new HttpOutlet(http, origin, headers, rules, this.output);
    outlet.beforeHead((error) => error && this.gate.explain(error, headers));
    return outlet;
  }

  /** The outlet of a GET, which counts as a connection while it is open. */
  protected streamOutlet(http: HttpExchange, origin: Origin, headers: ResponseHeaders, rules: ReplyRules): HttpOutlet {
    this.held.check(senderOf(origin), OVERHEAD_BYTES.connection);
    const outlet = this.outlet(http, origin, headers, rules);
    outlet.whenEnded(this.held.take(senderOf(origin), OVERHEAD_BYTES.connection));
    return outlet;
  }

  protected refuse(http: HttpExchange, headers: ResponseHeaders, thrown: unknown): void {
    const { status, body } = this.responseTo(thrown, headers, null);
    http.respond(status, headers, body);
  }

  protected responseTo(thrown: unknown, headers: ResponseHeaders, id: RequestId | null) {
    const isDeliberate = thrown instanceof RpcError;
    if (!isDeliberate)
      this.options.settings.logger.error({ err: thrown }, `A request failed: ${toRpcError(thrown).message}`);
    const error = isDeliberate ? thrown : new Refusal(500, ErrorCode.internalError, 'Internal error');
    this.gate.explain(error, headers);
    headers['content-type'] = 'application/json';
    return { status: Math.max(statusOf(error), 400), body: writeError(id, error) };
  }

  #check(head: HttpHead, headers: ResponseHeaders, path: string | undefined): void {
    this.gate.check(head, headers);
    if (path !== undefined && head.path !== path && head.path !== `${path}/`)
      throw refusal(404, `Not found: ${this.protocol} is served at ${path}`);
  }

  #budgetOf(origin: Origin): BodyBudget {
    return new BodyBudget(this.options.settings.limits, this.#unfinishedBytes, () => senderOf(origin));
  }

  #admit(head: HttpHead, network: Origin['network']): Awaitable<Origin> {
    return andThen(this.options.ready?.(), () => this.gate.identify(head, network));
  }
}

function preflight(http: HttpExchange, headers: ResponseHeaders): void {
  if ('access-control-allow-origin' in headers) {
    headers['access-control-allow-methods'] = METHODS;
    // Tools choose the names of their own Mcp-Param headers, so no fixed list would do.
    headers['access-control-allow-headers'] = header(http.headers, 'access-control-request-headers') ?? '';
    headers['access-control-max-age'] = 600;
  }
  http.respond(204, { ...headers, allow: METHODS });
}
