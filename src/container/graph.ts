import { Container, Token } from 'typedi';
import { Caller, Session } from '../api/built-ins.js';
import type { Class } from '../api/schema-source.js';
import { checkOptionNames } from '../common/option-names.js';
import type { Problems } from '../common/problems.js';
import { hasRoutes, membersOf } from '../decorators/metadata.js';
import { type Identifier, type Lifetime, lifetimeOf, serviceOptionsOf } from '../decorators/module.js';
import { isObject } from '../util/json.js';
import type { Listing } from './modules.js';
import type { Recipe } from './recipe.js';
import { injectionsOf, nameOf, registration } from './typedi.js';

const SPAN: Record<Lifetime, number> = { app: 2, session: 1, request: 0 };

/** What compilers record for a type that is not a class, or whose class was not imported as a value. */
const OPAQUE_TYPES = new Set<unknown>([undefined, Object, Function, String, Number, Boolean, Array, Symbol, BigInt]);

const METADATA_FIX =
  'Set "experimentalDecorators" and "emitDecoratorMetadata" in tsconfig.json and build with tsc or swc, ' +
  'or start it with `ferrule run`; tsx and esbuild record no types.';

/** The class in a line of descent whose constructor's types were recorded. */
function constructorOwner(type: object): object {
  const parent = Object.getPrototypeOf(type) as object | null;
  const inherits = !Reflect.hasOwnMetadata('design:paramtypes', type) && (type as Class).length === 0;
  return inherits && parent && Reflect.hasMetadata('design:paramtypes', parent) ? constructorOwner(parent) : type;
}

/** Every service of an app and what each needs, worked out and checked once. */
export class ServiceGraph {
  /** The listed providers, in order, each with the class whose decorated methods it serves. */
  readonly listed: { recipe: Recipe; routes: Class | undefined }[];
  readonly #recipes = new Map<Identifier, Recipe>();
  readonly #listings: ReadonlyMap<Identifier, Listing>;

  /** `builtIns` are the app's own services, such as `Notifier`. A listing may replace one. */
  constructor(
    listings: ReadonlyMap<Identifier, Listing>,
    private readonly builtIns: ReadonlyMap<Identifier, () => unknown>,
    private readonly problems: Problems,
  ) {
    this.#listings = listings;
    this.listed = [...listings].map(([id, listing]) => ({
      recipe: this.#find(id, problems) as Recipe,
      routes: ['useClass' in listing && listing.useClass, id].find(
        (type): type is Class => typeof type === 'function' && hasRoutes(type),
      ),
    }));
    this.#checkValues();
    this.#checkCycles();
  }

  /** All the services met so far. */
  get all(): Iterable<Recipe> {
    return this.#recipes.values();
  }

  /** The recipe for an identifier that the app knows. */
  recipe(id: unknown): Recipe | undefined {
    return this.#recipes.get(id as Identifier);
  }

  /** The same, but with the built-in services that nothing has injected. */
  lookUp(id: Identifier): Recipe | undefined {
    return this.builtIns.has(id) ? this.#find(id, this.problems) : this.recipe(id);
  }

  /** The recipe for a guard, an interceptor or a validator, which need not be listed or marked. */
  include(type: Class, problems = this.problems): Recipe {
    const known = this.#recipes.get(type);
    if (known) return known;
    const recipe = this.#find(type, problems) ?? this.#addClass(type, type, undefined, problems);
    this.#checkCycles([recipe], problems);
    return recipe;
  }

