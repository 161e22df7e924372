import { ErrorCode, RpcError } from '../api/errors.js';
import type { Limits } from '../api/limits.js';
import type { Outlet } from '../rpc/outlet.js';
import type { Exchange, Origin } from '../rpc/port.js';
import { Backlog } from './backlog.js';
import { header, type HttpExchange, type ResponseHeaders } from './http.js';

/** Proxies commonly drop a response after 30 or 60 seconds of silence. */
const KEEP_ALIVE_MS = 15_000;

/** How replies to one kind of HTTP request behave. */
export interface ReplyRules {
  statusOf(error: RpcError): number;
  /** Whether a client that leaves has thereby cancelled its request. */
  readonly leavingCancels: boolean;
}

/** The response to one HTTP request. Its first message decides the status, and whether it is JSON or an event stream. */
export class HttpOutlet implements Outlet {
  #onHead: ((error: RpcError | undefined) => void) | undefined;
  #onEnd: (() => void) | undefined;
  #backlog: Backlog | undefined;
  #keepAlive: NodeJS.Timeout | undefined;
  #watched: Exchange[] | undefined;
  #stopWatchingAuth: (() => void) | undefined;
  #ended = false;

  constructor(
    private readonly http: HttpExchange,
    readonly origin: Origin,
    /** The response's headers, which may be added to until its first message. */
    readonly headers: ResponseHeaders,
    private readonly rules: ReplyRules,
    private readonly limits: Limits,
  ) {}

  /** Calls back just before the status is decided, with the error if that is the first message. */
  beforeHead(listener: (error: RpcError | undefined) => void): void {
    this.#onHead = listener;
  }

  /** Calls back once, when the response has ended or the client has left. */
  whenEnded(listener: () => void): void {
    this.#onEnd = listener;
  }

  send(json: string, isRequest?: boolean): void {
    if (!this.#ended && this.#acceptsStream()) {
      this.#open().check();
      this.#write(`event: message\ndata: ${json}\n\n`);
    } else if (isRequest) {
      // A notification can be lost without harm, but a request would wait for ever.
      const cause = this.#ended ? 'has closed the stream' : 'does not accept text/event-stream';
      throw new RpcError(ErrorCode.internalError, `The client cannot be asked: it ${cause}`);
    }
  }

  reply(json?: string, error?: RpcError): void {
    if (this.#ended) return;
    if (this.#backlog || (json === undefined && this.#watched && this.#acceptsStream())) {
      this.#open();
      if (json !== undefined) this.#write(`event: message\ndata: ${json}\n\n`);
      this.http.end();
    } else {
      this.#onHead?.(error);
      if (json !== undefined) this.headers['content-type'] = 'application/json';
      this.http.respond(error ? this.rules.statusOf(error) : json === undefined ? 202 : 200, this.headers, json);
    }
    this.#end();
  }

  pressure(): Promise<void> | undefined {
    return this.#backlog?.pressure();
  }

  watch(exchange?: Exchange): void {
    if (this.#ended) return;
    if (!this.#watched) {
      this.#watched = [];
      if (this.#acceptsStream()) this.#keepAlive = setInterval(() => this.comment(), KEEP_ALIVE_MS).unref();
      this.http.whenLeft(() => {
        this.#end();
        if (this.rules.leavingCancels) this.#watched?.forEach((open) => open.cancel());
      });
    }
    if (exchange) this.#watched.push(exchange);
  }

  /** Ends the response when its caller's token expires or is withdrawn. A stream would otherwise outlive the token. */
  endWithAuth(): void {
    if (this.#ended) return;
    this.#stopWatchingAuth = this.origin.watchAuth?.(() => {
      this.#watched?.forEach((open) => open.cancel());
      this.reply();
    });
  }

  /** Starts the stream if need be, and shows that it is alive. */
  comment(): void {
    this.#open();
    this.#write(':\n\n');
  }

  #acceptsStream(): boolean {
    const accept = header(this.http.headers, 'accept');
    return !accept || /text\/(event-stream|\*)|\*\/\*/i.test(accept);
  }

  #open(): Backlog {
    if (this.#backlog) return this.#backlog;
    this.#onHead?.(undefined);
    const streaming = { 'content-type': 'text/event-stream', 'cache-control': 'no-cache, no-transform' };
    this.http.stream({ ...this.headers, ...streaming, 'x-accel-buffering': 'no' });
    return (this.#backlog = new Backlog(() => (this.#ended ? 0 : this.http.unreadBytes), this.limits));
  }

  #write(text: string): void {
    this.http.write(text, this.#open().update);
  }

  #end(): void {
    if (this.#ended) return;
    this.#ended = true;
    clearInterval(this.#keepAlive);
    this.#stopWatchingAuth?.();
    this.#backlog?.update();
    this.#onEnd?.();
  }
}
