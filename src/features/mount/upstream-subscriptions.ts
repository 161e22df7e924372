import { hrefOf } from '../../mcp/catalog/uri-spellings.js';
import type { Connection } from './connection.js';
import type { Upstream } from './upstream.js';

type Unsubscribe = () => Promise<unknown>;

interface Subscription {
  readonly listeners: Set<{ tell: () => void }>;
  subscribed: Promise<Unsubscribe | undefined>;
}

const ignore = () => undefined;

async function subscribe(connection: Connection, uri: string): Promise<Unsubscribe | undefined> {
  const { client } = connection;
  if (!client.getServerCapabilities()?.resources?.subscribe) return undefined;
  if (connection.isModern) {
    const stop = await connection.listen({ resourceSubscriptions: [uri] });
    return () => Promise.resolve(stop());
  }
  await client.subscribeResource({ uri });
  return () => client.unsubscribeResource({ uri });
}

/** The subscriptions at a mounted server: one for each URI, for as long as any of our clients wants it. */
export class UpstreamSubscriptions {
  readonly #byUri = new Map<unknown, Subscription>();

  constructor(private readonly upstream: Upstream) {}

  /** Calls `tell` for each update, until `ended` aborts. */
  async add(uri: string, tell: () => void, ended: AbortSignal): Promise<void> {
    if (ended.aborted) return;
    const entry = this.#byUri.get(uri) ?? { listeners: new Set(), subscribed: this.#subscribe(uri) };
    const listener = { tell };
    this.#byUri.set(uri, entry);
    entry.listeners.add(listener);
    ended.addEventListener('abort', () => {
      entry.listeners.delete(listener);
      if (entry.listeners.size > 0) return;
      // Check again once the subscription is made, since a new listener may have come meanwhile.
      const end = (unsubscribe?: Unsubscribe) => {
        if (entry.listeners.size > 0 || this.#byUri.get(uri) !== entry) return;
        this.#byUri.delete(uri);
        unsubscribe?.().catch(ignore);
      };
      entry.subscribed.then(end, () => end());
    });
    await entry.subscribed;
  }

  tell(uri: unknown): void {
    for (const spelling of new Set([uri, hrefOf(String(uri))]))
      for (const { tell } of this.#byUri.get(spelling)?.listeners ?? []) tell();
  }

  /** Subscribes again, after the server has lost its subscriptions. */
  renew(): void {
    for (const [uri, entry] of this.#byUri) {
      entry.subscribed = entry.subscribed
        .then((unsubscribe) => unsubscribe?.())
        .catch(ignore)
        .then(() => this.#subscribe(uri as string))
        .catch(ignore);
    }
  }

  #subscribe(uri: string): Promise<Unsubscribe | undefined> {
    return this.upstream.use((connection) => subscribe(connection, uri));
  }
}
