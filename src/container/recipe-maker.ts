import { Container, Token } from 'typedi';
import type { Class } from '../api/schema-source.js';
import type { Problems } from '../common/problems.js';
import type { Warnings } from '../common/warnings.js';
import { hasRoutes } from '../decorators/metadata.js';
import { type Identifier, type Lifetime, lifetimeOf } from '../decorators/module.js';
import { checkClass } from './class-needs.js';
import { GlobalService } from './global-service.js';
import type { HostContainer } from './host-container.js';
import { Injector, LIFESPANS } from './injector.js';
import { type BuiltInService, isTypedisOwn, type Lookup, type UnlistedPlace } from './lookup.js';
import type { Provision } from './provider-table.js';
import type { Asker, Recipe } from './recipe.js';
import { idOf, nameOf, type Registration, registration, registrations, wasSet } from './typedi.js';

/** Makes the recipe for each kind of provider, once. */
export class RecipeMaker {
  /** In the order in which they were first needed. */
  readonly all: Recipe[] = [];
  /** Those that the `providers` option gave. */
  readonly overrides = new Set<Recipe>();
  /** Each recipe under what it was made for: a listing, a built-in, a registration, or a class in one module. */
  readonly #made = new Map<object, Recipe>();
  readonly #injector = new Injector(this);

  constructor(
    readonly lookup: Lookup,
    readonly host: HostContainer | undefined,
    private readonly warnings: Warnings,
  ) {}

  /** The recipe that has been made for something, if one has. */
  madeFor(key: Provision | UnlistedPlace): Recipe | undefined {
    return this.#made.get(key);
  }

  /** Forgets all but the first recipes. */
  keepFirst(count: number): void {
    const dropped = this.all.splice(count);
    for (const [key, made] of this.#made) if (dropped.includes(made)) this.#made.delete(key);
  }

  /** The recipe that an asker gets for an identifier. `isHelper` is for a class that may be built though nobody has marked it. */
  find(id: Identifier, asker: Asker, slot: string, problems: Problems, isHelper = false): Recipe | undefined {
    const found = this.lookup.find(id, asker.home);
    let recipe;
    if (found.kind === 'refused') problems.add(found.code, asker.name, `${slot} needs ${nameOf(id)}, ${found.cause}`);
    else if (found.kind === 'listed') recipe = this.listed(found.provision, problems);
    else if (found.kind === 'built-in') recipe = this.#builtIn(id, found.service, asker);
    else if (found.kind === 'global') recipe = this.#fromTypedi(found.service);
    else if (found.mayBeHosts) recipe = this.#blank(found.place, isHelper);
    else recipe = this.unlisted(found.place, isHelper, problems);
    recipe?.askers.add(asker.standsFor ?? asker);
    // A module that exports what it does not list has an instance of its own all the same.
    if (found.kind === 'unlisted' && found.place.home.exports) recipe?.askers.add(found.place.home);
    return recipe;
  }

  /** Adds a recipe. With a `key`, it is the one for that from now on. */
  add(key: object | undefined, parts: Partial<Recipe> & Pick<Recipe, 'home' | 'make'>): Recipe {
    const name = nameOf(parts.id);
    const blank = { lifetime: 'app' as const, askers: new Set<Asker>(), parameters: [], properties: [] };
    const recipe: Recipe = { name, ...blank, ...parts, token: new Token(name) };
    this.all.push(recipe);
    if (key) this.#made.set(key, recipe);
    return recipe;
  }

  /** `aliases` are those that led here, so that a loop of them is found. */
  listed(provision: Provision, problems: Problems, aliases: Provision[] = []): Recipe | undefined {
    const known = this.#made.get(provision);
    if (known) return known;
    const { listing, home, listedBy, isOverride } = provision;
    const id = listing.provide;
    const place = { id, home, listedIn: new Set(listedBy.keys()) };
    let recipe;
    if ('useValue' in listing) recipe = this.add(provision, { ...place, borrowed: true, make: () => listing.useValue });
    else if ('useClass' in listing)
      recipe = this.#addClass(provision, { ...place, lifetime: listing.scope }, listing.useClass, problems);
    else if ('useFactory' in listing) {
      const make = (services: unknown[]) => listing.useFactory(...(services as never[]));
      const made = (recipe = this.add(provision, {
        ...place,
        lifetime: listing.scope ?? lifetimeOf(id) ?? 'app',
        make,
      }));
      made.parameters = (listing.inject ?? []).map((needed, at) =>
        this.#injector.need(made, needed, `inject[${at}]`, problems),
      );
    } else return this.#alias(provision, listing.useExisting, problems, aliases);
    if (isOverride) this.overrides.add(recipe);
    return recipe;
  }

  #alias(provision: Provision, target: Identifier, problems: Problems, aliases: Provision[]): Recipe | undefined {
    const { listing, home, listedBy } = provision;
    const name = nameOf(listing.provide);
    if (aliases.includes(provision)) {
      problems.add(
        'DEPENDENCY_CYCLE',
        name,
        'is an alias of itself. Point `useExisting` at a class, a value or a factory.',
      );
      return undefined;
    }
    const found = this.lookup.find(target, home);
    const asker: Asker = { name, lifetime: 'request', home, listedIn: new Set(listedBy.keys()) };
    const recipe =
      found.kind === 'listed'
        ? this.listed(found.provision, problems, [...aliases, provision])
        : this.#injector.need(asker, target, 'useExisting', problems);
    if (recipe) this.#made.set(provision, recipe);
    return recipe;
  }

