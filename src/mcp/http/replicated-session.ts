import { randomBytes } from 'node:crypto';
import type { LoggingLevel } from '@modelcontextprotocol/client';
import type { Changes, Fields } from '../../api/backend.js';
import { fieldsUnder, FORMAT } from '../../backend/format.js';
import type { Messages, Replica } from '../../backend/replica.js';
import type { PeerSettings } from '../../rpc/peer.js';
import { type Exchange, type Origin, through } from '../../rpc/port.js';
import { eventOf, type HttpOutlet } from '../../transport/http-outlet.js';
import type { Awaitable } from '../../util/awaitable.js';
import { type JsonObject, toJson } from '../../util/json.js';
import type { McpConnection } from '../connection.js';
import { legacyProfile } from '../eras/legacy.js';
import { type Cursor, LOSS_NOTICE, primingEvent } from './events.js';
import type { KeptEvents } from './kept-events.js';
import type { OutageWatch } from './outage-watch.js';
import type { ResumableStream } from './resumable-stream.js';
import type { StreamRelay } from './stream-relay.js';
import { type Connect, HttpSession, sessionNotFound, sweepMs } from './sessions.js';

const URI = 'uri:';
/** The requests whose effect is stored before they are answered. */
const CHANGING = new Set(['initialize', 'logging/setLevel', 'resources/subscribe', 'resources/unsubscribe']);

/** About how much of a stream goes to another replica in one message. */
const PIECE_LENGTH = 256 * 1024;

/** What a replica's copies of sessions share. */
export interface Replication {
  readonly replica: Replica;
  readonly kept: KeptEvents;
  readonly relay: StreamRelay;
  readonly outages: OutageWatch;
  /** The time, but later than every claim to a stream that this replica has made or heard, whatever its clock says. */
  claimTime(): number;
}

/** This replica's copy of a session that the backend holds. A request that changes nothing stays off the backend. */
export class ReplicatedSession extends HttpSession {
  declare readonly connection: McpConnection;
  /** Whether it has been used since its record's expiry was last renewed. */
  isUsed = true;
  /** What the backend is known to hold of the fields that can change. Unset until the record exists. */
  #stored: Fields | undefined;
  /** When the client last took up the GET stream here. */
  #claimedAt = 0;
  /** The responses that carry other replicas' streams. */
  #relayed: Set<HttpOutlet> | undefined;
  private readonly replica: Replica;

