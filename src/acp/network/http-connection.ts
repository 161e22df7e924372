import { randomUUID } from 'node:crypto';
import type { RpcError } from '../../api/errors.js';
import type { Limits } from '../../api/limits.js';
import type { Origin } from '../../rpc/port.js';
import { writeError } from '../../rpc/wire.js';
import type { HttpOutlet } from '../../transport/http-outlet.js';
import type { Link, Receiver } from '../../transport/link.js';
import type { JsonObject } from '../../util/json.js';
import type { SessionStreams } from './session-streams.js';

/** How long an agent is kept running for a client that reads no stream, and so has likely gone. */
const UNREAD_MS = 60_000;
/** Clients stop reading when the connection's stream ends, so the sessions' last messages get this long to be read. */
const LAST_MESSAGES_MS = 250;

/** One ACP connection over HTTP, as a link: messages come by POST, and leave on event streams. */
export class HttpConnection implements Link {
  readonly id = randomUUID();
  #receiver: Receiver | undefined;
  /** The response that waits for the reply to `initialize`. */
  #greeting: HttpOutlet | undefined;
  #readers = 0;
  #unread: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(
    readonly origin: Origin,
    private readonly streams: SessionStreams,
    private readonly limits: Limits,
    private readonly onClose: () => void,
  ) {}

  open(receiver: Receiver): void {
    this.#receiver = receiver;
  }

  /** Takes the `initialize` that opens it, whose reply is the response. */
  greet(text: string, response: HttpOutlet): void {
    this.#greeting = response;
    this.#receiver?.text(text);
  }

  /** Takes a later message. While the agent is behind, it gives a promise. */
  post(text: string, message: JsonObject, sessionId: string | undefined): Promise<void> | undefined {
    this.streams.note(message, sessionId);
    this.#receiver?.text(text);
    return this.#receiver?.pressure();
  }

  /** Serves the stream of a session, or of the connection, on the response that `open` gives. */
  read(sessionId: string | undefined, open: () => HttpOutlet): void {
    const stream = sessionId === undefined ? this.streams.common : this.streams.open(sessionId);
    stream.attach(open).whenEnded(() => this.#countReaders(-1));
    this.#countReaders(1);
  }

  /** The client has left. */
  leave(): void {
    if (!this.#isClosed) this.#receiver?.end();
  }

  send(json: string): void {
    if (this.#isClosed) return;
    const stream = this.streams.forCall(JSON.parse(json) as JsonObject);
    const refusal = stream.refusal(json.length);
    if (refusal) throw refusal;
    stream.write(json);
  }

  reply(json?: string, error?: RpcError): void {
    if (json === undefined || this.#isClosed) return;
    if (this.#greeting) {
      this.#greeting.reply(json, error);
      this.#greeting = undefined;
      return this.#countReaders(0);
    }
    const message = JSON.parse(json) as JsonObject;
    const stream = this.streams.forReply(message);
    const refusal = error ? undefined : stream.refusalOfResult(json.length);
    stream.write(refusal ? writeError(message.id as string | number, refusal) : json);
  }

  pressure(): Promise<void> | undefined {
    return this.streams.pressure();
  }

  /** There is nothing to wait for, since a response sends what is queued before it ends. */
  flush(): Promise<void> {
    return Promise.resolve();
  }

  close(refusal?: RpcError): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    clearTimeout(this.#unread);
    this.onClose();
    if (refusal) this.streams.common.write(writeError(null, refusal));
    this.streams.endSessions();
    setTimeout(() => this.streams.common.end(), LAST_MESSAGES_MS).unref();
  }

  #countReaders(change: number): void {
    clearTimeout(this.#unread);
    if ((this.#readers += change) > 0 || this.#isClosed) return;
    this.#unread = setTimeout(() => this.leave(), Math.min(UNREAD_MS, this.limits.sessionIdleMs)).unref();
  }
}
