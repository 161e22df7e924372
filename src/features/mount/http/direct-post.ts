// A POST straight through the dispatcher. `fetch` and its web streams cost several times all the rest of a call.
import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceParser } from 'eventsource-parser';
import { dispatch, type ResponseHandler } from './dispatcher.js';

/** How far an event stream has come, which is what a client needs to take it up again. */
export interface StreamPlace {
  lastEventId?: string | undefined;
  /** How long the server wants to be left alone once it has closed the stream. */
  retryMs?: number | undefined;
}

/** One POST and its response. The messages of an event stream go to `onEvent` as they come, and any other body is kept. */
export class DirectPost implements ResponseHandler {
  status = 0;
  mediaType = '';
  body = '';
  readonly #decoder = new StringDecoder();
  #events: EventSourceParser | undefined;
  #abort: (() => void) | undefined;
  #isAborted = false;
  #end: ((failure?: Error) => void) | undefined;

  constructor(
    private readonly place: StreamPlace,
    private readonly onEvent: (data: string) => void,
  ) {}

  get isStream(): boolean {
    return this.#events !== undefined;
  }

  /** Resolves when the response is over, to the error if it broke. */
  send({ origin, pathname, search }: URL, headers: Record<string, string>, body: string): Promise<Error | undefined> {
    return new Promise((resolve) => {
      this.#end = resolve;
      dispatch({ origin, path: pathname + search, method: 'POST', headers, body }, this);
    });
  }

  abort(): void {
    this.#isAborted = true;
    this.#abort?.();
  }

  onConnect(abort: () => void): void {
    this.#abort = abort;
    if (this.#isAborted) abort();
  }

  onHeaders(status: number, rawHeaders: Buffer[]): boolean {
    const at = rawHeaders.findIndex((name, index) => index % 2 === 0 && /^content-type$/i.test(name.toString()));
    this.status = status;
    this.mediaType =
      at < 0
        ? ''
        : String(rawHeaders[at + 1])
            .replace(/\s*;.*/, '')
            .toLowerCase();
    if (status === 200 && this.mediaType === 'text/event-stream') this.#events = this.#eventParser();
    return true;
  }

  onData(chunk: Buffer): boolean {
    const text = this.#decoder.write(chunk);
    if (this.#events) this.#events.feed(text);
    else this.body += text;
    return true;
  }

  onComplete(): void {
    this.#end?.();
  }

  onError(error: Error): void {
    this.#end?.(error);
  }

  #eventParser(): EventSourceParser {
    return createParser({
      onRetry: (ms) => (this.place.retryMs = ms),
      onEvent: ({ id, event = 'message', data }) => {
        if (id) this.place.lastEventId = id;
        if (data && event === 'message') this.onEvent(data);
      },
    });
  }
}
