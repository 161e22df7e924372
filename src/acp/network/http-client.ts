import { createHttpStream } from '@agentclientprotocol/sdk/experimental/http-client';
import type { Limits } from '../../api/limits.js';
import { messageOf } from '../../common/errors.js';
import { localMessageBytes, patienceMs } from '../../common/limits.js';
import type { Link, Receiver } from '../../transport/link.js';
import type { RemoteSpec } from '../../transport/remote.js';
import { deferred, within } from '../../util/awaitable.js';
import { valueAt } from '../../util/json.js';
import type { Reached } from '../pipeline/far-end.js';

type Stream = ReturnType<typeof createHttpStream>;
type Message = Stream['writable'] extends WritableStream<infer T> ? T : never;

/** An agent over Streamable HTTP, on the official client's transport. */
export class HttpClient implements Reached {
  readonly link: Link = {
    open: (receiver) => this.#open(receiver),
    send: (json) => this.#send(json),
    reply: (json) => (json === undefined ? undefined : this.#send(json)),
    pressure: () => undefined,
    flush: () => Promise.resolve(),
    close: () => void this.close(),
  };
  readonly #ended = deferred<string>();
  readonly ended = this.#ended.promise;
  readonly #readable: Stream['readable'];
  readonly #writer: WritableStreamDefaultWriter<Message>;
  #receiver: Receiver | undefined;
  #last: Message | undefined;

  constructor(
    { url, headers }: RemoteSpec,
    private readonly limits: Limits,
  ) {
    const options = { headers, maxMessageBytes: localMessageBytes(limits), fetch: this.#fetch };
    const { readable, writable } = createHttpStream(url.href, options);
    this.#readable = readable;
    this.#writer = writable.getWriter();
  }

  /** Sends what is left to send, and tells the server that the connection is over. */
  async close(): Promise<void> {
    // Closing would wait behind an `initialize` that has had no reply.
    const isSent = this.#last !== undefined && (await within(patienceMs(this.limits), this.#writer.close()));
    if (!isSent) this.#writer.abort().catch(() => undefined);
    this.#ended.resolve('was closed');
  }

  #open(receiver: Receiver): void {
    this.#receiver = receiver;
    this.#read(receiver).then(
      () => this.#ended.resolve('closed the connection'),
      (error: unknown) => this.#ended.resolve(`failed: ${this.#farewell ?? messageOf(error)}`),
    );
  }

  /** A failure is reported by the readable side. */
  #send(json: string): void {
    this.#writer.write(JSON.parse(json) as Message).catch(() => undefined);
  }

  /** The reason that the server gave in its last message, if that answered no request. */
  get #farewell(): string | undefined {
    const error = valueAt(this.#last, 'id') === null ? valueAt(this.#last, 'error') : undefined;
    return error === undefined ? undefined : messageOf(error);
  }

  async #read(receiver: Receiver): Promise<void> {
    for await (const message of this.#readable) receiver.text(JSON.stringify((this.#last = message)));
  }

  /** The transport reads as fast as it can, so the pause is put before it. A redirect would take our headers along. */
  readonly #fetch: typeof fetch = async (url, init) => {
    const response = await fetch(url, { ...init, redirect: 'error' });
    if (init?.method !== 'GET' || !response.body) return response;
    const paced = new TransformStream({
      transform: async (chunk, controller) => {
        await this.#receiver?.pressure();
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(paced), response);
  };
}
