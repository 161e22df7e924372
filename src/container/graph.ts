import type { Class } from '../api/schema-source.js';
import { Problems } from '../common/problems.js';
import type { Warnings } from '../common/warnings.js';
import { hasRoutes } from '../decorators/metadata.js';
import type { Identifier } from '../decorators/module.js';
import { isObject } from '../util/json.js';
import { HostContainer, type Resolve } from './host-container.js';
import { classesOf, type Listing } from './listings.js';
import { type BuiltInService, Lookup } from './lookup.js';
import type { ModuleGraph } from './module-graph.js';
import type { Provision } from './provider-table.js';
import { type Asker, checkCycles, type Recipe, withDependencies } from './recipe.js';
import { RecipeMaker } from './recipe-maker.js';
import { type ServedClass, ServiceChecks } from './service-checks.js';
import { nameOf } from './typedi.js';

/** What a service graph is made from. */
export interface GraphParts {
  readonly modules: ModuleGraph;
  readonly builtIns: ReadonlyMap<Identifier, BuiltInService>;
  readonly resolve: Resolve | undefined;
  readonly warnings: Warnings;
}

/** Every service of an app and what each needs, worked out and checked once. */
export class ServiceGraph {
  readonly modules: ModuleGraph;
  /** All the services met so far, in the order of meeting. */
  readonly all: readonly Recipe[];
  /** The listed providers that have decorated methods, in the order written. */
  readonly served: ServedClass[] = [];
  readonly checks: ServiceChecks;
  readonly host: HostContainer | undefined;
  readonly #lookup: Lookup;
  readonly #maker: RecipeMaker;

  constructor({ modules, builtIns, resolve, warnings }: GraphParts, problems: Problems) {
    this.modules = modules;
    this.#lookup = new Lookup(modules, builtIns, resolve !== undefined);
    this.host = resolve && new HostContainer(resolve, warnings);
    this.#maker = new RecipeMaker(this.#lookup, this.host, warnings);
    this.all = this.#maker.all;
    this.checks = new ServiceChecks(this.served, warnings);
    const provisions = this.#lookup.table.all;
    for (const provision of provisions) this.#maker.listed(provision, problems);
    for (const provision of provisions) this.#serve(provision);
    for (const provision of provisions) this.#checkValue(provision, problems);
    this.#lookup.check(problems, warnings);
    for (const recipe of this.all) this.checks.inspectRecipe(recipe);
    checkCycles(this.all, problems);
  }

  /** Whether any service injects or provides an identifier. */
  uses(id: Identifier): boolean {
    return this.usersOf(id).length > 0;
  }

  /** What stands for an identifier, and each service still to be asked of the host that would otherwise need it. */
  usersOf(id: Identifier): Recipe[] {
    const mayNeed = (recipe: Recipe) =>
      this.host?.isBlank(recipe) && this.#lookup.needsOfUnlisted([recipe.id as Identifier], recipe.home).has(id);
    return this.all.filter((recipe) => recipe.id === id || mayNeed(recipe));
  }

  /** The session-scoped services that need an identifier, directly or through others. */
  sessionServicesUsing(id: Identifier): Recipe[] {
    const needs = (recipe: Recipe) => withDependencies(recipe).some((needed) => needed.id === id);
    return this.all.filter((recipe) => recipe.lifetime === 'session' && !recipe.transient && needs(recipe));
  }

  /** A service that the app already has, or a built-in one. It may be private, if it is the only one. */
  known(id: Identifier, from: Asker = this.modules.root): Recipe | undefined {
    const found = this.#lookup.find(id, from.home);
    if (found.kind === 'listed' || found.kind === 'built-in') return this.#maker.find(id, from, '', new Problems());
    const [only, another] = this.all.filter((recipe) => recipe.id === id);
    return (found.kind === 'unlisted' ? this.#maker.madeFor(found.place) : undefined) ?? (another ? undefined : only);
  }

  /** The recipe for a guard, an interceptor or a validator, which need not be listed or marked. */
  include(type: Class, asker: Asker, problems: Problems): Recipe | undefined {
    const [recipeCount, problemCount] = [this.all.length, problems.count];
    const recipe = this.#maker.find(type, asker, 'it', problems, true);
    const added = this.all.slice(recipeCount);
    for (const one of added) this.checks.inspectRecipe(one);
    checkCycles(added, problems);
    if (problems.count === problemCount) return recipe;
    // A broken recipe that stayed would let the same mistake pass the next time.
    this.#maker.keepFirst(recipeCount);
    return undefined;
  }

  /** Warns of values in typedi's global container that the app does not use. */
  compareWithTypedi(instanceOf?: (recipe: Recipe) => unknown): void {
    const unforced = this.all.filter((recipe) => !this.#maker.overrides.has(recipe));
    this.checks.compareWithTypedi(unforced, instanceOf);
  }

  /** An alias serves the methods of the class that it stands for, unless its target has methods of its own. */
  #serve(provision: Provision): void {
    const recipe = this.#maker.madeFor(provision);
    const type = classesOf(provision.listing).find(hasRoutes);
    if (!recipe) return;
    const isAlias = (listing: Listing) => 'useExisting' in listing;
    // An alias that stands in for a provider keeps the guards of that provider's modules.
    for (const [module, listing] of provision.listedBy) if (type ?? !isAlias(listing)) recipe.listedIn?.add(module);
    if (!type) return;
    if (isAlias(provision.listing)) {
      const isServed = (other: Provision) =>
        this.#maker.madeFor(other) === recipe && !isAlias(other.listing) && classesOf(other.listing).some(hasRoutes);
      if (this.#lookup.table.all.some(isServed)) return;
    }
    this.served.push({ recipe, type });
  }

  /** Routes are read from classes, so those of a value under some other name would silently not be served. */
  #checkValue({ listing }: Provision, problems: Problems): void {
    const type: unknown = 'useValue' in listing && isObject(listing.useValue) && listing.useValue.constructor;
    if (typeof type !== 'function' || !hasRoutes(type)) return;
    if (this.served.some((served) => listing.provide === served.type || type === served.type)) return;
    const message = `has decorated methods, but is provided as ${nameOf(listing.provide)}. Provide it under its class.`;
    problems.add('UNLISTED_CLASS', type.name, message);
  }
}
