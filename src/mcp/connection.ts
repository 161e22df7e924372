import { randomUUID } from 'node:crypto';
import { Session } from '../api/built-ins.js';
import type { AcpContext } from '../api/context.js';
import type { ItemInfo } from '../api/item-info.js';
import { senderOf } from '../auth/caller-key.js';
import { cancelled, InvalidInput, messageOf, methodNotFound, shuttingDown } from '../common/errors.js';
import { disclose } from '../common/settings.js';
import type { Scope } from '../container/scope.js';
import { cancelledId, type Dialect } from '../rpc/dialect.js';
import { Exchange, type Origin, type Port } from '../rpc/port.js';
import type { Span } from '../rpc/telemetry.js';
import type { Frontend } from '../transport/serve.js';
import { andThen, type Awaitable, isPending, recovering } from '../util/awaitable.js';
import { heapBytes, isObject, type JsonObject } from '../util/json.js';
import { type McpAttempt, McpCall } from './call.js';
import { updatesFor } from './catalog/uri-spellings.js';
import { selfDescribedClient } from './eras/detect.js';
import type { ClientProfile } from './eras/era.js';
import { LEGACY_ERA, legacyProfile } from './eras/legacy.js';
import { BATCH_VERSION } from './eras/versions.js';
import { initialize } from './methods/built-in.js';
import { reusingJson } from './methods/data-results.js';
import { mcpOperation } from './operation.js';
import type { McpServer } from './server.js';
import { SessionWeight } from './session-weight.js';
import { CHANGES, type Listener } from './subscriptions/notification-bus.js';
import type { ResourceWatches } from './subscriptions/resource-watches.js';
import type { SubscribedUris } from './subscriptions/subscribed-uris.js';

/** The server's end of one client's connection, whatever answers behind it. */
export interface Connection extends Port {
  /** The version that `initialize` settled on, if the client sent it. */
  readonly version: string | undefined;
  close(): Promise<void>;
}

/** The ACP session that an MCP connection lives in, and whose services it shares. */
export interface HostSession {
  readonly id: string;
  readonly scope: Scope;
  context(attempt: McpAttempt, owner: string, item: ItemInfo | undefined): AcpContext;
  /** The span of the session's latest prompt. */
  turnSpan(): Span | undefined;
}

/** MCP's rules for cancellation and batches. */
export function mcpDialect(version: () => string | undefined): Dialect {
  return {
    readCancel: (method, params) => (method === 'notifications/cancelled' ? cancelledId(params) : undefined),
    writeCancel: (requestId) => ['notifications/cancelled', { requestId }],
    answersCancelled: false,
    allowsBatch: () => version() === BATCH_VERSION,
  };
}

/** What `initialize` opens. */
export interface McpSession {
  readonly profile: ClientProfile;
  readonly scope: Scope;
  readonly subscriptions: SubscribedUris<Listener>;
  watches?: ResourceWatches;
  /** Set if it was opened from the network. */
  weight?: SessionWeight;
}

/** One client's connection to an app. Each request shows its own era, so one connection may carry both. */
export class McpConnection implements Connection, Listener {
  session: McpSession | undefined;
  isListening: (() => boolean) | undefined;

  constructor(
    readonly server: McpServer,
    /** The port to the client, for messages that belong to no request. */
    readonly client: Port,
    /** The id that a session will have, where the transport has already chosen it. */
    private readonly sessionId?: string,
    readonly host?: HostSession,
  ) {}

  get version(): string | undefined {
    return this.session?.profile.version;
  }

