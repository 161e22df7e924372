import { ContainerInstance, type ServiceIdentifier } from 'typedi';
import { type Auth, Session } from '../api/built-ins.js';
import type { Logger } from '../api/log.js';
import { messageOf } from '../common/errors.js';
import { membersOf } from '../decorators/metadata.js';
import type { Lifetime } from '../decorators/module.js';
import { andThen, type Awaitable, inTurn, isPending, recovering } from '../util/awaitable.js';
import type { ServiceGraph } from './graph.js';
import { type Recipe, startOrder } from './recipe.js';

type Hooks = Record<'start' | 'stop', (string | symbol)[]>;
type Instance = Record<string | symbol, () => unknown>;

const hooksByClass = new WeakMap<object, Hooks>();

/** Read from the instance, since only it tells what a factory made. */
function hooksOf(instance: unknown): Hooks {
  const type = (instance as { constructor?: object } | null | undefined)?.constructor;
  if (typeof type !== 'function') return { start: [], stop: [] };
  const keys = (hook: string) =>
    membersOf(type).flatMap(({ key, roles }) => (roles.some(({ kind }) => kind === hook) ? [key] : []));
  const hooks = hooksByClass.get(type) ?? { start: keys('start'), stop: keys('stop') };
  hooksByClass.set(type, hooks);
  return hooks;
}

/** The typedi container of one app, session or request. It owns the services of that lifetime. */
export class Scope extends ContainerInstance {
  /** A service, or the promise of it while it starts. */
  #started: Map<Recipe, Awaitable<{ instance: unknown }>> | undefined;
  /** What must be stopped, in the order in which it came up. */
  readonly #running: { recipe: Recipe; instance: unknown }[] = [];
  #stopped: Promise<void> | undefined;
  #session: Session | undefined;

  private constructor(
    private readonly graph: ServiceGraph,
    private readonly logger: Logger,
    readonly lifetime: Lifetime,
    private readonly parent?: Scope,
    /** The value of `Caller.auth`. */
    readonly auth?: Auth,
  ) {
    super(lifetime);
  }

  static forApp(graph: ServiceGraph, logger: Logger): Scope {
    return new Scope(graph, logger, 'app');
  }

  forSession(session: Session): Scope {
    const scope = new Scope(this.graph, this.logger, 'session', this);
    scope.#session = session;
    return scope;
  }

  forRequest(auth: Auth | undefined): Scope {
    return new Scope(this.graph, this.logger, 'request', this, auth);
  }

  /** The value of the `Session` service. A request outside any session gets a blank one. */
  get session(): Session {
    return (this.#session ??= new Session());
  }

  /** Starts every service of this lifetime. If one fails, stops those that had started. */
  start(): Awaitable<void> {
    const own = [...this.graph.all].filter((recipe) => recipe.lifetime === this.lifetime && !recipe.transient);
    return recovering(
      () => inTurn(own, (recipe) => this.resolve(recipe)),
      async (error) => {
        await this.stop();
        throw error;
      },
    );
  }

  /** A service, once it and its dependencies have started. It comes boxed, since a service may have a `then`. */
  resolve(recipe: Recipe): Awaitable<{ instance: unknown }> {
    const owner = this.#owner(recipe);
    return (
      owner.#started?.get(recipe) ??
      andThen(
        inTurn(startOrder(recipe), (needed) => needed.transient || this.#owner(needed).#start(needed)),
        () => owner.#started?.get(recipe) ?? { instance: this.#build(recipe) },
      )
    );
  }

  /** typedi calls this for `@Inject` properties. */
  override get<T>(id: ServiceIdentifier<T>): T {
    const recipe = this.graph.recipe(id);
    return (recipe ? this.#owner(recipe).#build(recipe) : super.get(id)) as T;
  }

  /** Runs the `@OnStop` methods, last started first. One that fails is logged, and the others still run. */
  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  /** Whether stopping would run anything. */
  get hasWorkAtStop(): boolean {
    return this.#running.length > 0 || [...(this.#started?.values() ?? [])].some(isPending);
  }

  async #stop(): Promise<void> {
    await Promise.allSettled([...(this.#started?.values() ?? [])].map((start) => Promise.resolve(start)));
    for (const { recipe, instance } of this.#running.splice(0).reverse()) {
      for (const key of hooksOf(instance).stop.toReversed()) {
        try {
          await (instance as Instance)[key]?.();
        } catch (err) {
          this.logger.error({ err }, `${recipe.name}.${String(key)} failed to stop: ${messageOf(err)}`);
        }
      }
    }
  }

  #owner(recipe: Recipe): Scope {
    const { parent } = this;
    if (!parent || recipe.lifetime === this.lifetime) return this;
    // Outside a session, a session's services last one request.
    return recipe.lifetime === 'session' && parent.lifetime === 'app' ? this : parent.#owner(recipe);
  }

  #build(recipe: Recipe): unknown {
    const { token, type, transient } = recipe;
    if (!this.has(token)) {
      const services = () => recipe.parameters.map((needed) => needed && this.#owner(needed).#build(needed));
      this.set({ id: token, type: type as never, transient, factory: () => recipe.make(services(), this) });
    }
    return super.get(token);
  }

  #start(recipe: Recipe): Awaitable<{ instance: unknown }> {
    const started = (this.#started ??= new Map<Recipe, Awaitable<{ instance: unknown }>>());
    const known = started.get(recipe);
    if (known) return known;
    if (this.#stopped) throw new Error(`${recipe.name} cannot start: its ${this.lifetime} has ended`);

    const run = (instance: unknown) => {
      const { start, stop } = hooksOf(recipe.borrowed ? undefined : instance);
      return andThen(
        inTurn(start, (key) => (instance as Instance)[key]?.()),
        () => {
          const service = { recipe, instance };
          if (stop.length > 0) this.#running.push(service);
          started.set(recipe, service);
          return service;
        },
      );
    };
    const made = this.#build(recipe);
    const isAsyncFactory = !recipe.type && !recipe.borrowed && isPending(made);
    const starting = isAsyncFactory
      ? andThen(made, (value) => {
          this.set({ id: recipe.token, value });
          return run(value);
        })
      : run(made);
    started.set(recipe, starting);
    return starting;
  }
}
