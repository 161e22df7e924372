import {
  Client,
  type ClientCapabilities,
  type McpSubscription,
  ProtocolError,
  SdkHttpError,
  type SubscriptionFilter,
} from '@modelcontextprotocol/client';
import { messageOf } from '../../common/errors.js';
import type { Settings } from '../../common/settings.js';
import type { Question } from '../../mcp/eras/era.js';
import { LIST_FILTERS } from '../../mcp/subscriptions/subscriptions.js';
import type { JsonObject } from '../../util/json.js';
import type { Channel, Source } from './source.js';

/** A server that ignores `server/discover` for this long is taken to be of the older era. */
const PROBE_MS = 30_000;
/** A list with more pages than this is taken to be endless. */
const MAX_PAGES = 10_000;

/** For an unknown session the specification says 404, but servers that follow the official examples answer 400. */
const isUnknownSession = (error: unknown) =>
  error instanceof SdkHttpError && (error.status === 404 || (error.status === 400 && /session/i.test(error.message)));

/** Takes what a mounted server sends unasked. */
export interface UpstreamListener {
  ask(question: Question, withdrawn: AbortSignal): Promise<unknown>;
  hear(method: string, params: JsonObject): void;
  /** A new connection has replaced one that was lost. */
  reconnected(): void;
}

/** One connection to a mounted server, through the official client. */
export class Upstream {
  /** The name that the server gave, once it has. */
  name: string;
  #client: Promise<Client> | undefined;
  #channel: Channel | undefined;
  #hasConnected = false;
  #hasStopped = false;
  #hasLostListening = false;
  #lists: McpSubscription | undefined;

  constructor(
    private readonly source: Source,
    private readonly capabilities: ClientCapabilities,
    private readonly listener: UpstreamListener,
    private readonly settings: Settings,
  ) {
    this.name = source.name;
  }

  /** Whether it was closed, or the server has ended. */
  get hasStopped(): boolean {
    return this.#hasStopped;
  }

  /** Runs `work` with the client, connecting if need be. */
  async use<T>(work: (client: Client) => Promise<T>): Promise<T> {
    const connected = this.#connected();
    const client = await connected;
    if (this.#hasLostListening) await this.#listenAgain(client);
    try {
      return await work(client);
    } catch (error) {
      // A server that has forgotten the session has not run the request, so it is safe to send again.
      if (!client.transport?.sessionId || !isUnknownSession(error)) throw error;
      if (this.#client === connected) this.#client = undefined;
      return work(await this.#connected());
    }
  }

  /** Opens a stream of changes. A server that restarts ends it: the next call then listens again, and catches up. */
  async listen(client: Client, filter: SubscriptionFilter): Promise<McpSubscription> {
    const subscription = await client.listen(filter);
    void subscription.closed.then((cause) => (this.#hasLostListening ||= cause !== 'local'));
    return subscription;
  }

  async close(): Promise<void> {
    this.#hasStopped = true;
    await this.#channel?.close();
    // A connection that was still opening sees `#hasStopped`, and closes itself.
    await this.#client?.catch(() => undefined);
  }

  #connected(): Promise<Client> {
    if (this.#hasStopped) return Promise.reject(new Error('it has stopped'));
    return (this.#client ??= this.#connect().catch((error: unknown) => {
      this.#client = undefined;
      throw error;
    }));
  }

  async #connect(): Promise<Client> {
    let failure: unknown;
    const lost = this.#channel;
    for (const mode of this.source.negotiations) {
      const channel = (this.#channel = await this.source.open());
      try {
        if (this.#hasStopped) throw new Error('it has stopped');
        const client = await this.#handshake(channel, mode);
        if (this.#hasConnected) this.listener.reconnected();
        this.#hasConnected = true;
        return client;
      } catch (error) {
        const { ending } = channel;
        failure = ending && !(error instanceof ProtocolError) ? new Error(`it ${ending}`) : error;
        await channel.close();
        if (this.#hasStopped) break;
      } finally {
        void lost?.close();
      }
    }
    throw failure;
  }

  async #handshake(channel: Channel, mode: 'auto' | 'legacy'): Promise<Client> {
    const { capabilities, listener } = this;
    const { info, logger } = this.settings;
    const client = new Client(info, {
      capabilities,
      versionNegotiation: { mode, probe: { timeoutMs: PROBE_MS } },
      listMaxPages: MAX_PAGES,
    });
    client.fallbackRequestHandler = (question, { mcpReq }) =>
      listener.ask(question, mcpReq.signal) as Promise<JsonObject>;
    client.fallbackNotificationHandler = ({ method, params = {} }) => Promise.resolve(listener.hear(method, params));
    // The client's own handler drops progress that arrives together with the result.
    client.removeNotificationHandler('notifications/progress');
    client.onerror = (error) => logger.debug({}, `The mounted server "${this.name}": ${messageOf(error)}`);
    await client.connect(channel.transport);
    this.name = client.getServerVersion()?.name ?? this.name;

    const offered = client.getServerCapabilities() ?? {};
    if (client.getProtocolEra() === 'modern') await this.#listenToLists(client);
    // Ask for every level, since logs are filtered here for each caller. A server that refuses this still works.
    else if (offered.logging)
      await client.request({ method: 'logging/setLevel', params: { level: 'debug' } }).catch(() => undefined);

    client.onclose = () => {
      if (this.#hasStopped || this.#channel !== channel) return;
      this.#hasStopped = true;
      logger.error({}, `The mounted server "${this.name}" ${channel.ending ?? 'has closed'}`);
    };
    return client;
  }

  async #listenToLists(client: Client): Promise<void> {
    const offered = client.getServerCapabilities();
    const lists = (['tools', 'prompts', 'resources'] as const).filter((list) => offered?.[list]?.listChanged);
    if (lists.length === 0) return;
    await this.#lists?.close();
    this.#lists = await this.listen(client, Object.fromEntries(lists.map((list) => [LIST_FILTERS[list], true])));
  }

  async #listenAgain(client: Client): Promise<void> {
    this.#hasLostListening = false;
    try {
      await this.#listenToLists(client);
      this.listener.reconnected();
    } catch {
      this.#hasLostListening = true;
    }
  }
}