  #builtIn(id: Identifier, service: BuiltInService, asker: Asker): Recipe {
    const { lifetime = 'app', isPerAsker } = service;
    const make: Recipe['make'] = (_services, scope) => service.make(asker, scope);
    const known = isPerAsker
      ? this.all.find((one) => one.id === id && one.askers.has(asker) && !one.listedIn)
      : this.#made.get(service);
    return (
      known ?? this.add(isPerAsker ? undefined : service, { id, home: asker.home, lifetime, borrowed: true, make })
    );
  }

  /** What typedi's global container owns: a value that was set, or a service that is marked `global`. */
  #fromTypedi(service: Registration): Recipe {
    const id = idOf(service);
    const isGlobalClass = service.type && !wasSet(service);
    const owner = isGlobalClass
      ? { type: service.type as Class, global: GlobalService.of(service) }
      : { borrowed: true };
    const siblings = () => registrations().filter((other) => other.id === id);
    const make = (): unknown =>
      service.multiple ? Container.getMany(id as string)[siblings().indexOf(service)] : Container.get(id as string);
    return this.#made.get(service) ?? this.add(service, { id, home: this.lookup.modules.root, ...owner, make });
  }

  #blank(place: UnlistedPlace, isHelper: boolean): Recipe {
    const { id, home, blankKey } = place;
    const blank = this.#made.get(blankKey);
    if (blank) return blank;
    const added = this.add(blankKey, { id, home, borrowed: true, make: () => undefined });
    this.host?.addBlank(added, id, (problems) => {
      const own = this.unlisted(place, isHelper, problems);
      own?.askers.add(added);
      return own;
    });
    return added;
  }

  /** The recipe for what typedi knows, or for a helper. There is none for anything else. */
  unlisted(place: UnlistedPlace, isHelper: boolean, problems: Problems): Recipe | undefined {
    const { id, home, service } = place;
    if (service && isTypedisOwn(service)) return this.#fromTypedi(service);
    const type = (service?.type ?? (isHelper ? id : undefined)) as Class | undefined;
    if (!type) return undefined;
    if (service && hasRoutes(type))
      problems.add('UNLISTED_CLASS', type.name, 'has decorated methods, but no module lists it. Add it to providers.');
    return this.#made.get(place) ?? this.#addClass(place, { id, home }, type, problems, service);
  }

  #addClass(
    key: object,
    place: Pick<Recipe, 'home' | 'listedIn'> & { id: Identifier; lifetime?: Lifetime },
    type: Class,
    problems: Problems,
    service = registration(type) ?? registration(place.id),
  ): Recipe {
    const { id } = place;
    const lifetime = place.lifetime ?? lifetimeOf(type) ?? lifetimeOf(id) ?? 'app';
    const { transient, factory } = service ?? {};
    const global = service?.global && id === type && lifetime === 'app' ? GlobalService.of(service) : undefined;
    // Left to itself typedi would append the container, where a defaulted parameter would take it.
    const make: Recipe['make'] = (services, scope) => {
      if (!factory) return new type(...(services as never[]));
      const [maker, method] = Array.isArray(factory) ? [services[0], factory[1]] : [{ factory }, 'factory'];
      return (maker as Record<string, (...args: unknown[]) => unknown>)[method]?.(scope.seenBy(recipe), id);
    };
    const recipe = this.add(key, { ...place, lifetime, type, transient, global, make });
    if (!(lifetime in LIFESPANS))
      problems.add('BAD_OPTION', type.name, `has scope '${lifetime}'. Use 'app', 'session' or 'request'.`);
    if (!checkClass(type, factory !== undefined, problems, this.warnings)) return recipe;

    const { parameters, properties } = this.lookup.needsOf(type);
    if (Array.isArray(factory)) recipe.parameters = [this.find(factory[0], recipe, 'its factory', problems, true)];
    else if (!factory) recipe.parameters = parameters.map((need) => this.#injector.inject(recipe, need, problems));
    for (const need of properties) {
      const needed = this.#injector.inject(recipe, need, problems);
      if (needed) recipe.properties.push([need.property as string, needed]);
    }
    return recipe;
  }
}
