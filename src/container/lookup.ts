import type { BootCode } from '../api/boot-error.js';
import type { Class } from '../api/schema-source.js';
import type { Problems } from '../common/problems.js';
import type { Warnings } from '../common/warnings.js';
import { type Identifier, type Lifetime, lifetimeOf, moduleOptionsOf } from '../decorators/module.js';
import { isOpaque, needsOf } from './class-needs.js';
import { CIRCULAR_HINT } from './listings.js';
import { type ModuleGraph, ModuleNode } from './module-graph.js';
import { type ProviderSource, ProviderTable, type Provision } from './provider-table.js';
import type { Asker } from './recipe.js';
import type { Scope } from './scope.js';
import { nameOf, type Registration, registration, registrations, wasSet } from './typedi.js';

/** One instance of something that no module lists. The open modules that would build it alike share one. */
export interface UnlistedPlace {
  readonly id: Identifier;
  readonly home: ModuleNode;
  readonly service: Registration | undefined;
  /** Stands for the place while the host has yet to be asked. */
  readonly blankKey: object;
}

/** Where an identifier leads, from one module. */
export type Found =
  | { kind: 'listed'; provision: Provision }
  | { kind: 'built-in'; service: BuiltInService }
  | { kind: 'global'; service: Registration }
  | { kind: 'unlisted'; place: UnlistedPlace; mayBeHosts: boolean }
  | { kind: 'refused'; code: BootCode; cause: string };

/** Whether typedi's global container, and not the app, makes a registered service. */
export const isTypedisOwn = (service: Registration): boolean => !service.type || service.global || wasSet(service);

const nameOfSource = (source: ProviderSource) => (source instanceof ModuleNode ? source : source.home).name;

/** The order in which a service is looked for. It decides where one comes from, and builds nothing. */
export class Lookup {
  readonly table: ProviderTable;
  readonly #places = new Map<unknown, UnlistedPlace[]>();
  readonly #needs = new Map<Class, ReturnType<typeof needsOf>>();

  constructor(
    readonly modules: ModuleGraph,
    private readonly builtIns: ReadonlyMap<Identifier, BuiltInService>,
    private readonly hasHost: boolean,
  ) {
    this.table = new ProviderTable(modules);
  }

