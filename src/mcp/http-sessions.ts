import { randomUUID } from 'node:crypto';
import { callerKey } from '../api/built-ins.js';
import { ErrorCode, Refusal, RpcError } from '../api/errors.js';
import { overLimit } from '../api/limits.js';
import type { Outlet } from '../rpc/outlet.js';
import { Peer, type PeerSettings } from '../rpc/peer.js';
import type { Origin, Port } from '../rpc/port.js';
import type { HttpOutlet } from '../transport/http-outlet.js';
import { type Connection, mcpDialect } from './connection.js';

/** Makes the server's end of a new connection. */
export type Connect = (client: Port, origin: Origin, sessionId?: string) => Connection;

const MAX_SWEEP_MS = 60_000;

/** A session of the `initialize` revisions: one peer, which many HTTP requests feed. */
export class HttpSession implements Outlet {
  readonly id = randomUUID();
  readonly owner: string;
  readonly peer: Peer;
  readonly connection: Connection;
  #stream: HttpOutlet | undefined;
  #openResponses = 0;
  #lastUsed = Date.now();

  constructor(connect: Connect, origin: Origin, settings: PeerSettings) {
    this.owner = callerKey(origin.auth);
    this.peer = new Peer(
      this,
      mcpDialect(() => this.connection.version),
      settings,
    );
    this.peer.handler = this.connection = connect(this.peer, origin, this.id);
  }

  /** How long no response of its has been open. */
  get idleMs(): number {
    return this.#openResponses > 0 ? 0 : Date.now() - this.#lastUsed;
  }

  /** Takes a POST's message. */
  receive(message: unknown, outlet: HttpOutlet): void {
    this.#count(outlet);
    this.peer.receive(message, outlet);
  }

  /** Takes a GET, whose stream carries what belongs to no request. It replaces an earlier one, which may be dead. */
  stream(outlet: HttpOutlet): void {
    this.#stream?.reply();
    this.#stream = outlet;
    this.#count(outlet);
    outlet.watch();
    outlet.comment();
  }

  send(json: string): void {
    this.#stream?.send(json);
  }

  reply(): void {
    // Every message comes with a response of its own, and is answered there.
  }

  pressure(): Promise<void> | undefined {
    return this.#stream?.pressure();
  }

  async close(): Promise<void> {
    const reason = new RpcError(ErrorCode.internalError, 'The session has ended');
    this.peer.abandon(reason);
    this.peer.end(reason);
    this.#stream?.reply();
    await this.connection.close();
  }

  #count(outlet: HttpOutlet): void {
    this.#openResponses++;
    outlet.onEnd = () => {
      this.#openResponses--;
      this.#lastUsed = Date.now();
      if (this.#stream === outlet) this.#stream = undefined;
    };
  }
}

/** The open sessions of one HTTP endpoint. */
export class HttpSessions {
  readonly #byId = new Map<string, HttpSession>();
  #sweeper: NodeJS.Timeout | undefined;

  constructor(
    private readonly connect: Connect,
    private readonly settings: PeerSettings,
  ) {}

  open(origin: Origin): HttpSession {
    const { sessions, sessionIdleMs } = this.settings.limits;
    if (this.#byId.size >= sessions) throw overLimit('sessions', sessions, 'Too many sessions');
    const session = new HttpSession(this.connect, origin, this.settings);
    this.#byId.set(session.id, session);
    this.#sweeper ??= setInterval(
      () => void this.closeWhere((open) => open.idleMs >= sessionIdleMs),
      Math.min(sessionIdleMs / 2, MAX_SWEEP_MS),
    ).unref();
    return session;
  }

  /** Another caller's session looks like one that does not exist. */
  find(id: string, { auth }: Origin): HttpSession {
    const session = this.#byId.get(id);
    if (session?.owner === callerKey(auth)) return session;
    throw new Refusal(404, ErrorCode.invalidRequest, 'Session not found: send initialize to open a new one');
  }

  async close(session: HttpSession): Promise<void> {
    this.#byId.delete(session.id);
    if (this.#byId.size === 0) {
      clearInterval(this.#sweeper);
      this.#sweeper = undefined;
    }
    await session.close();
  }

  async closeWhere(test: (session: HttpSession) => boolean): Promise<void> {
    await Promise.all([...this.#byId.values()].filter(test).map((session) => this.close(session)));
  }
}
