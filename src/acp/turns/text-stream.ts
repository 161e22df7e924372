import type { TextKind } from '../../api/turns.js';
import { cancelled, messageOf } from '../../common/errors.js';
import { notAllowed, passesGuards, type Target } from '../../router/target.js';
import { type Awaitable, type Deferred, deferred } from '../../util/awaitable.js';
import { FLUSH_MS } from '../agent/turn-runner.js';
import type { AcpCall } from '../module/call.js';

const isAsyncIterable = (value: unknown): value is AsyncIterable<unknown> =>
  Symbol.asyncIterator in (Object(value) as object);

/** One stream of text on its way through the `@OnText` methods. Await each `write` and `end` before the next. */
export class TextStream {
  #next: Deferred<IteratorResult<string>> | undefined;
  /** What came before the methods asked for it. */
  #unread: string | undefined;
  /** Resolves when the methods want more, or are done. */
  #caughtUp: Deferred<void> | undefined;
  #giveUpTimer: NodeJS.Timeout | undefined;
  #hasEnded = false;
  #isDone = false;
  readonly #turnSignal: AbortSignal | undefined;

  /** `call` is the stream's own, and `emit` gets what the last method yields. */
  constructor(
    private readonly call: AcpCall,
    kind: TextKind,
    emit: (text: string) => Awaitable<void>,
  ) {
    const rewriters = call.endpoint.app.router.turns.rewriters.get(kind) ?? [];
    this.#turnSignal = call.session?.turnSignal;
    if (this.#turnSignal?.aborted) call.abort(cancelled());
    else this.#turnSignal?.addEventListener('abort', this.#onStop);
    void (call.run(() => this.#rewrite(rewriters, kind, emit), undefined) as Promise<void>)
      .catch((err: unknown) => this.#drop(rewriters, err))
      .then(() => this.#finish());
  }

  /** Resolves when all that the methods make of this chunk, so far, has been emitted. */
  write(text: string): Awaitable<void> {
    if (this.#isDone) return;
    if (this.#next) this.#hand({ value: text });
    else this.#unread = text;
    return this.#wait();
  }

  /** Resolves when what the methods held back has been emitted. */
  end(): Awaitable<void> {
    if (this.#isDone) return;
    this.#hasEnded = true;
    this.#hand({ done: true, value: undefined });
    return this.#wait();
  }

  async #rewrite(rewriters: readonly Target[], kind: TextKind, emit: (text: string) => Awaitable<void>): Promise<void> {
    const { attempt } = this.call;
    const source: AsyncIterableIterator<string> = { next: () => this.#read(), [Symbol.asyncIterator]: () => source };
    let chunks: unknown = source;
    for (const target of rewriters) {
      if (!(await passesGuards(target, attempt))) throw notAllowed(target.where);
      chunks = await target.invoke(chunks, attempt, kind);
      if (!isAsyncIterable(chunks)) throw new Error(`${target.where} gave no chunks. Write it as \`async *\`.`);
    }
    for await (const text of chunks as AsyncIterable<unknown>) {
      if (this.#isDone) return;
      if (typeof text !== 'string') throw new Error(`it yielded ${typeof text}, and not a string`);
      if (text !== '') await emit(text);
    }
  }

  #read(): Promise<IteratorResult<string>> {
    const value = this.#unread;
    this.#unread = undefined;
    if (value !== undefined) return Promise.resolve({ value });
    if (this.#hasEnded) return Promise.resolve({ done: true, value });
    if (this.#next) return Promise.reject(new Error('it asked for two chunks at once'));
    this.#next = deferred();
    this.#catchUp();
    return this.#next.promise;
  }

  #hand(result: IteratorResult<string>): void {
    this.#next?.resolve(result);
    this.#next = undefined;
  }

  #wait(): Promise<void> {
    this.#caughtUp ??= deferred();
    if (this.call.abortReason) this.#limitWait();
    return this.#caughtUp.promise;
  }

  #catchUp(): void {
    clearTimeout(this.#giveUpTimer);
    this.#caughtUp?.resolve();
    this.#caughtUp = this.#giveUpTimer = undefined;
  }

  readonly #onStop = () => {
    this.call.abort(cancelled());
    if (this.#caughtUp) this.#limitWait();
  };

  /** A method that stands still must not keep a stopped turn from ending. */
  #limitWait(): void {
    this.#giveUpTimer ??= setTimeout(() => this.#finish(), FLUSH_MS);
  }

  #drop(rewriters: readonly Target[], err: unknown): void {
    if (this.call.abortReason) return;
    const where = rewriters.map((target) => target.where).join(' or ');
    this.call.endpoint.app.settings.logger.error(
      { err },
      `${where} failed, so the rest of its text was dropped: ${messageOf(err)}`,
    );
  }

  #finish(): void {
    this.#isDone = this.#hasEnded = true;
    this.#turnSignal?.removeEventListener('abort', this.#onStop);
    this.#hand({ done: true, value: undefined });
    this.#catchUp();
  }
}
