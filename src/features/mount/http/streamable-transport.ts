// The official transport gives up on a stream after two tries, and tells nobody. So it is told to make no try, and the
// private members that open a stream are used from here. The client's version is pinned.
import {
  type JSONRPCRequest,
  StreamableHTTPClientTransport,
  type StreamableHTTPClientTransportOptions,
} from '@modelcontextprotocol/client';
import { deferred } from '../../../util/awaitable.js';

/** How far an event stream has come, which is what a client needs to take it up again. */
export interface StreamPlace {
  lastEventId?: string | undefined;
  /** How long the server wants to be left alone once it has closed the stream. */
  retryMs?: number | undefined;
}

interface StreamOptions {
  resumptionToken?: string | undefined;
  onresumptiontoken?: (id: string) => void;
  requestSignal?: AbortSignal;
  onRequestStreamEnd?: () => void;
}

interface Private {
  _serverRetryMs: number | undefined;
  _startOrAuthSse(options: StreamOptions, ...rest: unknown[]): Promise<void>;
  _handleSseStream(body: unknown, options: StreamOptions, ...rest: unknown[]): void;
}

const NO_RECONNECTION = {
  maxRetries: 0,
  initialReconnectionDelay: 0,
  maxReconnectionDelay: 0,
  reconnectionDelayGrowFactor: 1,
};

/** A response that may still bring messages. */
export interface OpenStream {
  readonly ended: Promise<void>;
}

/** The official Streamable HTTP transport, with streams whose end can be awaited. */
export class StreamableTransport extends StreamableHTTPClientTransport {
  readonly #private = this as unknown as Private;
  /** The signals of the requests whose responses became streams. */
  readonly #streaming = new WeakSet<AbortSignal>();

  /** `onSession` is called in place of opening the stream on which a 2025 server announces changes. */
  constructor(url: URL, options: StreamableHTTPClientTransportOptions, onSession: () => void) {
    super(url, { ...options, reconnectionOptions: NO_RECONNECTION });
    const open = this.#private._startOrAuthSse.bind(this);
    this.#private._startOrAuthSse = (stream, ...rest) =>
      stream.onRequestStreamEnd ? open(stream, ...rest) : Promise.resolve(onSession());
    const read = this.#private._handleSseStream.bind(this);
    this.#private._handleSseStream = (body, stream, ...rest) => {
      if (stream.requestSignal) this.#streaming.add(stream.requestSignal);
      read(body, stream, ...rest);
    };
  }

  /** Sends a request. Gives nothing if the response is no stream. */
  async post(
    message: JSONRPCRequest,
    headers: Record<string, string> | undefined,
    place: StreamPlace,
    signal: AbortSignal,
  ): Promise<OpenStream | undefined> {
    const { options, ended } = this.#watch(place, signal);
    await this.send(message, { ...options, headers });
    return this.#streaming.has(signal) ? { ended } : undefined;
  }

  /** Opens a stream with GET, from where `place` says. Gives nothing if the server has no such streams. */
  async get(place: StreamPlace, signal: AbortSignal): Promise<OpenStream | undefined> {
    const { options, ended, hasEnded } = this.#watch(place, signal);
    await this.#private._startOrAuthSse({ ...options, resumptionToken: place.lastEventId }).catch((error: unknown) => {
      options.onRequestStreamEnd();
      throw error;
    });
    return hasEnded() ? undefined : { ended };
  }

  #watch(place: StreamPlace, signal: AbortSignal) {
    const { promise, resolve } = deferred();
    let hasEnded = false;
    const end = () => {
      hasEnded = true;
      place.retryMs = this.#private._serverRetryMs ?? place.retryMs;
      signal.removeEventListener('abort', end);
      resolve();
    };
    signal.addEventListener('abort', end);
    const onresumptiontoken = (id: string) => void (place.lastEventId = id);
    const options = { requestSignal: signal, onresumptiontoken, onRequestStreamEnd: end };
    return { options, ended: promise, hasEnded: () => hasEnded };
  }
}
