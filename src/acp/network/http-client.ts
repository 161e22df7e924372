import { createHttpStream } from '@agentclientprotocol/sdk/experimental/http-client';
import type { Limits } from '../../api/limits.js';
import { messageOf } from '../../common/errors.js';
import { localMessageBytes, patienceMs } from '../../common/limits.js';
import type { Link, Receiver } from '../../transport/link.js';
import type { RemoteSpec } from '../../transport/remote.js';
import { deferred, within } from '../../util/awaitable.js';
import { valueAt } from '../../util/json.js';
import { isBusyState, sessionIdOf, TEAR_DOWNS } from '../messages.js';
import type { Reached } from '../pipeline/far-end.js';
import { inWords } from './refusal-text.js';

type Stream = ReturnType<typeof createHttpStream>;
type Message = Stream['writable'] extends WritableStream<infer T> ? T : never;

/** How long after a session's stream has ended its last messages, or the connection's own end, may still come. */
const LAST_MESSAGES_MS = 1000;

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
  /** The sessions in a v2 turn, which has no open request for the transport to fail. */
  readonly #busy = new Set<string | undefined>();
  /** The reason that the server gave for ending the connection. */
  #farewell: string | undefined;
  #isGreeted = false;
  #closed: Promise<void> | undefined;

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
  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    // Closing would wait behind an `initialize` that has had no reply.
    const isSent = this.#isGreeted && (await within(patienceMs(this.limits), this.#writer.close()));
    if (!isSent) this.#writer.abort().catch(() => undefined);
    this.#ended.resolve('was closed');
  }

  #open(receiver: Receiver): void {
    this.#receiver = receiver;
    void this.#read(receiver)
      .then(
        () => 'closed the connection',
        (error: unknown) => `failed: ${inWords(messageOf(error))}`,
      )
      .then((how) => this.#ended.resolve(this.#farewell ? `closed the connection: ${this.#farewell}` : how));
  }

  /** A failure is reported by the readable side. */
  #send(json: string): void {
    // On Node 20, a write to a stream that is closing throws.
    if (this.#closed) return;
    const message = JSON.parse(json) as Message;
    if ('method' in message && TEAR_DOWNS.has(message.method)) this.#busy.delete(sessionIdOf(message.params));
    this.#writer.write(message).catch(() => undefined);
  }

  async #read(receiver: Receiver): Promise<void> {
    for await (const message of this.#readable) {
      this.#isGreeted = true;
      // A bad message is refused in the response to its POST, so an error without an id is about the connection.
      if ('error' in message && message.id === null) this.#farewell = messageOf(message.error);
      else {
        if ('method' in message) this.#noteState(message.params);
        receiver.text(JSON.stringify(message));
      }
    }
  }

  #noteState(params: unknown): void {
    if (valueAt(params, 'update', 'sessionUpdate') !== 'state_update') return;
    const state = valueAt(params, 'update', 'state');
    if (isBusyState(state)) this.#busy.add(sessionIdOf(params));
    else if (state === 'idle') this.#busy.delete(sessionIdOf(params));
  }

  /** The transport would leave the turn of a session whose stream has ended to wait for ever. */
  #checkStreamEnd(sessionId: string): void {
    if (this.#busy.has(sessionId)) this.#ended.resolve("failed: a session's stream ended during its turn");
  }

  /** The transport reads as fast as it can, so the pause is put before it. A redirect would take our headers along. */
  readonly #fetch: typeof fetch = async (url, init) => {
    const response = await fetch(url, { ...init, redirect: 'error' });
    if (init?.method !== 'GET' || !response.body) return response;
    const sessionId = new Headers(init.headers).get('acp-session-id');
    const paced = new TransformStream({
      transform: async (chunk, controller) => {
        await this.#receiver?.pressure();
        controller.enqueue(chunk);
      },
      flush: () => {
        if (sessionId !== null) setTimeout(() => this.#checkStreamEnd(sessionId), LAST_MESSAGES_MS).unref();
      },
    });
    return new Response(response.body.pipeThrough(paced), response);
  };
}
