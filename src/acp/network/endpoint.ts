import { callerKey, senderOf } from '../../auth/caller-key.js';
import { InsufficientScope } from '../../auth/refusals.js';
import { Refusal, shuttingDown } from '../../common/errors.js';
import { networkConnections } from '../../common/limits.js';
import { BaseEndpoint, type BaseOptions, METHODS, refusal } from '../../http/base-endpoint.js';
import { isRequestId } from '../../rpc/dialect.js';
import type { Origin } from '../../rpc/port.js';
import { faultOf } from '../../rpc/wire.js';
import { header, type HttpExchange, type ResponseHeaders } from '../../transport/http.js';
import type { ReplyRules } from '../../transport/http-outlet.js';
import type { Link } from '../../transport/link.js';
import type { Frontend } from '../../transport/serve.js';
import { andThen, type Awaitable, recovering } from '../../util/awaitable.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { sessionIdOf } from '../messages.js';
import { proxyInitializeSpelling } from '../pipeline/envelope.js';
import { HttpConnection } from './http-connection.js';
import { SessionStreams } from './session-streams.js';

const CONNECTION_ID = 'acp-connection-id';
const SESSION_ID = 'acp-session-id';

/** The agent's own errors come with 200, since clients read the body of no other status as a reply. */
const RULES: ReplyRules = {
  statusOf: (error) => (error instanceof Refusal ? error.status : 200),
  leavingCancels: false,
};

/** The options of an `AcpEndpoint`. */
export interface AcpEndpointOptions extends BaseOptions {
  frontendFor(origin: Origin): Frontend;
}

/** ACP's Streamable HTTP transport, and the WebSockets that share its path. */
export class AcpEndpoint extends BaseEndpoint<AcpEndpointOptions> {
  readonly #connections = new Map<string, HttpConnection>();
  #isClosing = false;

  constructor(options: AcpEndpointOptions) {
    super(options, 'ACP', { name: 'connections', value: networkConnections(options.settings.limits) });
  }

  /** Takes no more connections, gives open requests and turns `limits.shutdownMs`, and ends each chain. */
  async close(): Promise<void> {
    this.#isClosing = true;
    await Promise.all(
      [...this.links].map(([link, served]) => served.close().finally(() => link.close(shuttingDown()))),
    );
  }

  protected frontendFor(origin: Origin): Frontend {
    return this.options.frontendFor(origin);
  }

  protected override takePlace(origin: Origin): () => void {
    if (this.#isClosing) throw shuttingDown();
    return super.takePlace(origin);
  }

  /** A handshake may end after the links were closed. */
  protected override serveLink(link: Link, origin: Origin, giveBack: () => void): void {
    if (this.#isClosing) link.close(shuttingDown());
    else super.serveLink(link, origin, giveBack);
  }

  protected route(http: HttpExchange, origin: Origin, headers: ResponseHeaders): Awaitable<void> {
    if (http.method === 'POST') {
      return this.readMessage(http, origin, headers, (message, body) => {
        void recovering(
          () => this.#post(http, origin, headers, checked(message), String(body)),
          (thrown) => this.refuse(http, headers, thrown),
        );
      });
    }
    if (http.method === 'DELETE') {
      this.#find(http, origin).leave();
      return http.respond(202, headers);
    }
    if (http.method !== 'GET') {
      headers.allow = METHODS;
      throw refusal(405, 'Method not allowed: send ACP messages by POST');
    }
    const connection = this.#find(http, origin);
    if (!/text\/(event-stream|\*)|\*\/\*/i.test(header(http.headers, 'accept') ?? '*/*'))
      throw refusal(406, 'A stream needs Accept: text/event-stream');
    connection.read(header(http.headers, SESSION_ID), () => this.streamOutlet(http, origin, headers, RULES));
  }

  #post(http: HttpExchange, origin: Origin, headers: ResponseHeaders, message: JsonObject, text: string) {
    if (proxyInitializeSpelling(String(message.method))) throw refusal(400, 'A proxy is reached by WebSocket');
    const isGreeting = message.method === 'initialize' && isRequestId(message.id);
    if (isGreeting && !header(http.headers, CONNECTION_ID)) return this.#open(http, origin, headers, text);
    const connection = this.#find(http, origin);
    const named = sessionIdOf(message.params);
    const sessionId = header(http.headers, SESSION_ID) ?? named;
    if (named !== undefined && named !== sessionId)
      throw refusal(400, 'Acp-Session-Id names another session than the message does');
    return andThen(connection.post(text, message, sessionId), () => http.respond(202, headers));
  }

  #open(http: HttpExchange, origin: Origin, headers: ResponseHeaders, text: string): void {
    const giveBack = this.takePlace(origin);
    const streams = new SessionStreams(this.output, this.held, senderOf(origin));
    const { limits } = this.options.settings;
    const connection: HttpConnection = new HttpConnection(origin, streams, limits, () =>
      this.#connections.delete(connection.id),
    );
    this.#connections.set(connection.id, connection);
    this.serveLink(connection, origin, giveBack);
    const response = this.outlet(http, origin, headers, RULES);
    response.beforeHead((error) => {
      if (!(error instanceof Refusal)) return void (headers[CONNECTION_ID] = connection.id);
      this.gate.explain(error, headers);
      queueMicrotask(() => connection.leave());
    });
    http.whenLeft(() => connection.leave());
    connection.greet(text, response);
  }

  /** Another caller's connection is as unknown as one that never was. */
  #find(http: HttpExchange, { auth }: Origin): HttpConnection {
    const id = header(http.headers, CONNECTION_ID);
    if (!id) throw refusal(400, 'Acp-Connection-Id is missing: send initialize to get one');
    const connection = this.#connections.get(id);
    const owner = connection?.origin.auth;
    if (!connection || callerKey(owner) !== callerKey(auth))
      throw refusal(404, 'Connection not found: send initialize to open a new one');
    // Its chain acts with the scopes of the token that opened it, which a narrower token must not borrow.
    const [needed = [], held = []] = [owner?.scopes, auth?.scopes];
    if (!needed.every((scope) => held.includes(scope))) throw new InsufficientScope(needed, held);
    return connection;
  }
}

/** What is no message is refused in the response, since its sender could not match an error on a stream. */
function checked(message: unknown): JsonObject {
  if (!isObject(message)) throw refusal(400, 'Invalid request: a message must be an object, and ACP has no batches');
  const isReply = message.method === undefined && ('result' in message || 'error' in message);
  const fault = isReply ? undefined : faultOf(message);
  if (fault) throw refusal(400, `Invalid request: ${fault}`);
  return message;
}
