import type { Auth } from '../api/built-ins.js';
import type { AcpContext, Context } from '../api/context.js';
import type { ItemInfo } from '../api/item-info.js';
import type { Asker, Recipe } from '../container/recipe.js';
import type { Scope, Started } from '../container/scope.js';
import { andThen, type Awaitable, isPending } from '../util/awaitable.js';
import { Attempt, type AttemptWatcher, type ChainPlace, type Step } from './attempt.js';
import { RequestServices } from './request-services.js';
import type { Target } from './target.js';

/** The key under which a context gives the attempt that it was made for. */
export const ATTEMPT = Symbol('attempt');

/** A method that wraps a whole ACP turn, and the chain that follows it. */
export interface TurnLink {
  readonly target: Target;
  readonly place: ChainPlace;
  readonly rest: Step;
}

/** One message on its way through a chain, in either protocol: what all the attempts at it have in common. */
export abstract class Call {
  /** The attempt that is the whole chain. */
  readonly attempt: Attempt<this>;
  services: RequestServices;
  /** Set once something keeps this call's attempts apart. */
  watcher: AttemptWatcher | undefined;
  /** Runs an `@OnTurn` method, and gives the prompt's result. Where it is unset, those methods are skipped. */
  declare wrapTurn?: (link: TurnLink, params: unknown, attempt: Attempt) => Promise<unknown>;

  /** A call that is made `within` an attempt has its services, and is aborted with it. */
  constructor(
    readonly method: string,
    /** The scope of the session, or of the app where there is none. */
    readonly outerScope: Scope,
    auth: Auth | undefined,
    within?: Attempt,
  ) {
    this.attempt = new Attempt(this, within);
    this.services = within?.call.services ?? new RequestServices(outerScope, auth);
  }

  /** What `owner` gets as `ctx` in an attempt at `item`. */
  abstract context(attempt: Attempt, owner: Asker, item: ItemInfo | undefined): Context | AcpContext;

  /** The end of the chain: the built-in handler, or the next component. */
  abstract finish(params: unknown, attempt: Attempt): Awaitable<unknown>;

  /** Whether a handler that needs a session runs for this message. It may also throw, to refuse the message. */
  abstract admitsSessionHandlers(): boolean;

  /** Throws if nothing more should be started in an attempt, since its outcome no longer matters. */
  checkMayGoOn({ abortReason }: Attempt): void {
    if (abortReason) throw abortReason;
  }

  /** What an attempt's work comes to, for whoever made the attempt. */
  outcomeOf<T>(_attempt: Attempt, work: Awaitable<T>): Awaitable<T> {
    return work;
  }

  /** Why the whole call was aborted, if it was. */
  get abortReason(): Error | undefined {
    return this.attempt.abortReason;
  }

  abort(reason: Error): void {
    this.attempt.abort(reason);
  }

  /** The instance of a service for this call. */
  resolve(recipe: Recipe): Awaitable<Started> {
    return this.services.resolve(recipe);
  }

  /** Runs a chain, and stops the request's services before its outcome is known to anyone. */
  run(chain: Step<this>, params: unknown): Awaitable<unknown> {
    const { services } = this;
    const fail = (error: unknown) =>
      andThen(services.release(), () => {
        throw error;
      });
    const succeed = (result: unknown) => andThen(services.release(), () => result);
    services.hold();
    let outcome;
    try {
      outcome = chain(params, this.attempt);
    } catch (error) {
      return fail(error);
    }
    return isPending(outcome) ? Promise.resolve(outcome).then(succeed, fail) : succeed(outcome);
  }
}

/** The chain of a message that no handler wants. */
export const finishCall: Step = (params, attempt) => attempt.call.finish(params, attempt);