  /** Routes are read from classes, so those of a value under some other name would silently not be served. */
  #checkValues(): void {
    for (const listing of this.#listings.values()) {
      const type: unknown = 'useValue' in listing && isObject(listing.useValue) && listing.useValue.constructor;
      if (typeof type !== 'function' || !hasRoutes(type)) continue;
      if (this.listed.some(({ routes }) => routes && (listing.provide === routes || type === routes))) continue;
      const message = `has decorated methods, but is provided as ${nameOf(listing.provide)}. Provide it under its class.`;
      this.problems.add('UNLISTED_CLASS', type.name, message);
    }
  }

  #find(id: Identifier, problems: Problems): Recipe | undefined {
    const known = this.#recipes.get(id);
    if (known) return known;
    const listing = this.#listings.get(id);
    if (listing) return this.#addListed(listing, problems);
    const builtIn = this.builtIns.get(id);
    if (builtIn) return this.#add(id, { borrowed: true, make: builtIn });
    if (id === Session) return this.#add(id, { lifetime: 'session', make: (_, scope) => scope.session });
    if (id === Caller) return this.#add(id, { lifetime: 'request', make: (_, scope) => new Caller(scope.auth) });
    return this.#addRegistered(id, problems);
  }

  #add(id: Identifier, parts: Partial<Recipe> & Pick<Recipe, 'make'>): Recipe {
    const name = nameOf(id);
    const recipe: Recipe = { name, lifetime: 'app', token: new Token(name), parameters: [], properties: [], ...parts };
    this.#recipes.set(id, recipe);
    return recipe;
  }

  #addListed(listing: Listing, problems: Problems): Recipe {
    const id = listing.provide;
    if ('useValue' in listing) return this.#add(id, { borrowed: true, make: () => listing.useValue });
    if ('useClass' in listing) return this.#addClass(id, listing.useClass, listing.scope, problems);
    const lifetime = listing.scope ?? lifetimeOf(id) ?? 'app';
    const recipe = this.#add(id, { lifetime, make: (services) => listing.useFactory(...(services as never[])) });
    recipe.parameters = (listing.inject ?? []).map((needed, at) =>
      this.#need(recipe, needed, `inject[${at}]`, problems),
    );
    return recipe;
  }

  /** A service that nobody listed, but that typedi knows. */
  #addRegistered(id: Identifier, problems: Problems): Recipe | undefined {
    const registered = registration(id);
    if (!registered) return undefined;
    const type = registered.type as Class | null;
    if (!type || registered.global) return this.#add(id, { borrowed: true, make: () => Container.get(id as string) });
    if (hasRoutes(type)) {
      problems.add('UNLISTED_CLASS', type.name, 'has decorated methods, but no module lists it. Add it to providers.');
    }
    return this.#addClass(id, type, undefined, problems);
  }

  #addClass(id: Identifier, type: Class, scope: Lifetime | undefined, problems: Problems): Recipe {
    const { transient, factory } = registration(type) ?? registration(id) ?? {};
    const recipe = this.#add(id, {
      type,
      transient,
      lifetime: scope ?? lifetimeOf(type) ?? lifetimeOf(id) ?? 'app',
      // Left to itself typedi would append the container, where a defaulted parameter would take it.
      make: (services, container): unknown => {
        if (!factory) return new type(...(services as never[]));
        const [maker, method] = Array.isArray(factory) ? [services[0], factory[1]] : [{ factory }, 'factory'];
        return (maker as Record<string, (...args: unknown[]) => unknown>)[method]?.(container, id);
      },
    });
    checkOptionNames(serviceOptionsOf(type), ['scope'], type.name, problems);
    if (!(recipe.lifetime in SPAN)) {
      problems.add('BAD_OPTION', type.name, `has scope '${recipe.lifetime}'. Use 'app', 'session' or 'request'.`);
    }

    const owner = constructorOwner(type) as Class;
    const recorded = Reflect.getOwnMetadata('design:paramtypes', owner) as unknown[] | undefined;
    if (membersOf(type).some((member) => !member.parameterTypes)) {
      problems.add('NO_METADATA', type.name, `was compiled without type metadata. ${METADATA_FIX}`);
      return recipe;
    }
    if (!factory && !recorded && owner.length > 0) {
      const message = `has constructor parameters but no recorded types. Mark it with @Service(). If it is marked: ${METADATA_FIX}`;
      problems.add('NO_METADATA', type.name, message);
    }

    const injections = injectionsOf(type, owner);
    if (Array.isArray(factory)) recipe.parameters = [this.include(factory[0] as Class, problems)];
    if (!factory) {
      recipe.parameters = (recorded ?? []).map((reflected, index) => {
        const injection = injections.find((candidate) => candidate.index === index);
        const needed = (injection ? injection.id : reflected) as Identifier;
        const hasDefault = !injection && index >= owner.length;
        if (hasDefault && (OPAQUE_TYPES.has(needed) || !this.#find(needed, problems))) return undefined;
        return this.#need(recipe, needed, `constructor parameter ${index + 1}`, problems);
      });
    }
    recipe.properties = injections
      .filter(({ index }) => index === undefined)
      .flatMap(
        ({ id: needed, property }) => this.#need(recipe, needed, `property ${String(property)}`, problems) ?? [],
      );
    return recipe;
  }

  #need(asker: Recipe, id: Identifier | undefined, slot: string, problems: Problems): Recipe | undefined {
    const where = asker.type?.name ?? asker.name;
    if (id === undefined || OPAQUE_TYPES.has(id)) {
      const message =
        `${slot} has no class to inject by. If it is a class, import it without \`type\` and from a file that ` +
        'does not import this one. Otherwise name a provider with @Inject(token), or give the parameter a default.';
      problems.add('UNKNOWN_DEPENDENCY', where, message);
      return undefined;
    }
    const needed = this.#find(id, problems);
    if (!needed) {
      const fix = typeof id === 'function' ? 'Mark it with @Service(), or add it' : 'Add { provide, useValue }';
      problems.add(
        'MISSING_PROVIDER',
        where,
        `${slot} needs ${nameOf(id)}, which nothing provides. ${fix} to providers.`,
      );
    } else if (SPAN[needed.lifetime] < SPAN[asker.lifetime]) {
      const message =
        `has scope '${asker.lifetime}', but ${slot} is ${needed.name}, whose scope is '${needed.lifetime}'. ` +
        `Mark ${where} with @Service({ scope: '${needed.lifetime}' }).`;
      problems.add('SCOPE_MISMATCH', where, message);
    }
    return needed;
  }

  #checkCycles(from: Iterable<Recipe> = this.#recipes.values(), problems = this.problems): void {
    const cleared = new Set<Recipe>();
    const visit = (recipe: Recipe | undefined, path: Recipe[]) => {
      if (!recipe || cleared.has(recipe)) return;
      if (path.includes(recipe)) {
        const chain = [...path.slice(path.indexOf(recipe)), recipe].map(({ name }) => name).join(' -> ');
        const fix = 'Move what they share into another service, or inject one as a property with @Inject(() => Class).';
        return problems.add('DEPENDENCY_CYCLE', recipe.name, `needs itself: ${chain}. ${fix}`);
      }
      for (const parameter of recipe.parameters) visit(parameter, [...path, recipe]);
      cleared.add(recipe);
    };
    for (const recipe of from) visit(recipe, []);
  }
}
