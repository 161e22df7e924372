import type { Replica } from '../../backend/replica.js';
import { SessionlessAdmission } from '../../http/admission.js';
import { BaseEndpoint, type BaseOptions, METHODS, refusal, statusOf } from '../../http/base-endpoint.js';
import { isRequestId } from '../../rpc/dialect.js';
import { Peer, type PeerSettings } from '../../rpc/peer.js';
import { deadEnd, type Origin, type RequestId } from '../../rpc/port.js';
import { header, type HttpExchange, type HttpHead, type ResponseHeaders } from '../../transport/http.js';
import type { HttpOutlet, ReplyRules } from '../../transport/http-outlet.js';
import type { Frontend } from '../../transport/serve.js';
import { andThen, type Awaitable, recovering } from '../../util/awaitable.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { mcpDialect, mcpFrontend } from '../connection.js';
import { claimsModern } from '../eras/detect.js';
import { MODERN_STATUS, unsupportedVersion } from '../eras/modern.js';
import { BATCH_VERSION, LEGACY_VERSIONS, META, MODERN_VERSION } from '../eras/versions.js';
import { checkStandardHeaders } from './mirrored-headers.js';
import { type Connect, HttpSessions } from './sessions.js';

const NO_CLIENT = deadEnd();
const SINGLE = mcpDialect(() => undefined);
const BATCHING = mcpDialect(() => BATCH_VERSION);

const IN_SESSION: ReplyRules = { statusOf, leavingCancels: false };
const SESSIONLESS: ReplyRules = { statusOf, leavingCancels: true };
const MODERN: ReplyRules = {
  statusOf: (error) => MODERN_STATUS.get(error.code) ?? statusOf(error),
  leavingCancels: true,
};

/** Some clients send the header empty until they have an id. */
function sessionIdOf({ headers }: HttpHead): string | undefined {
  const id = header(headers, 'mcp-session-id');
  return id === '' ? undefined : id;
}

/** The options of an `HttpEndpoint`. */
export interface EndpointOptions extends BaseOptions {
  connect: Connect;
}

/** MCP's Streamable HTTP transport in both eras, and the upgrades that share its port. */
export class HttpEndpoint extends BaseEndpoint<EndpointOptions> {
  sessions: HttpSessions;
  readonly #sessionlessSettings: PeerSettings;

  constructor(options: EndpointOptions) {
    const { settings } = options;
    super(options, 'MCP', { name: 'sessions', value: settings.limits.sessions });
    this.#sessionlessSettings = { ...settings, admission: new SessionlessAdmission(settings, this.admission) };
    this.sessions = new HttpSessions(options.connect, this.connectedSettings);
  }

  /** Keeps sessions and the rate limit in the backend, for all replicas. Call it before the first request. */
  async share(replica: Replica): Promise<void> {
    this.admission.store = replica.store;
    const { ReplicatedSessions } = await import('./replicated-sessions.js');
    if (!(this.sessions instanceof ReplicatedSessions))
      this.sessions = new ReplicatedSessions(this.options.connect, replica, this.connectedSettings);
  }

  /** Ends every session and upgraded connection. */
  async close(): Promise<void> {
    await Promise.all([this.sessions.closeAll(), ...[...this.links.values()].map((served) => served.cutOff())]);
  }

  protected frontendFor(origin: Origin): Frontend {
    return mcpFrontend((client) => this.options.connect(client, origin));
  }

  protected route(http: HttpExchange, origin: Origin, headers: ResponseHeaders): Awaitable<void> {
    if (http.method === 'POST')
      return this.readMessage(http, origin, headers, (message) => this.#post(http, origin, headers, message));
    const id = sessionIdOf(http);
    if (id === undefined || (http.method !== 'GET' && http.method !== 'DELETE')) {
      headers.allow = id === undefined ? 'POST' : METHODS;
      throw refusal(405, 'Method not allowed: send MCP messages by POST');
    }
    return andThen(this.sessions.find(id, origin), (session) => {
      if (http.method === 'DELETE') return this.sessions.end(session).then(() => http.respond(200, headers));
      const outlet = this.streamOutlet(http, origin, headers, IN_SESSION);
      outlet.endWithAuth();
      return session.stream(outlet, header(http.headers, 'last-event-id'));
    });
  }

  /** No peer sees what HTTP refuses, so the tap is told here. A 405 only says that there is no stream to open. */
  protected override responseTo(thrown: unknown, headers: ResponseHeaders, id: RequestId | null, message?: unknown) {
    const response = super.responseTo(thrown, headers, id);
    const tap = response.status === 405 ? undefined : this.options.settings.tap?.();
    if (message !== undefined) tap?.received(message);
    tap?.sent(response.body);
    return response;
  }

  #post(http: HttpExchange, origin: Origin, headers: ResponseHeaders, message: unknown): void {
    const fields = isObject(message) ? message : {};
    void recovering(
      () => this.#deliver(http, origin, headers, message, fields),
      (thrown) => {
        // It may repeat much of the request.
        const { status, body } = this.responseTo(thrown, headers, isRequestId(fields.id) ? fields.id : null, message);
        this.outlet(http, origin, headers, SESSIONLESS).respond(status, body);
      },
    );
  }

  #deliver(
    http: HttpExchange,
    origin: Origin,
    headers: ResponseHeaders,
    message: unknown,
    fields: JsonObject,
  ): Awaitable<void> {
    const { id, method, params } = fields;
    const version = header(http.headers, 'mcp-protocol-version');
    const sessionId = sessionIdOf(http);
    const claimed = valueAt(params, '_meta', META.version);
    const isModern = claimsModern(claimed, sessionId !== undefined);
    const opensSession = method === 'initialize' && id !== undefined && !isModern;

    if (opensSession) {
      const session = this.sessions.open(origin);
      const outlet = this.outlet(http, origin, headers, IN_SESSION);
      outlet.beforeHead((error) => {
        if (!error) return void (headers['mcp-session-id'] = session.id);
        this.gate.explain(error, headers);
        void this.sessions.close(session);
      });
      return session.receive(message, outlet);
    }
    if (isModern || version === MODERN_VERSION) {
      if (id !== undefined && typeof method === 'string') checkStandardHeaders(http.headers, method, params);
      const outlet = this.outlet(http, origin, headers, MODERN);
      if (method === 'subscriptions/listen') outlet.endWithAuth();
      return this.#serveSessionless(message, outlet);
    }
    if (version !== undefined && !LEGACY_VERSIONS.includes(version)) throw unsupportedVersion(version);
    if (Array.isArray(message) && message.some((item) => valueAt(item, 'method') === 'initialize'))
      throw refusal(400, 'Invalid request: initialize must not be part of a batch');
    // A request without the version header is taken to be of the one revision that allows batches.
    const dialect = (version ?? BATCH_VERSION) === BATCH_VERSION ? BATCHING : SINGLE;
    if (sessionId === undefined)
      return this.#serveSessionless(message, this.outlet(http, origin, headers, SESSIONLESS), dialect);
    return this.sessions.deliver(sessionId, message, this.outlet(http, origin, headers, IN_SESSION));
  }

  /**
   * A request outside any session gets a peer of its own, so that the request ids of different callers cannot collide.
   */
  #serveSessionless(message: unknown, outlet: HttpOutlet, dialect = SINGLE): void {
    const peer = new Peer(outlet, dialect, this.#sessionlessSettings);
    peer.handler = this.options.connect(NO_CLIENT, outlet.origin);
    peer.receive(message);
  }
}
