import { setMaxListeners } from 'node:events';
import { Client, type ClientCapabilities, type SubscriptionFilter } from '@modelcontextprotocol/client';
import { messageOf } from '../../common/errors.js';
import { MAX_TIMER_MS } from '../../common/limits.js';
import type { Settings } from '../../common/settings.js';
import { requestHeaders } from '../../mcp/client/request-headers.js';
import type { ClientProfile, Question } from '../../mcp/eras/era.js';
import { MODERN_ERA } from '../../mcp/eras/modern.js';
import type { MirroredArgument } from '../../mcp/http/mirrored-headers.js';
import { LIST_FILTERS } from '../../mcp/subscriptions/subscriptions.js';
import { deferred, mayGoUnawaited, within } from '../../util/awaitable.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { type Approach, type Channel, Outage, type StreamListener } from './channel.js';
import { keepListening } from './keep-listening.js';
import { type Abortable, OpenRequests, withTimeLimit } from './open-requests.js';
import { StallWatch } from './stall-watch.js';

/** A server that ignores `server/discover` for this long is taken to be of the older era. */
const PROBE_MS = 30_000;
/** How long all of a greeting may take. */
const GREETING_MS = 120_000;

/** Takes what a mounted server sends unasked. */
export interface ServerListener {
  ask(question: Question, withdrawn: AbortSignal): Promise<unknown>;
  hear(method: string, params: JsonObject): void;
  warn(message: string): void;
}

/** What a connection is made with. */
export interface ConnectionParts {
  readonly capabilities: ClientCapabilities;
  readonly settings: Settings;
  readonly stallMs: number;
  readonly listener: ServerListener;
  readonly streams: StreamListener;
  /** It has ended, and was not closed from here. `how` follows the server's name. */
  lost(connection: Connection, how: string): void;
}

/** A request for a mounted server. */
export interface ServerRequest {
  method: string;
  params: JsonObject;
  /** The arguments that go in headers too. */
  mirrored?: readonly MirroredArgument[] | undefined;
  /** Whom a 2026 server is told that it serves. By default it is the mount itself. */
  caller?: Pick<ClientProfile, 'capabilities' | 'logLevel'>;
}

/** One process, session or instance of a mounted server, from its greeting to its end. */
export class Connection {
  readonly client: Client;
  readonly #requests: OpenRequests;
  readonly #watch: StallWatch;
  readonly #ending = new AbortController();
  readonly #interrupted = deferred<never>();
  #closed: Promise<void> | undefined;
  #onIdle: (() => void) | undefined;
  #pings = 0;