  constructor(
    connect: Connect,
    origin: Origin,
    settings: PeerSettings,
    private readonly shared: Replication,
    id?: string,
  ) {
    super(connect, origin, settings, shared.kept, id);
    this.replica = shared.replica;
    this.peer.onRequest = () => shared.outages.asked(this);
    const { connection } = this;
    // The client may answer through any replica, so our request ids must differ from those of other replicas.
    this.peer.idPrefix = `${randomBytes(9).toString('base64url')}-`;
    // Every replica hears the notifier, and only the one with the stream passes it on.
    connection.isListening = () => this.hasStream;
    this.peer.handler = through(connection, {
      request: (method, params, exchange) =>
        connection.request(method, params, CHANGING.has(method) ? this.#storing(exchange) : exchange),
    });
  }

  get isStored(): boolean {
    return this.#stored !== undefined;
  }

  override receive(message: unknown, outlet: HttpOutlet): Awaitable<void> {
    this.isUsed = true;
    const messages = [message].flat().filter((one) => this.peer.refersToUnknownRequest(one));
    if (messages.length === 0) return super.receive(message, outlet);
    return this.replica.send('session-strays', { id: this.id, messages }).then(() => super.receive(message, outlet));
  }

  override stream(outlet: HttpOutlet, lastEventId?: string): void {
    this.isUsed = true;
    super.stream(outlet, lastEventId);
  }

  /** Hears that another replica has the GET stream. A claim that arrives late leaves a newer stream alone. */
  yieldStream(at = Infinity): void {
    if (at >= this.#claimedAt) this.endStream();
  }

  /** Says again that the GET stream is here, in case an outage swallowed that. */
  repeatClaim(): void {
    if (this.standing?.response) this.replica.tell('session-stream', { id: this.id, at: this.#claimedAt });
  }

  /** Answers a replica that reads one of this copy's streams for the client. */
  lend({ stream: name, reader, after, isNew }: Messages['stream-read']): void {
    if (!this.hasOpened(name)) return;
    this.touch();
    const stream = this.streams.get(name);
    const tell = (piece: Pick<Messages['stream-events'], 'outcome'> & { last?: number; text?: string }) =>
      this.replica.tell('stream-events', { reader, after, last: after, text: '', ...piece });
    if (!stream) return tell({ outcome: 'gone' });
    if (stream.remoteReader?.id !== reader) {
      if (!isNew) return tell({ outcome: 'left' });
      // What followed a GET stream that has moved once is not here.
      if (!stream.isOfCall && stream !== this.standing) return tell({ outcome: 'gone' });
      stream.readElsewhere({ id: reader });
      if (stream === this.standing) this.standing = undefined;
      if (!stream.isOfCall) stream.end();
    }
    const answer = () => {
      const replay = stream.replay(after, PIECE_LENGTH);
      const isWaiting = replay?.last === after && !replay.isOver;
      if (stream.remoteReader) stream.remoteReader.wake = isWaiting ? answer : undefined;
      if (!replay) tell({ outcome: 'gone' });
      else tell({ last: replay.last, text: replay.events.join(''), ...(replay.isOver && { outcome: 'over' }) });
    };
    answer();
  }

  override close(): Promise<void> {
    for (const outlet of this.#relayed ?? []) outlet.reply();
    return super.close();
  }

  override send(json: string, isRequest?: boolean): void {
    if (this.hasStream) super.send(json, isRequest);
    else this.replica.tell('session-send', { id: this.id, json, ...(isRequest && { isRequest }) });
  }

  /** Sets this copy's state from the stored record. */
  restore(fields: Fields): void {
    if (!this.connection.session) this.connection.open(legacyProfile(JSON.parse(fields.client ?? '{}') as JsonObject));
    const uris = fieldsUnder(URI, fields).map(([uri]) => [URI + uri, ''] as const);
    this.#stored ??= {};
    this.apply(changesBetween(this.#stored, { logLevel: fields.logLevel ?? 'info', ...Object.fromEntries(uris) }));
  }

  /** Takes changes that the backend has stored. */
  apply(changes: Changes): void {
    const { session } = this.connection;
    if (!session || !this.#stored) return;
    for (const [name, value] of Object.entries(changes)) {
      if (value === null) Reflect.deleteProperty(this.#stored, name);
      else this.#stored[name] = value;
      if (name === 'logLevel') session.profile.logLevel = value as LoggingLevel;
      else if (value === null) session.subscriptions.delete(name.slice(URI.length));
      else if (name.startsWith(URI)) session.subscriptions.add(name.slice(URI.length));
    }
  }

  /** Stores changes, and renews the record's expiry. False if the record is gone. */
  renew(changes: Changes = {}): Promise<boolean> {
    return this.replica.store.update('sessions', this.id, changes, this.#lifeMs);
  }

  protected override openStanding(): ResumableStream {
    this.#claim();
    return super.openStanding();
  }

  protected override resume(cursor: Cursor, outlet: HttpOutlet): void {
    if (this.hasOpened(cursor.stream)) {
      if (cursor.stream === this.standing?.name) this.#claim();
      return super.resume(cursor, outlet);
    }
    if (outlet.isEnded) return;
    const relayed = (this.#relayed ??= new Set()).add(outlet);
    // An older client that gets an empty stream would come back for a new GET stream, so a call's head waits.
    if (this.takesPriming) outlet.write(primingEvent(cursor.stream, cursor.after));
    else if (cursor.requests.length === 0) outlet.comment();
    this.shared.relay.read(this.id, cursor, outlet, (outcome) => {
      relayed.delete(outlet);
      if (outcome === 'left') outlet.reply();
      else if (next) this.#goOnWith(next, outlet, outcome === 'gone');
      else if (outcome === 'gone') this.tellOfLoss(cursor, outlet);
      else this.#endRelayed(cursor, outlet);
    });
    // A GET stream moves here, and its new events wait for the missed ones. The claim must follow the first read.
    const next = cursor.requests.length === 0 ? this.openStanding() : undefined;
  }

  #goOnWith(stream: ResumableStream, outlet: HttpOutlet, hasLost: boolean): void {
    if (stream !== this.standing) return outlet.reply();
    if (hasLost) outlet.write(eventOf(LOSS_NOTICE));
    stream.attach(outlet, 0);
  }

  /** A cancelled call has no last event, and its client must still learn not to come back. */
  #endRelayed({ stream }: Cursor, outlet: HttpOutlet): void {
    if (this.takesPriming) outlet.write(primingEvent(stream, Infinity));
    outlet.endForGood();
  }

  #claim(): void {
    this.#claimedAt = this.shared.claimTime();
    this.replica.tell('session-stream', { id: this.id, at: this.#claimedAt });
  }

  /** A record is renewed only at each sweep for idle sessions, so it must live one sweep longer than the limit. */
  get #lifeMs(): number {
    const { limits } = this.replica.settings;
    return limits.sessionIdleMs + sweepMs(limits);
  }

  #changeable(): Fields {
    const { profile, subscriptions = [] } = this.connection.session ?? {};
    const uris = [...subscriptions].map((uri) => [URI + uri, ''] as const);
    return { logLevel: profile?.logLevel ?? 'info', ...Object.fromEntries(uris) };
  }

  #storing(exchange: Exchange): Exchange {
    const inner = exchange.derive((error, result) =>
      error ? exchange.reject(error) : exchange.follow(this.#store().then(() => result)),
    );
    return Object.assign(inner, { origin: exchange.origin, back: exchange.back });
  }

  async #store(): Promise<void> {
    const { id, owner, replica } = this;
    const { version: protocolVersion, info: clientInfo, capabilities } = this.connection.session?.profile ?? {};
    const fields = this.#changeable();
    if (!this.#stored) {
      const client = toJson({ protocolVersion, clientInfo, capabilities });
      await replica.store.create('sessions', id, { format: String(FORMAT), owner, client, ...fields }, this.#lifeMs);
      this.#stored = fields;
      return;
    }
    const changes = changesBetween(this.#stored, fields);
    // The change is undone here until the backend has stored it, so that a failure leaves no trace.
    this.apply(changesBetween(fields, this.#stored));
    if (!(await this.renew(changes))) throw sessionNotFound();
    this.apply(changes);
    await replica.send('session-changed', { id, changes });
  }
}

function changesBetween(before: Fields, after: Fields): Changes {
  const names = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  return Object.fromEntries(names.map((name) => [name, after[name] ?? null]));
}
