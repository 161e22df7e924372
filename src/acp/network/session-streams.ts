import { type HeldMemory, OVERHEAD_BYTES } from '../../common/held-memory.js';
import { overLimit } from '../../common/limits.js';
import type { OutputBudget } from '../../transport/output-budget.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { sessionIdOf } from '../messages.js';
import { EventStream } from './event-stream.js';

/**
 * Chooses the stream for each message of an HTTP connection. A session has its own once the client has been given its
 * id, or has opened it. All else goes on the connection's, so that a child session is not left unheard.
 */
export class SessionStreams {
  readonly common: EventStream;
  readonly #bySession = new Map<string, EventStream>();
  /** The sessions of the client's open requests, by id. */
  readonly #received = new Map<unknown, string>();
  /** The streams that carried our open requests, by id. A cancellation on another could overtake its request. */
  readonly #sent = new Map<unknown, EventStream>();
  readonly #releases: (() => void)[] = [];

  constructor(
    private readonly budget: OutputBudget,
    private readonly held: HeldMemory,
    private readonly sender: string,
  ) {
    this.common = new EventStream(budget, sender);
  }

  /** A session's stream, which is made if need be. Throws if there is no room for it. */
  open(sessionId: string): EventStream {
    const { sessions } = this.budget.settings.limits;
    const known = this.#bySession.get(sessionId);
    if (known) return known;
    if (this.#bySession.size >= sessions) throw overLimit('sessions', sessions, 'The connection has too many sessions');
    this.held.check(this.sender, OVERHEAD_BYTES.session + sessionId.length);
    return this.#add(sessionId);
  }

  /** Notes a message from the client, so that its reply finds its stream. */
  note({ id, method }: JsonObject, sessionId: string | undefined): void {
    if (method === undefined) this.#sent.delete(id);
    else if (id !== undefined && sessionId !== undefined) this.#received.set(id, sessionId);
  }

  /** The stream for a request or a notification. */
  forCall({ id, method, params }: JsonObject): EventStream {
    const cancelled = method === '$/cancel_request' ? this.#sent.get(valueAt(params, 'requestId')) : undefined;
    const stream = cancelled ?? this.#find(sessionIdOf(params));
    if (id !== undefined) this.#sent.set(id, stream);
    return stream;
  }

  /** The stream for a reply. It follows its session's updates, so that of `session/load` cannot overtake the replay. */
  forReply({ id, result }: JsonObject): EventStream {
    const stream = this.#find(this.#received.get(id));
    this.#received.delete(id);
    const given = sessionIdOf(result);
    if (given !== undefined && !this.#bySession.has(given)) this.#add(given);
    return stream;
  }

  pressure(): Promise<void> | undefined {
    let pressure = this.common.pressure();
    for (const stream of this.#bySession.values()) pressure ??= stream.pressure();
    return pressure;
  }

  /** Ends the stream of each session. */
  endSessions(): void {
    for (const stream of this.#bySession.values()) stream.end();
    for (const release of this.#releases.splice(0)) release();
    this.#bySession.clear();
  }

  #find(sessionId: string | undefined): EventStream {
    return (sessionId === undefined ? undefined : this.#bySession.get(sessionId)) ?? this.common;
  }

  #add(sessionId: string): EventStream {
    const stream = new EventStream(this.budget, this.sender);
    this.#releases.push(this.held.take(this.sender, OVERHEAD_BYTES.session + sessionId.length));
    this.#bySession.set(sessionId, stream);
    return stream;
  }
}
