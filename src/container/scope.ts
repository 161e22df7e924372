import { ContainerInstance, type ServiceIdentifier } from 'typedi';
import { type Caller, Session } from '../api/built-ins.js';
import { messageOf } from '../common/errors.js';
import { lastResortMs, patienceMs } from '../common/limits.js';
import type { Settings } from '../common/settings.js';
import { membersOf } from '../decorators/metadata.js';
import type { Lifetime } from '../decorators/module.js';
import {
  andThen,
  type Awaitable,
  deferred,
  inTurn,
  isPending,
  mayGoUnawaited,
  recovering,
  within,
} from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import type { ServiceGraph } from './graph.js';
import { type Asker, type Recipe, withDependencies } from './recipe.js';
import { namedIfSlow } from './slow-hooks.js';
import { containerOver, idOf } from './typedi.js';

type Hooks = Record<'start' | 'stop', (string | symbol)[]>;
type Instance = Record<string | symbol, () => unknown>;

/** A service that has started. It is boxed, since a service may have a `then` of its own. */
export interface Started {
  readonly instance: unknown;
}

const hooksByClass = new WeakMap<object, Hooks>();
const startOrders = new WeakMap<Recipe, readonly Recipe[]>();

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
  #started: Map<Recipe, Awaitable<Started>> | undefined;
  /** What must be stopped, in the order in which it came up. */
  readonly #running: { recipe: Recipe; instance: unknown }[] = [];
  /** Fails each start that is under way. */
  #abandons: Set<() => void> | undefined;
  #stopped: Promise<void> | undefined;
  #onStop: Set<() => void> | undefined;
  #session: Session | undefined;

  private constructor(
    private readonly graph: ServiceGraph,
    private readonly settings: Settings,
    readonly lifetime: Lifetime,
    private readonly parent?: Scope,
    /** The value of the `Caller` service, in a request's scope. */
    readonly caller?: Caller,
  ) {
    super(lifetime);
  }

  static forApp(graph: ServiceGraph, settings: Settings): Scope {
    return new Scope(graph, settings, 'app');
  }

  forSession(session: Session): Scope {
    const scope = new Scope(this.graph, this.settings, 'session', this);
    scope.#session = session;
    return scope;
  }

  forRequest(caller: Caller): Scope {
    return new Scope(this.graph, this.settings, 'request', this, caller);
  }

  /** The value of the `Session` service. A request outside any session gets a blank one. */
  get session(): Session {
    return (this.#session ??= new Session());
  }

  /** Starts every service of this lifetime. If one fails, stops those that had started. */
  start(): Awaitable<void> {
    const own = this.graph.all.filter((recipe) => recipe.lifetime === this.lifetime && !recipe.transient);
    return recovering(
      () => inTurn(own, (recipe) => this.resolve(recipe)),
      async (error) => {
        await this.stop();
        throw error;
      },
    );
  }

  /** A service, once it and its dependencies have started. */
  resolve(recipe: Recipe): Awaitable<Started> {
    const owner = this.#owner(recipe);
    const known = owner.#started?.get(recipe);
    if (known) return known;
    const order = startOrders.get(recipe);
    if (!order) {
      return andThen(this.graph.host?.fill([recipe]), () => {
        startOrders.set(recipe, withDependencies(recipe));
        return this.resolve(recipe);
      });
    }
    return andThen(
      inTurn(order, (needed) => needed.transient || this.#owner(needed).#start(needed)),
      () => owner.#started?.get(recipe) ?? { instance: this.#build(recipe) },
    );
  }

  /** The instance of one of this scope's own services, if it has been built. */
  instanceOf({ token }: Recipe): unknown {
    return this.has(token) ? super.get(token) : undefined;
  }

  /** The container that a service's typedi `factory` gets. */
  seenBy(asker: Asker): ContainerInstance {
    return containerOver(
      (id) => this.get(id as string, asker),
      (id) => this.getMany(id as string),
    );
  }

  /** One of the app's services. typedi builds any other, as it would in a container of its own. */
  override get<T>(id: ServiceIdentifier<T>, asker?: Asker): T {
    const recipe = this.graph.known(idOf({ id }), asker);
    return (recipe ? this.#owner(recipe).#build(recipe) : super.get(id)) as T;
  }

  /** Calls back when the scope begins to stop. Gives the function that withdraws the listener. */
  whenStopping(listener: () => void): () => void {
    (this.#onStop ??= new Set()).add(listener);
    return () => this.#onStop?.delete(listener);
  }

  /** Runs the `@OnStop` methods, last started first. One that fails is logged, and the others still run. */
  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  /** Stops waiting for the services that are starting, which fails them. One that starts after all is then stopped. */
  abandonStarts(): void {
    for (const abandon of this.#abandons ?? []) abandon();
  }

  /** Whether stopping would run anything. */
  get hasWorkAtStop(): boolean {
    return this.#running.length > 0 || [...(this.#started?.values() ?? [])].some(isPending);
  }

  async #stop(): Promise<void> {
    for (const listener of this.#onStop ?? []) listener();
    const starts = Promise.allSettled([...(this.#started?.values() ?? [])].map((start) => Promise.resolve(start)));
    if (this.#abandons?.size && !(await within(patienceMs(this.settings.limits), starts))) this.abandonStarts();
    await starts;
    await this.#stopRunning();
  }

  async #stopRunning(): Promise<void> {
    const { limits, logger } = this.settings;
    for (const { recipe, instance } of this.#running.splice(0).reverse()) {
      if (recipe.global?.leave() === false) continue;
      for (const key of hooksOf(instance).stop.toReversed()) {
        const name = `${recipe.name}.${String(key)}`;
        const stopping = recovering(
          () => namedIfSlow(`@OnStop ${name}`, (instance as Instance)[key]?.(), this.settings),
          (err) => logger.error({ err }, `${name} failed to stop: ${messageOf(err)}`),
        );
        if (isPending(stopping) && !(await within(lastResortMs(limits), stopping)))
          logger.error({}, `Gave up on @OnStop ${name} after ${lastResortMs(limits)} ms`);
      }
    }
  }

  /** `starting`, but that `abandonStarts` rejects it. */
  #abandonable(recipe: Recipe, starting: Awaitable<Started>): Awaitable<Started> {
    if (!isPending(starting)) return starting;
    const abandons = (this.#abandons ??= new Set());
    return new Promise((resolve, reject) => {
      const abandon = () => {
        abandons.delete(abandon);
        const message = `${recipe.name} was still starting when its ${this.lifetime} ended`;
        this.settings.logger.error({}, message);
        reject(new Error(message));
        starting.then(
          () => this.stop().then(() => this.#stopRunning()),
          () => undefined,
        );
      };
      abandons.add(abandon);
      void Promise.resolve(starting)
        .finally(() => abandons.delete(abandon))
        .then(resolve, reject);
    });
  }

  #owner(recipe: Recipe): Scope {
    const { parent } = this;
    if (!parent || recipe.lifetime === this.lifetime) return this;
    // Outside a session, a session's services last one request.
    return recipe.lifetime === 'session' && parent.lifetime === 'app' ? this : parent.#owner(recipe);
  }

  #build(recipe: Recipe): unknown {
    const { token, global } = recipe;
    if (global?.instance !== undefined) this.set({ id: token, value: global.instance });
    if (this.has(token)) return super.get(token);
    const services = recipe.parameters.map((needed) => needed && this.#owner(needed).#build(needed));
    // One of those may have a property that leads back here.
    if (this.has(token)) return super.get(token);
    const instance = recipe.make(services, this);
    if (!recipe.transient) this.set({ id: token, value: instance });
    global?.publish(instance);
    for (const [key, needed] of recipe.properties) (instance as JsonObject)[key] = this.#owner(needed).#build(needed);
    return instance;
  }

  #start(recipe: Recipe): Awaitable<Started> {
    const started = (this.#started ??= new Map<Recipe, Awaitable<Started>>());
    const known = started.get(recipe);
    if (known) return known;
    if (this.#stopped) throw new Error(`${recipe.name} cannot start: its ${this.lifetime} has ended`);

    const made = this.#build(recipe);
    const isAsyncFactory = !recipe.type && !recipe.borrowed && isPending(made);
    const starting = isAsyncFactory
      ? andThen(namedIfSlow(`The factory of ${recipe.name}`, made, this.settings), (value) => {
          this.set({ id: recipe.token, value });
          return this.#runStartHooks(recipe, value, started);
        })
      : this.#runStartHooks(recipe, made, started);
    const abandonable = this.#abandonable(recipe, starting);
    started.set(recipe, abandonable);
    return abandonable;
  }

  #runStartHooks(recipe: Recipe, instance: unknown, started: Map<Recipe, Awaitable<Started>>): Awaitable<Started> {
    this.graph.checks.inspectInstance(recipe, instance);
    const { start, stop } = hooksOf(recipe.borrowed ? undefined : instance);
    const service = { recipe, instance };
    const runHooks = () =>
      inTurn(start, (key) =>
        namedIfSlow(`@OnStart ${recipe.name}.${String(key)}`, (instance as Instance)[key]?.(), this.settings),
      );
    // A hook may begin a call that needs this very service. That call must wait, and not start it again.
    const waiting = start.length > 0 && !started.has(recipe) ? deferred<Started>() : undefined;
    if (waiting) started.set(recipe, mayGoUnawaited(waiting.promise));
    return recovering(
      () =>
        andThen(recipe.global ? recipe.global.join(runHooks) : runHooks(), () => {
          if (stop.length > 0 || recipe.global) this.#running.push(service);
          started.set(recipe, service);
          waiting?.resolve(service);
          return service;
        }),
      (error) => {
        waiting?.reject(error);
        throw error;
      },
    );
  }
}
