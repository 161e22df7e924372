import type { Auth } from '../api/built-ins.js';
import type { AcpContext, Context } from '../api/context.js';
import type { Class } from '../api/schema-source.js';
import type { ServiceGraph } from '../container/graph.js';
import type { Recipe } from '../container/recipe.js';
import type { Scope } from '../container/scope.js';
import type { Services } from '../schema/plan.js';
import { andThen, type Awaitable, isPending, recovering } from '../util/awaitable.js';

/** One message on its way through a chain, in either protocol. Its scope and signal are made only if asked for. */
export abstract class Call implements Services {
  #scope: Scope | undefined;
  #controller: AbortController | undefined;
  #abortReason: Error | undefined;
  #holds = 1;

  constructor(
    readonly method: string,
    private readonly graph: ServiceGraph,
    /** The scope of the session, or of the app where there is none. */
    protected readonly outerScope: Scope,
    readonly auth: Auth | undefined,
  ) {}

  /** What a method of the class `owner` gets as `ctx`. */
  abstract context(owner: string): Context | AcpContext;

  /** The end of the chain: the built-in handler, or the next component. */
  abstract finish(params: unknown): Awaitable<unknown>;

  /** Whether a handler that needs a session runs for this message. It may also throw, to refuse the message. */
  abstract admitsSessionHandlers(): boolean;

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.#abortReason) this.#controller.abort(this.#abortReason);
    }
    return this.#controller.signal;
  }

  /** Why the call was aborted, if it was. */
  get abortReason(): Error | undefined {
    return this.#abortReason;
  }

  abort(reason: Error): void {
    this.#abortReason ??= reason;
    this.#controller?.abort(reason);
  }

  /** The instance of a service for this call, boxed. */
  resolve(recipe: Recipe): Awaitable<{ instance: unknown }> {
    const outlivesCall = recipe.lifetime === 'app' || recipe.lifetime === this.outerScope.lifetime;
    return (outlivesCall ? this.outerScope : (this.#scope ??= this.outerScope.forRequest(this.auth))).resolve(recipe);
  }

  service<T>(type: Class<T>): Awaitable<T> {
    return andThen(this.resolve(this.graph.include(type as Class)), ({ instance }) => instance as T);
  }

  /** Runs a chain, and stops the request's services before its outcome is known to anyone. */
  run(chain: (params: unknown, call: this) => Awaitable<unknown>, params: unknown): Awaitable<unknown> {
    const fail = (error: unknown) =>
      andThen(this.release(), () => {
        throw error;
      });
    const succeed = (result: unknown) => andThen(this.release(), () => result);
    let outcome;
    try {
      outcome = chain(params, this);
    } catch (error) {
      return fail(error);
    }
    return isPending(outcome) ? Promise.resolve(outcome).then(succeed, fail) : succeed(outcome);
  }

  /** Keeps the request's services alive for work that outlasts the chain. Each hold needs its `release`. */
  hold(): void {
    this.#holds++;
  }

  release(): Awaitable<void> {
    if (--this.#holds === 0 && this.#scope?.hasWorkAtStop) return this.#scope.stop();
  }
}

/** One link of a chain, with all that follows it. */
export type Step = (params: unknown, call: Call) => Awaitable<unknown>;

/** The rest of a chain as the `next` that users get: always a promise, and callable once. */
export function nextOf(rest: Step, params: unknown, call: Call, where: string) {
  let called = false;
  return (replaced: unknown = params): Promise<unknown> => {
    if (called) return Promise.reject(new Error(`${where} called next() twice`));
    called = true;
    const outcome = recovering(
      () => rest(replaced, call),
      (error) => Promise.reject(error as Error),
    );
    const promise = Promise.resolve(outcome);
    // A handler that forgets to await next() must not take the process down.
    if (isPending(outcome)) promise.catch(() => undefined);
    return promise;
  };
}