  find(id: Identifier, from: ModuleNode): Found {
    const sources = this.table.visible(id, from);
    const [source] = sources;
    if (sources.length > 1) {
      const cause = `which ${sources.map(nameOfSource).join(' and ')} both export. Import one of them here, or export each under a token of its own.`;
      return { kind: 'refused', code: 'AMBIGUOUS_PROVIDER', cause };
    }
    if (source) return source instanceof ModuleNode ? this.find(id, source) : { kind: 'listed', provision: source };
    const builtIn = this.builtIns.get(id);
    if (builtIn) return { kind: 'built-in', service: builtIn };
    const service = registration(id);
    if (service && wasSet(service)) return { kind: 'global', service };

    const [hidden] = this.table.listingsOf(id);
    if (hidden) {
      const { name, exports } = hidden.home;
      const cause = exports?.includes(id)
        ? `which ${name} exports only to its importers. Import that module in ${from.name}.`
        : `which is private to ${name}. Add it to that module's \`exports\`, or list it in ${from.name} too.`;
      return { kind: 'refused', code: 'PRIVATE_PROVIDER', cause };
    }
    // `@Service(token)` gives a listed class a second name, and no second instance.
    const type = service?.type as Class | null | undefined;
    if (type && type !== id && this.table.listingsOf(type).length > 0) return this.find(type, from);
    // A host gives one instance, once, which cannot stand for one in each session or request.
    const mayBeHosts = this.hasHost && (lifetimeOf(type ?? id) ?? 'app') === 'app';
    return { kind: 'unlisted', place: this.#place(id, service, from), mayBeHosts };
  }

  /** Each of typedi's registrations under an identifier, unless a module provides it. */
  findMany(id: Identifier, from: ModuleNode): UnlistedPlace[] | undefined {
    if (this.table.listingsOf(id).length > 0) return undefined;
    return registrations()
      .filter((service) => service.id === id)
      .map((service) => this.#place(id, service, from));
  }

  /** Reading them runs a user's injecting decorators, so it is done once. */
  needsOf(type: Class): ReturnType<typeof needsOf> {
    const needs = this.#needs.get(type) ?? needsOf(type);
    this.#needs.set(type, needs);
    return needs;
  }

  /** Some identifiers, with all that those which no module lists would need in turn. */
  needsOfUnlisted(ids: readonly Identifier[], from: ModuleNode): Set<Identifier> {
    const found = new Set(ids);
    for (const id of found) {
      const services = this.table.visible(id, from).length > 0 ? [] : registrations().filter((one) => one.id === id);
      for (const { type } of services.filter((one) => !isTypedisOwn(one)))
        for (const further of this.#idsOf(type as Class)) found.add(further);
    }
    return found;
  }

  /** Reports the exports that name nothing, and the providers that two modules would want to differ. */
  check(problems: Problems, warnings: Warnings): void {
    for (const module of this.modules.all)
      module.exports?.forEach((id, index) => {
        const cause = this.#exportFault(id, module);
        if (cause) problems.add('BAD_EXPORT', `${module.name}.exports[${index}]`, `${nameOf(id)} ${cause}`);
      });
    this.table.warnOfShadowed(warnings);
    for (const { listing, home, listedBy } of this.table.all) {
      const needs = 'useClass' in listing ? this.#idsOf(listing.useClass) : 'inject' in listing ? listing.inject : [];
      for (const other of listedBy.keys()) {
        if (this.#seeAlike(needs ?? [], home, other) || home.isAbove(other)) continue;
        const message =
          `lists ${nameOf(listing.provide)}, but shares the instance of ${home.name}, whose imports give it other ` +
          'dependencies. Give both modules `exports`, so that each keeps its own.';
        warnings.add('SHADOWED_PROVIDER', other.name, message);
      }
    }
  }

  #exportFault(id: Identifier, module: ModuleNode): string | undefined {
    if (moduleOptionsOf(id))
      return module.imports.some(({ type }) => type === id)
        ? undefined
        : 'is a module that it does not import. Import it.';
    const found = this.find(id, module);
    if (found.kind === 'refused') return `is a provider ${found.cause}`;
    const isMissing = found.kind === 'unlisted' && !found.place.service && !(found.mayBeHosts && !isOpaque(id));
    return isMissing ? `is not provided here. Add it to providers, or remove it. ${CIRCULAR_HINT}` : undefined;
  }

  #place(id: Identifier, service: Registration | undefined, from: ModuleNode): UnlistedPlace {
    const places = this.#places.get(service ?? id) ?? [];
    const type = service?.type ?? id;
    const needs = this.table.hasPrivateProviders && typeof type === 'function' ? this.#idsOf(type as Class) : [];
    const fits = ({ home }: UnlistedPlace) =>
      home === from || (!home.exports && !from.exports && this.#seeAlike(needs, home, from));
    let place = places.find(fits);
    if (!place) this.#places.set(service ?? id, [...places, (place = { id, home: from, service, blankKey: {} })]);
    return place;
  }

  #idsOf(type: Class): Identifier[] {
    const { parameters, properties } = this.needsOf(type);
    return [...parameters, ...properties].flatMap(({ wants = [] }) => wants.map(({ id }) => id));
  }

  /** Whether two modules get the same providers for these identifiers, and for all that the unlisted ones need. */
  #seeAlike(ids: readonly Identifier[], one: ModuleNode, other: ModuleNode): boolean {
    if (one === other || !this.table.hasPrivateProviders) return true;
    return [...this.needsOfUnlisted(ids, one)].every((id) => {
      const [ours, theirs] = [this.table.visible(id, one), this.table.visible(id, other)];
      return ours.length === theirs.length && ours[0] === theirs[0];
    });
  }
}

/** A service that the app itself provides, unless a module lists another. */
export interface BuiltInService {
  readonly lifetime?: Lifetime;
  /** Whether each asker gets an instance of its own, which knows whom it serves. */
  readonly isPerAsker?: boolean;
  make(asker: Asker, scope: Scope): unknown;
}
