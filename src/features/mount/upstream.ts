import { type ClientCapabilities, ProtocolError, SseError } from '@modelcontextprotocol/client';
import { ErrorCode } from '../../api/errors.js';
import { messageOf } from '../../common/errors.js';
import { MAX_TIMER_MS } from '../../common/limits.js';
import type { Settings } from '../../common/settings.js';
import { mayGoUnawaited, within } from '../../util/awaitable.js';
import { Backoff } from './backoff.js';
import { type Approach, Outage, type Source } from './channel.js';
import { Connection, type ConnectionParts, type ServerListener } from './connection.js';
import { isRefusal, isUnauthorized } from './http/refusals.js';

/** A call waits for a command's next start if that is due within this time. Otherwise it fails at once. */
const SOON_MS = 1000;

/** For an unknown session the specification says 404, but servers that follow the official examples answer 400. */
const isUnknownSession = (error: unknown, { channel }: Connection) =>
  channel.transport.sessionId !== undefined &&
  isRefusal(error) &&
  (error.status === 404 || /session/i.test(error.message));

/** Whether a URL without sessions answers as it would if a server of the other era had taken its place. */
const isOtherEra = (error: unknown, { channel }: Connection) =>
  channel.carry !== undefined &&
  channel.transport.sessionId === undefined &&
  (isRefusal(error) || (error instanceof ProtocolError && error.code === (ErrorCode.unsupportedVersion as number)));

/** Hears from a mounted server, whichever connection it speaks on. */
export interface UpstreamListener extends ServerListener {
  /** A new connection has replaced one that was lost. */
  reconnected(): void;
  /** Changes to its lists may have been missed. */
  reopened(): void;
}

/** A mounted server. A command or a URL that is lost is connected to again, for as long as it takes. */
export class Upstream {
  /** The name that the server gave, once it has. */
  name: string;
  /** With those that are being greeted, or that have been replaced and are not closed yet. */
  readonly #connections = new Set<Connection>();
  readonly #backoff = new Backoff();
  readonly #parts: ConnectionParts;
  #live: Connection | undefined;
  #connecting: Promise<Connection> | undefined;
  /** Cuts the wait before the next try short. */
  #waiting: AbortController | undefined;
  #hasConnected = false;
  #hasStopped = false;

  constructor(
    private readonly source: Source,
    capabilities: ClientCapabilities,
    private readonly listener: UpstreamListener,
    private readonly settings: Settings,
  ) {
    this.name = source.name;
    this.#parts = {
      capabilities,
      settings,
      stallMs: source.stallMs,
      listener,
      streams: { reopened: () => listener.reopened(), refused: () => this.#check() },
      lost: (connection, how) => this.#lose(connection, how),
    };
  }

  /** Whether it was closed, or was a factory's instance and has ended. */
  get hasStopped(): boolean {
    return this.#hasStopped;
  }

  /** Runs `work` on the connection, connecting if need be. */
  async use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = this.#live ?? (await this.#connected());
    try {
      return await work(connection);
    } catch (error) {
      this.#replaceIfForgotten(connection, error);
      // A server that has forgotten the session has not run the request, so it is safe to send again.
      if (!isUnknownSession(error, connection)) throw error;
      return work(this.#live ?? (await this.#connected()));
    }
  }

  async close(): Promise<void> {
    this.#hasStopped = true;
    this.#live = undefined;
    this.#waiting?.abort();
    const closing = [...this.#connections].map((connection) => connection.close());
    // A connection that was still opening sees `#hasStopped`, and closes itself.
    await Promise.all([...closing, this.#connecting?.catch(() => undefined)]);
  }

  async #connected(): Promise<Connection> {
    if (this.#hasStopped) throw new Outage('has stopped');
    if (this.source.kind === 'url') this.#waiting?.abort();
    else if (this.#backoff.remainingMs > SOON_MS) throw new Outage('has stopped, and will be started again');
    const connecting = this.#connecting ?? this.#connect();
    // A server that has stalled would otherwise hold each new call for the whole of its greeting.
    if (this.#hasConnected && !(await within(Math.min(this.source.stallMs, MAX_TIMER_MS), connecting)))
      throw new Outage('has stopped answering');
    return connecting;
  }

  #connect(after?: Promise<unknown>): Promise<Connection> {
    const connecting = Promise.resolve(after)
      .then(() => this.#approach())
      .then(
        (connection) => {
          this.#connecting = undefined;
          if (this.#hasStopped) throw new Outage('has stopped');
          this.#live = connection;
          if (this.#hasConnected) this.listener.reconnected();
          this.#hasConnected = true;
          return connection;
        },
        (error: unknown) => {
          this.#connecting = undefined;
          if (this.#hasConnected && !this.#hasStopped) {
            this.listener.warn(`it is not back yet: ${messageOf(error)}`);
            this.#connectLater();
          }
          throw error;
        },
      );
    return (this.#connecting = mayGoUnawaited(connecting));
  }

  #connectLater(ended?: Promise<unknown>): void {
    this.#waiting = new AbortController();
    void this.#connect(Promise.all([ended, this.#backoff.wait(this.#waiting.signal)]));
  }

  /** Tries each way to reach the server in turn. */
  async #approach(): Promise<Connection> {
    let failure: unknown;
    for (const approach of this.source.approaches) {
      if (this.#hasStopped) throw new Outage('has stopped');
      if (approach.follows?.(failure) === false) continue;
      try {
        const connection = await this.#greet(approach);
        if (approach.warning) this.listener.warn(`${approach.warning}: ${messageOf(failure)}`);
        return connection;
      } catch (error) {
        // HTTP+SSE was only a guess, so the failure before it says more.
        if (!(error instanceof SseError) || isUnauthorized(error)) failure = error;
      }
    }
    if (!isUnauthorized(failure)) throw failure;
    throw new Error("it wants a valid token, from the mount's `authProvider` or `headers`", { cause: failure });
  }

  async #greet(approach: Approach): Promise<Connection> {
    const channel = await approach.open(this.#parts.streams);
    const connection = new Connection(channel, approach.negotiation, this.#parts);
    this.#connections.add(connection);
    try {
      if (this.#hasStopped) throw new Outage('has stopped');
      await connection.greet();
      this.name = connection.client.getServerVersion()?.name ?? this.name;
      return connection;
    } catch (error) {
      const { ending } = channel;
      await this.#forget(connection, connection.close());
      throw ending && !(error instanceof ProtocolError) ? new Error(`it ${ending}`) : error;
    }
  }

  /** Finds out whether the server still knows the connection. */
  #check(): void {
    const connection = this.#live;
    connection?.ping().catch((error: unknown) => this.#replaceIfForgotten(connection, error));
  }

  #replaceIfForgotten(connection: Connection, error: unknown): void {
    if (this.#live !== connection || !(isUnknownSession(error, connection) || isOtherEra(error, connection))) return;
    this.#live = undefined;
    void this.#forget(connection, connection.retire());
    this.#connectLater();
  }

  #lose(connection: Connection, how: string): void {
    const ended = this.#forget(connection, connection.close());
    if (this.#live !== connection) return;
    this.#live = undefined;
    this.settings.logger.error({}, `The mounted server "${this.name}" ${how}`);
    // A new instance would have lost the state that is the reason for having one.
    if (this.source.kind === 'factory') this.#hasStopped = true;
    // The old process may hold a lock or a port until it has ended.
    else this.#connectLater(ended);
  }

  async #forget(connection: Connection, closing: Promise<void>): Promise<void> {
    await closing.catch(() => undefined);
    this.#connections.delete(connection);
  }
}
