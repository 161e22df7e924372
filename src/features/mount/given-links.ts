import { randomUUID } from 'node:crypto';
import type { Limits } from '../../api/limits.js';
import { senderOf } from '../../auth/caller-key.js';
import type { McpCall } from '../../mcp/call.js';
import { hrefOf } from '../../mcp/catalog/uri-spellings.js';

/** Roughly what an entry of a map takes, apart from its text. */
const ENTRY_BYTES = 100;

/** A link that a mount gave. */
export interface GivenLink<Giver> {
  readonly giver: Giver;
  /** As the server wrote it. */
  readonly uri: string;
}

const bytesOf = (spelling: string) => ENTRY_BYTES + spelling.length;

/** The latest links that each caller was given, by the spellings in which they may come back. */
export class GivenLinks<Giver> {
  /** Both maps have their oldest entry first. */
  readonly #byCaller = new Map<string, { links: Map<string, GivenLink<Giver>>; bytes: number }>();
  readonly #clientIds = new WeakMap<object, string>();
  #bytes = 0;

  constructor(private readonly limits: Limits) {}

  get(uri: string, call: McpCall): GivenLink<Giver> | undefined {
    return this.#byCaller.get(this.#callerOf(call))?.links.get(uri);
  }

  add(link: GivenLink<Giver>, call: McpCall): void {
    const { sessionBytes, queuedBytes } = this.limits;
    // A data URL can be this long, and would push all the others out.
    if (bytesOf(link.uri) > sessionBytes) return;
    const caller = this.#callerOf(call);
    const own = this.#byCaller.get(caller) ?? { links: new Map<string, GivenLink<Giver>>(), bytes: 0 };
    this.#bytes -= own.bytes;
    for (const spelling of new Set([link.uri, hrefOf(link.uri)])) {
      if (!own.links.delete(spelling)) own.bytes += bytesOf(spelling);
      own.links.set(spelling, link);
    }
    for (const spelling of own.links.keys()) {
      if (own.bytes <= sessionBytes) break;
      own.links.delete(spelling);
      own.bytes -= bytesOf(spelling);
    }
    this.#bytes += own.bytes;
    this.#byCaller.delete(caller);
    this.#byCaller.set(caller, own);
    for (const [oldest, { bytes }] of this.#byCaller) {
      if (this.#bytes <= queuedBytes) break;
      this.#byCaller.delete(oldest);
      this.#bytes -= bytes;
    }
  }

  /** Who is signed in, or else the session or the connection. An anonymous HTTP request of 2026 has only its address. */
  #callerOf({ carrier: { auth, session, origin, connection } }: McpCall): string {
    if (auth || (!session && origin?.network === 'http')) return senderOf(origin);
    const client = session ?? connection;
    const id = this.#clientIds.get(client) ?? randomUUID();
    this.#clientIds.set(client, id);
    return id;
  }
}
