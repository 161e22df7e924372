import type { StreamableHTTPClientTransportOptions } from '@modelcontextprotocol/client';
import { within } from '../../../util/awaitable.js';
import { Backoff, pause, repeat } from '../backoff.js';
import type { Channel, OpenRequest, StreamListener } from '../channel.js';
import { patientFetch } from './patient-fetch.js';
import { isRefusal } from './refusals.js';
import { StreamableTransport, type StreamPlace } from './streamable-transport.js';

/** How long a server gets to hear that its session has ended, or to end a response that has brought its reply. */
const PARTING_MS = 1000;
/** How often in a row a broken reply is asked for in vain before its call fails. */
const MAX_RESUMPTIONS = 3;

/** What a URL is reached with. */
export interface HttpOptions extends Pick<StreamableHTTPClientTransportOptions, 'authProvider'> {
  headers?: Record<string, string> | undefined;
}

/** Hangs up once a request is settled. After a reply the server may end the response itself, which saves the socket. */
function hangUpAfter(request: OpenRequest, hangUp: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  request.whenSettled((wasAnswered) => (wasAnswered ? (timer = setTimeout(hangUp, PARTING_MS)) : hangUp()));
  return () => {
    clearTimeout(timer);
    request.whenSettled(() => undefined);
  };
}

/** A Streamable HTTP server. */
export class HttpChannel implements Channel {
  readonly transport: StreamableTransport;
  readonly #closing = new AbortController();
  #hasStandingStream = false;

  constructor(
    url: URL,
    { headers, authProvider }: HttpOptions,
    private readonly listener: StreamListener,
  ) {
    const options = { requestInit: { headers }, authProvider, fetch: patientFetch };
    this.transport = new StreamableTransport(url, options, () => void this.#listen());
  }

  async carry(request: OpenRequest): Promise<void> {
    const place: StreamPlace = {};
    const wasStream = await this.#post(request, place);
    if (request.isSettled) return;
    if (wasStream) await this.#resume(request, place);
    // A few servers only accept a request, and answer on the stream that is for announcements.
    else if (!this.#hasStandingStream) throw new Error('its response holds no reply');
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await within(PARTING_MS, this.transport.terminateSession());
    await this.transport.close();
  }

  /** Resolves when the response is over, to whether it was a stream. */
  async #post(request: OpenRequest, place: StreamPlace): Promise<boolean> {
    const controller = new AbortController();
    const release = hangUpAfter(request, () => controller.abort());
    const stream = await this.transport.post(request.message, request.headers, place, controller.signal);
    await stream?.ended;
    release();
    return stream !== undefined;
  }

  /** Asks for the rest of a stream that has ended before its reply. The request itself is never sent again. */
  async #resume(request: OpenRequest, place: StreamPlace): Promise<void> {
    const controller = new AbortController();
    const { signal } = controller;
    const backoff = new Backoff();
    let cause: unknown;
    request.whenSettled(() => controller.abort());
    for (let failures = 0; place.lastEventId !== undefined && failures < MAX_RESUMPTIONS;) {
      await Promise.all([backoff.wait(signal), pause(failures === 0 ? (place.retryMs ?? 0) : 0, signal)]);
      if (signal.aborted) return;
      const stream = await this.transport.get(place, signal).catch((error: unknown) => void (cause = error));
      failures = stream ? 0 : failures + 1;
      await stream?.ended;
    }
    throw new Error('the connection ended before the reply, so its work may be partly done', { cause });
  }

  /** Keeps a stream open for what a 2025 server announces, for as long as the server has one. */
  async #listen(): Promise<void> {
    const stop = new AbortController();
    const { signal } = this.#closing;
    const place: StreamPlace = {};
    let hasOpened = false;
    const follow = async (isAgain: boolean) => {
      const stream = await this.transport.get(place, signal).catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
        this.listener.refused();
        place.lastEventId = undefined;
        // A server that has no route for GET answers so from the start.
        if (hasOpened) throw error;
      });
      if (!stream) return stop.abort();
      hasOpened = true;
      if (isAgain) this.listener.reopened();
      await stream.ended;
      await pause(place.retryMs ?? 0, signal);
    };
    signal.addEventListener('abort', () => stop.abort());
    this.#hasStandingStream = true;
    await follow(false).catch(() => undefined);
    await repeat(() => follow(true), stop.signal);
    this.#hasStandingStream = false;
  }
}
