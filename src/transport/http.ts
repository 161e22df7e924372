import type { HttpHeaders } from '../api/context.js';
import type { RpcError } from '../api/errors.js';
import { type Limits, networkMessageBytes, overLimit } from '../api/limits.js';

/** The headers of a response. */
export type ResponseHeaders = Record<string, string | number>;

/** What can be known of an HTTP request before its body. */
export interface HttpHead {
  readonly method: string;
  readonly path: string;
  readonly headers: HttpHeaders;
  /** False only where it is known to have come in on an address other than loopback. */
  readonly mayBeLocal: boolean;
}

/** One HTTP request and its response, whether `node:http` or `fetch` carries them. */
export interface HttpExchange extends HttpHead {
  /** Called if the client leaves before the response has ended. */
  onLeave: (() => void) | undefined;
  /** Gives the body as text, or as a value if a framework has already parsed it. */
  read(budget: BodyBudget, done: (error: RpcError | undefined, body?: unknown) => void): void;
  /** Sends a whole response. */
  respond(status: number, headers: ResponseHeaders, body?: string): void;
  /** Starts a 200 response that `write` and `end` go on with. */
  stream(headers: ResponseHeaders): void;
  write(text: string, done: () => void): void;
  end(): void;
  /** How much the client has yet to read. */
  readonly unreadBytes: number;
}

/** Bounds each request body, and all unfinished ones together. */
export class BodyBudget {
  #unfinished = 0;

  constructor(private readonly limits: Limits) {}

  /** The error for a body of this size, if it is too long. */
  refusal(bytes: number): RpcError | undefined {
    const max = networkMessageBytes(this.limits);
    return bytes > max ? overLimit('messageBytes', max, 'The message is too long') : undefined;
  }

  /** Adds a piece to a body. Gives the error if a limit is passed. */
  add(body: Body, piece: Uint8Array): RpcError | undefined {
    const { queuedBytes } = this.limits;
    body.pieces.push(piece);
    body.bytes += piece.length;
    this.#unfinished += piece.length;
    const isFull = this.#unfinished > queuedBytes;
    return (
      this.refusal(body.bytes) ?? (isFull ? overLimit('queuedBytes', queuedBytes, 'The server is busy') : undefined)
    );
  }

  /** Gives a body's share back. */
  free(body: Body): void {
    this.#unfinished -= body.bytes;
    body.bytes = 0;
    body.pieces = [];
  }

  /** Ends a body, and gives its text. */
  take(body: Body): string {
    const text = utf8.decode(body.pieces.length === 1 ? body.pieces[0] : Buffer.concat(body.pieces));
    this.free(body);
    return text;
  }
}

/** A body that is being read. */
export interface Body {
  pieces: Uint8Array[];
  bytes: number;
}

const utf8 = new TextDecoder();

/** One header's value. */
export function header(headers: HttpHeaders, name: string): string | undefined {
  const value = headers[name];
  return Array.isArray(value) ? value.join(', ') : value;
}

/** Whether an address or host name is this machine's own. */
export function isLoopback(host: string): boolean {
  return host === '127.0.0.1' || /^(localhost|(::ffff:)?127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}
