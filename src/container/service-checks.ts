import type { Class } from '../api/schema-source.js';
import type { Warnings } from '../common/warnings.js';
import { isHook, membersOf, type MethodRole, servableClassesOf } from '../decorators/metadata.js';
import { prefixOf } from '../decorators/module.js';
import { isObject } from '../util/json.js';
import type { Recipe } from './recipe.js';
import { hasValue, registrations, wasSet } from './typedi.js';

/** A listed provider whose decorated methods are served. */
export interface ServedClass {
  readonly recipe: Recipe;
  readonly type: Class;
}

const NEST_HOOKS = [
  ['onModuleInit', 'start', '@OnStart()'],
  ['onModuleDestroy', 'stop', '@OnStop()'],
] as const;

/** Warns of what a user wrote on a class or told typedi, and that the app's services would not honour. */
export class ServiceChecks {
  readonly #inspected = new WeakSet<Recipe>();
  #served: Set<Class> | undefined;

  constructor(
    private readonly served: readonly ServedClass[],
    private readonly warnings: Warnings,
  ) {}

  /** Looks at a class that the app uses, for decorators that no message would ever meet. */
  inspectClass(type: Class): void {
    const served = (this.#served ??= new Set(this.served.flatMap((one) => servableClassesOf(one.type))));
    for (const { name } of servableClassesOf(type).filter((ancestor) => !served.has(ancestor))) {
      const message =
        'has decorators that do nothing, since no method of it is served. They do not cover what it adds to the ' +
        'Catalog. List the class in providers with a method that answers messages, or move them to its module.';
      this.warnings.add('IGNORED_DECORATOR', name, message);
    }
  }

  /** Looks at a service whose class is known at boot. */
  inspectRecipe({ id, type, transient }: Recipe): void {
    if (id === 'APP_GUARD' || id === 'APP_INTERCEPTOR') {
      const message =
        "is Nest's way to cover a whole app, and does nothing here. Put @UseGuards or @UseInterceptors on the root module.";
      this.warnings.add('FOREIGN_DECORATOR', id, message);
    }
    if (!type) return;
    this.inspectClass(type);
    for (const [nests, kind, ours] of NEST_HOOKS) {
      if (nests in type.prototype && !membersOf(type).some(({ roles }) => roles.some((role) => role.kind === kind)))
        this.warnings.add(
          'FOREIGN_DECORATOR',
          `${type.name}.${nests}`,
          `is Nest's hook, which ferrule does not call. Mark it with ${ours}.`,
        );
    }
    if (prefixOf(type) !== '' && !membersOf(type).some(({ roles }) => roles.some(takesPrefix)))
      this.warnings.add('IGNORED_OPTION', type.name, 'has a `prefix`, but no tool or prompt. Remove it.');
    for (const { key } of membersOf(type).filter(({ roles }) => transient && roles.some(isHook))) {
      const message =
        'never runs, since a transient service is neither started nor stopped. Give it a `scope` instead.';
      this.warnings.add('IGNORED_DECORATOR', `${type.name}.${String(key)}`, message);
    }
  }

  /** Looks at the first instance of a factory or a value, whose class boot could not see. */
  inspectInstance(recipe: Recipe, instance: unknown): void {
    if (recipe.type || this.#inspected.has(recipe)) return;
    this.#inspected.add(recipe);
    const type: unknown = isObject(instance) && instance.constructor;
    if (typeof type === 'function') this.inspectClass(type as Class);
  }

  /** Looks for a value in typedi's global container that is not the app's. `instanceOf` is unset before the start. */
  compareWithTypedi(recipes: readonly Recipe[], instanceOf?: (recipe: Recipe) => unknown): void {
    for (const service of registrations().filter(hasValue)) {
      for (const recipe of recipes.filter(({ id }) => id !== undefined && (id === service.id || id === service.type))) {
        const ours = instanceOf?.(recipe);
        const differs = recipe.type && !recipe.global ? true : ours !== undefined && ours !== service.value;
        if (!differs) continue;
        const fix = `Pass { provide: ${recipe.name}, useValue } in the \`providers\` option`;
        if (wasSet(service)) {
          const message = `was given to Container.set, but the app has a provider of its own, which wins. ${fix}.`;
          this.warnings.add('IGNORED_CONTAINER_SET', recipe.name, message);
        } else {
          const message = `has two instances: typedi built one, for Container.get or \`eager\`, and the app has its own. ${fix}, or inject it.`;
          this.warnings.add('SECOND_INSTANCE', recipe.name, message);
        }
      }
    }
  }
}

/** Whether a service's `prefix` goes before the name of this role. */
export const takesPrefix = ({ kind }: MethodRole): boolean => kind === 'tool' || kind === 'prompt';