  constructor(
    readonly channel: Channel,
    negotiation: Approach['negotiation'],
    private readonly parts: ConnectionParts,
  ) {
    const { capabilities, listener, settings, stallMs } = parts;
    const versionNegotiation = { mode: negotiation, probe: { timeoutMs: PROBE_MS } };
    const client = (this.client = new Client(settings.info, { capabilities, versionNegotiation }));
    client.fallbackRequestHandler = (question, { mcpReq }) =>
      listener.ask(question, mcpReq.signal) as Promise<JsonObject>;
    client.fallbackNotificationHandler = ({ method, params = {} }) => Promise.resolve(listener.hear(method, params));
    client.onerror = (error) => settings.logger.debug({}, `A mounted server's connection: ${messageOf(error)}`);
    void mayGoUnawaited(this.#interrupted.promise);
    // Each subscription listens to it.
    setMaxListeners(0, this.#ending.signal);
    this.#requests = new OpenRequests(channel, {
      cancel: (id, reason) => this.#cancel(id, reason),
      idle: () => this.#onIdle?.(),
    });
    this.#watch = new StallWatch(stallMs, {
      isWaiting: () => this.#requests.size > this.#pings,
      ping: () => void this.ping().catch(() => undefined),
      stalled: () => this.#lose(`has answered nothing for its stallMs of ${stallMs}`, 'has stopped answering'),
    });
  }

  get isModern(): boolean {
    return this.client.getProtocolEra() === 'modern';
  }

  /** Settles on an era, and asks to hear what the server announces. */
  async greet(): Promise<void> {
    const greeting = Promise.race([this.#greet(), this.#interrupted.promise]);
    if (!(await within(GREETING_MS, greeting))) throw new Error(`it gave no answer in ${GREETING_MS / 1000} seconds`);
    await greeting;
    if (!this.client.transport) throw new Error('it has closed');
    this.client.onclose = () => this.#lose(this.channel.ending ?? 'has closed', 'has stopped');
  }

  /** Sends a request once, and gives its result as it came. */
  request({ method, params, mirrored, caller }: ServerRequest, abortable: Abortable): Promise<JsonObject> {
    if (this.#closed) return Promise.reject(new Outage('has stopped'));
    this.#watch.start();
    if (!this.isModern) return this.#requests.send({ method, params }, abortable);
    const { capabilities, logLevel } = caller ?? { capabilities: this.parts.capabilities, logLevel: undefined };
    const envelope = MODERN_ERA.envelope({ info: this.parts.settings.info, capabilities, logLevel });
    const enveloped = { ...params, _meta: { ...(params._meta as JsonObject | undefined), ...envelope } };
    const headers = this.channel.carry && requestHeaders(method, params, mirrored);
    return this.#requests.send({ method, params: enveloped, headers }, abortable);
  }

  /** Asks for a sign of life. 2026 has no `ping`. */
  async ping(): Promise<void> {
    const request = { method: this.isModern ? 'server/discover' : 'ping', params: {} };
    this.#pings++;
    await withTimeLimit(Math.min(2 * this.parts.stallMs, MAX_TIMER_MS), (limit) =>
      this.request(request, limit),
    ).finally(() => this.#pings--);
  }

  /** Opens a 2026 stream of changes, and opens it again whenever it ends. Gives the function that closes it. */
  async listen(filter: SubscriptionFilter): Promise<() => void> {
    const { opened, stop } = keepListening(this.client, filter, this.parts.streams, this.#ending.signal);
    await opened.catch((error: unknown) => {
      stop();
      throw error;
    });
    return stop;
  }

  /** Closes it once its open requests have ended. */
  async retire(): Promise<void> {
    if (this.#requests.size > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
    await this.close();
  }

  close(outage = new Outage('has stopped')): Promise<void> {
    if (this.#ending.signal.aborted) return this.#closed ?? Promise.resolve();
    this.#ending.abort();
    this.#interrupted.reject(outage);
    this.#watch.stop();
    this.#requests.failAll(outage);
    return (this.#closed = this.channel.close());
  }

  async #greet(): Promise<void> {
    const { client, channel, parts } = this;
    await client.connect(channel.transport);
    const toClient = channel.transport.onmessage;
    channel.transport.onmessage = (message: unknown, extra) => {
      if (!isObject(message)) return;
      this.#watch.heard();
      // The client would hand progress on too late where it arrives together with the result.
      if (message.method === 'notifications/progress' && isObject(message.params))
        parts.listener.hear(message.method, message.params);
      else if (!this.#requests.take(message)) toClient?.(message as never, extra);
    };

    const offered = client.getServerCapabilities() ?? {};
    const lists = (['tools', 'prompts', 'resources'] as const).filter((list) => offered[list]?.listChanged);
    if (this.isModern && lists.length > 0) {
      const filter = Object.fromEntries(lists.map((list) => [LIST_FILTERS[list], true]));
      const { opened } = keepListening(client, filter, parts.streams, this.#ending.signal);
      await opened.catch((error: unknown) => parts.listener.warn(`its changes are not heard yet: ${messageOf(error)}`));
    } else if (!this.isModern && offered.logging) {
      // Ask for every level, since logs are filtered here for each caller. A server that refuses this still works.
      await client.request({ method: 'logging/setLevel', params: { level: 'debug' } }).catch(() => undefined);
    }
  }

  /** Over HTTP, a 2026 server takes the end of the response as the cancellation. */
  #cancel(requestId: number, reason: Error): void {
    if (this.isModern && this.channel.carry) return;
    const params = { requestId, reason: reason.message };
    this.client.notification({ method: 'notifications/cancelled', params }).catch(() => undefined);
  }

  #lose(how: string, told: string): void {
    if (this.#ending.signal.aborted) return;
    void mayGoUnawaited(this.close(new Outage(told)));
    this.parts.lost(this, how);
  }
}
