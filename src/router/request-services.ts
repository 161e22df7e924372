import { type Auth, Caller } from '../api/built-ins.js';
import type { Recipe } from '../container/recipe.js';
import type { Scope, Started } from '../container/scope.js';
import type { Awaitable } from '../util/awaitable.js';

/** One request's way to its services. Their scope is made only if one is asked for, and ends with its last holder. */
export class RequestServices {
  #scope: Scope | undefined;
  #holds = 0;

  constructor(
    /** The scope of the session, or of the app where there is none. */
    readonly outerScope: Scope,
    private auth: Auth | undefined,
  ) {}

  /** The scope that owns the session's services. Outside a session it is the request's own, once that exists. */
  get sessionScope(): Scope | undefined {
    return this.outerScope.lifetime === 'session' ? this.outerScope : this.#scope;
  }

  get isHeld(): boolean {
    return this.#holds > 0;
  }

  resolve(recipe: Recipe): Awaitable<Started> {
    const { outerScope } = this;
    const outlivesRequest = recipe.lifetime === 'app' || recipe.lifetime === outerScope.lifetime;
    return (outlivesRequest ? outerScope : (this.#scope ??= outerScope.forRequest(new Caller(this.auth)))).resolve(
      recipe,
    );
  }

  /** For services that go on into a later request of the same caller, whose token may be a newer one. */
  renewCaller(auth: Auth | undefined): void {
    this.auth = auth;
    const caller = this.#scope?.caller;
    if (caller) Object.assign(caller, { auth });
  }

  /** Keeps the services alive. Each hold needs its `release`. */
  hold(): void {
    this.#holds++;
  }

  release(): Awaitable<void> {
    if (--this.#holds === 0 && this.#scope?.hasWorkAtStop) return this.#scope.stop();
  }
}