  request(method: string, params: unknown, exchange: Exchange): void {
    const span = this.server.telemetry?.begin(mcpOperation(this, method, params, exchange.origin), exchange);
    if (span) span.run(() => this.#request(method, params, exchange));
    else this.#request(method, params, exchange);
  }

  #request(method: string, params: unknown, exchange: Exchange): void {
    const { server } = this;
    let call: McpCall | undefined;
    let outcome: Awaitable<unknown>;
    try {
      if (server.isClosing) throw shuttingDown();
      call = this.#begin(method, params ?? {}, exchange.origin, exchange);
      outcome = method === 'initialize' ? this.#initialize(call) : this.#answer(call);
    } catch (thrown) {
      return this.#fail(exchange, method, thrown, call?.client);
    }
    if (!isPending(outcome)) return exchange.resolve(outcome);

    exchange.whenCancelled(() => {
      exchange.reject(cancelled());
      call.abort(cancelled());
    });
    server.track(call, outcome, (thrown) => exchange.settled || this.#fail(exchange, method, thrown, call.client));
  }

  notify(method: string, params: unknown, origin?: Origin): void {
    const chain = this.server.chains.find('notification', method);
    if (!chain) return;
    const { settings, telemetry } = this.server;
    const handled = new Exchange(() => undefined);
    const handle = () =>
      void recovering(
        () => andThen(this.#begin(method, params ?? {}, origin).run(chain.run, params), () => handled.resolve(null)),
        (err) => {
          settings.logger.error({ err }, `${method} was dropped: ${messageOf(err)}`);
          handled.reject(err);
        },
      );
    if (telemetry) telemetry.begin(mcpOperation(this, method, params, origin), handled).run(handle);
    else handle();
  }

  pressure(): Promise<void> | undefined {
    return this.client.pressure();
  }

  hear(method: string, params: object | undefined): void {
    if (method !== CHANGES.resource) return this.client.notify(method, params);
    for (const update of updatesFor(this.session?.subscriptions, params)) this.client.notify(method, update);
  }

  /** Opens a session for a client that `profile` describes. Its services start when first used. */
  open(profile: ClientProfile): McpSession {
    void this.close();
    const scope =
      this.host?.scope ?? this.server.scope().forSession(new Session({ id: this.sessionId ?? randomUUID() }));
    this.server.bus.listeners.add(this);
    this.server.bus.listenersOf(scope)?.add(this);
    return (this.session = { profile, scope, subscriptions: this.server.bus.subscriptionsFor(this) });
  }

  /** Ends the session, and stops its services. */
  async close(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    this.server.bus.listeners.delete(this);
    if (session) this.server.bus.listenersOf(session.scope)?.delete(this);
    session?.subscriptions.end();
    session?.watches?.end();
    session?.weight?.free();
    if (!this.host) await session?.scope.stop();
  }

  #fail(exchange: Exchange, method: string, thrown: unknown, client: ClientProfile | undefined): void {
    const error = disclose(thrown, method, this.server.settings);
    exchange.reject(client?.era.fitError(error) ?? error);
  }

  #begin(method: string, params: unknown, origin: Origin | undefined, exchange?: Exchange): McpCall {
    if (!isObject(params)) throw new InvalidInput('params must be an object');
    const meta = isObject(params._meta) ? params._meta : {};
    const modern = selfDescribedClient(method, meta, exchange !== undefined, this.session !== undefined);
    if (exchange) {
      if (!(modern?.era ?? LEGACY_ERA).hasMethod(method)) throw methodNotFound(method);
      if (!modern && method === 'initialize') {
        const weight = origin?.network && new SessionWeight(this.server.held, senderOf(origin), heapBytes(params));
        this.open(legacyProfile(params)).weight = weight;
      }
    }
    const session = modern ? undefined : this.session;
    // A client that skips `initialize` is served all the same, as one with no capabilities.
    const profile =
      modern ?? session?.profile ?? legacyProfile({ protocolVersion: origin?.headers['mcp-protocol-version'] });
    const scope = this.host?.scope ?? session?.scope ?? this.server.scope();
    return new McpCall(this, method, params, profile, scope, origin, exchange);
  }

  #answer(call: McpCall): Awaitable<unknown> {
    const { server } = this;
    const { method, client } = call;
    const chain = server.chains.find('request', method);
    const listing = chain ? undefined : server.listCache.get(call);
    if (listing) return listing;
    const { revision } = server.registry.app;
    return andThen(call.answer(chain?.run), (returned) => {
      const result = call.resultOf(returned, chain);
      const { era, version } = client;
      const finished = era.sealResult(method, era.fitContent(method, result, version), server.settings.info);
      if (chain) return finished;
      return call.isSameForAll ? server.listCache.keep(call, finished, revision) : reusingJson(result, finished, call);
    });
  }

  async #initialize(call: McpCall): Promise<JsonObject> {
    const { session } = this;
    // Items that the session's services add as they start are not announced, since nothing may precede the reply.
    const listeners = session && this.server.bus.listenersOf(session.scope);
    listeners?.delete(this);
    try {
      // The session is usable at once, but the reply waits for its services.
      const result = await andThen(session?.scope.start(), () => this.#answer(call));
      const whole = { ...initialize(call), ...(result as JsonObject) };
      call.client.version = String(whole.protocolVersion);
      if (this.session === session) listeners?.add(this);
      return whole;
    } catch (error) {
      if (this.session === session) await this.close();
      throw error;
    }
  }
}

/** Serves a connection as an MCP server. */
export function mcpFrontend(connect: (client: Port) => Connection): Frontend {
  return (peer) => {
    const connection = connect(peer);
    peer.dialect = mcpDialect(() => connection.version);
    peer.handler = connection;
    return { close: () => connection.close() };
  };
}
