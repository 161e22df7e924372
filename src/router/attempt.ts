import { type Awaitable, isPending, recovering } from '../util/awaitable.js';
import type { Call } from './call.js';
import type { Deadline } from './deadline.js';

/** Where a handler or an interceptor stands in its chain. */
export interface ChainPlace {
  /** Its class and member, for messages. */
  readonly where: string;
  readonly position: number;
  /** Whether it passes on a method's input, and not a request's params. */
  readonly wrapsItem: boolean;
}

/** All the calls of one `next`. */
export interface Series extends Omit<ChainPlace, 'where'> {
  readonly attempts: Attempt[];
}

/** Hears of the attempts that a `next` makes. */
export interface AttemptWatcher {
  noteStart(attempt: Attempt, series: Series): void;
  noteEnd(attempt: Attempt, series: Series): void;
}

/** Work that is aborted along with an attempt. */
export interface Follower {
  abort(reason: Error): void;
}

/**
 * One try at a call. The whole chain is the first, and each `next` and each nested call makes another inside it.
 * Each has a signal of its own, which also follows its parent's, and which is made only if asked for.
 */
export class Attempt<C extends Call = Call> {
  /** The time limit of the item that it runs, if that has one. */
  deadline: Deadline | undefined;
  #controller: AbortController | undefined;
  #abortReason: Error | undefined;
  /** Its followers, and the attempts inside it that have a signal or a follower, or hold one that does. */
  #listening: Set<Follower> | undefined;

  constructor(
    readonly call: C,
    readonly parent?: Attempt,
    /** The `next` that made it, if one did, and what that was given. */
    readonly series?: Series,
    readonly input?: unknown,
  ) {
    if (series) this.deadline = parent?.deadline;
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      const { abortReason } = this;
      if (abortReason) this.#controller.abort(abortReason);
      else this.#listen();
    }
    return this.#controller.signal;
  }

  /** Why it was aborted, if it was. */
  get abortReason(): Error | undefined {
    return this.#abortReason ?? this.parent?.abortReason;
  }

  /** Aborts it and all that runs inside it, but not its parent. */
  abort(reason: Error): void {
    this.#abortReason ??= reason;
    this.#controller?.abort(reason);
    for (const inner of this.#listening ?? []) inner.abort(reason);
  }

  /** Aborts `follower` with it, until the function that this gives is called. It costs far less than a signal. */
  lead(follower: Follower): () => void {
    const { abortReason } = this;
    if (abortReason) follower.abort(abortReason);
    const listening = (this.#listening ??= new Set()).add(follower);
    this.#listen();
    return () => listening.delete(follower);
  }

  /** Itself, and each attempt that it runs inside. */
  get lineage(): Attempt[] {
    return this.parent ? [this, ...this.parent.lineage] : [this];
  }

  /** Whether it belongs to a later call of some `next` than `other` does. */
  isRetryOf(other: Attempt): boolean {
    const theirs = other.lineage;
    return this.lineage.some((ours) => ours.series && theirs.some((one) => one.series === ours.series && one !== ours));
  }

  #listen(): void {
    const { parent } = this;
    if (!parent) return;
    (parent.#listening ??= new Set()).add(this);
    parent.#listen();
  }
}

/** One link of a chain, with all that follows it. */
export type Step<C extends Call = Call> = (params: unknown, attempt: Attempt<C>) => Awaitable<unknown>;

/** The rest of a chain as the `next` that users get: always a promise, and callable again once that has settled. */
export function nextOf(rest: Step, params: unknown, attempt: Attempt, { where, position, wrapsItem }: ChainPlace) {
  const { call } = attempt;
  const series: Series = { position, wrapsItem, attempts: [] };
  let running: Attempt | undefined;
  const settle = () => {
    if (running) call.watcher?.noteEnd(running, series);
    running = undefined;
  };
  return (replaced: unknown = params): Promise<unknown> => {
    if (running)
      return Promise.reject(new Error(`${where} called next() twice at once. Await one call before making another.`));
    const outcome = recovering(
      () => {
        if (series.attempts.length > 0) call.checkMayGoOn(attempt);
        const inner = (running = new Attempt(call, attempt, series, replaced));
        series.attempts.push(inner);
        call.watcher?.noteStart(inner, series);
        return call.outcomeOf(inner, rest(replaced, inner));
      },
      (error) => Promise.reject(error as Error),
    );
    const promise = Promise.resolve(outcome);
    // This also keeps a handler that forgets to await next() from taking the process down.
    if (isPending(outcome)) promise.then(settle, settle);
    else settle();
    return promise;
  };
}
