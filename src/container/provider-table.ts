import { isDeepStrictEqual } from 'node:util';
import type { Warnings } from '../common/warnings.js';
import type { Identifier } from '../decorators/module.js';
import type { Listing } from './listings.js';
import type { ModuleGraph, ModuleNode } from './module-graph.js';
import { nameOf } from './typedi.js';

/** The listing that counts for one identifier: among the open modules, or in one module that has `exports`. */
export interface Provision {
  listing: Listing;
  /** The module that its dependencies are looked up from. */
  home: ModuleNode;
  /** Every module that lists it, with its own listing. */
  readonly listedBy: Map<ModuleNode, Listing>;
  /** Whether the `providers` option gave the listing. */
  isOverride: boolean;
}

/** Where a service comes from: a listing, or a module that exports it without listing it. */
export type ProviderSource = Provision | ModuleNode;

const isAlike = (a: Listing, b: Listing) =>
  'useValue' in a && 'useValue' in b ? isDeepStrictEqual(a.useValue, b.useValue) : isDeepStrictEqual(a, b);

/** Which listing each module gets for an identifier. */
export class ProviderTable {
  /** In the order written, imports first. A later listing replaces an earlier one in its place. */
  readonly all: Provision[] = [];
  readonly #open = new Map<Identifier, Provision>();
  readonly #private = new Map<ModuleNode, Map<Identifier, Provision>>();
  /** What each module gives its importers for an identifier. */
  readonly #given = new Map<Identifier, Map<ModuleNode, ProviderSource[]>>();
  readonly #byId = new Map<Identifier, Provision[]>();

  constructor(modules: ModuleGraph) {
    for (const module of modules.all) {
      if (module.exports) this.#private.set(module, new Map());
      for (const listing of module.listings) this.#list(listing, module, this.#private.get(module) ?? this.#open);
    }
    for (const listing of modules.overrides) {
      if (!this.#byId.has(listing.provide)) this.#list(listing, modules.root, this.#open);
      for (const provision of this.listingsOf(listing.provide)) Object.assign(provision, { listing, isOverride: true });
    }
  }

  /** Whether any module has `exports`. If none has, all modules see the same. */
  get hasPrivateProviders(): boolean {
    return this.#private.size > 0;
  }

  /** All that provide an identifier, whoever can see them. */
  listingsOf(id: Identifier): readonly Provision[] {
    return this.#byId.get(id) ?? [];
  }

  /** What a module can see for an identifier. More than one means that its imports disagree. */
  visible(id: Identifier, from: ModuleNode): ProviderSource[] {
    const open = this.#open.get(id);
    const own = this.#private.get(from)?.get(id) ?? (open?.listedBy.has(from) ? open : undefined);
    if (own || !this.hasPrivateProviders) return [own ?? open ?? []].flat();
    let found = this.#fromImports(id, from);
    if (found.length === 0) found = open ? [open] : this.#passedOn(id, from);
    const override = this.listingsOf(id).find(({ isOverride }) => isOverride);
    return override && found.length !== 1 ? [override] : found;
  }

  /** Warns where two open modules list one identifier differently, and neither meant to replace the other. */
  warnOfShadowed(warnings: Warnings): void {
    for (const { listing, home, listedBy, isOverride } of this.#open.values()) {
      for (const [other, theirs] of isOverride ? [] : listedBy) {
        const overrules = (module: ModuleNode) => other.importers.some((importer) => module.isAbove(importer));
        if (isAlike(listing, theirs) || home.isAbove(other) || home.importers.some(overrules)) continue;
        const message =
          `provides ${nameOf(listing.provide)}, but so does ${home.name}, whose provider replaces it everywhere. ` +
          'Give both modules `exports`, so that each keeps its own.';
        warnings.add('SHADOWED_PROVIDER', other.name, message);
      }
    }
  }

  #list(listing: Listing, module: ModuleNode, table: Map<Identifier, Provision>): void {
    const id = listing.provide;
    let provision = table.get(id);
    if (!provision) {
      provision = { listing, home: module, listedBy: new Map(), isOverride: false };
      table.set(id, provision);
      this.all.push(provision);
      this.#byId.set(id, [...this.listingsOf(id), provision]);
    }
    Object.assign(provision, { listing, home: module }).listedBy.set(module, listing);
  }

  #fromImports(id: Identifier, { imports }: ModuleNode): ProviderSource[] {
    return [...new Set(imports.flatMap((imported) => this.#exportedBy(id, imported)))];
  }

  /** What a module's `exports` give its importers. */
  #exportedBy(id: Identifier, module: ModuleNode): ProviderSource[] {
    const { exports } = module;
    if (!exports) return [];
    return this.#remembered(id, module, () => {
      if (!exports.includes(id)) {
        const named = module.imports.filter(({ type }) => exports.includes(type));
        return named.flatMap((inner) => (inner.exports ? this.#exportedBy(id, inner) : this.#seenThrough(id, inner)));
      }
      const found = this.visible(id, module);
      return found.length > 0 ? found : [module];
    });
  }

  /** An open module hides nothing, so its importers see what its own imports export. */
  #passedOn(id: Identifier, { imports }: ModuleNode): ProviderSource[] {
    return [...new Set(imports.flatMap((imported) => (imported.exports ? [] : this.#seenThrough(id, imported))))];
  }

  #seenThrough(id: Identifier, open: ModuleNode): ProviderSource[] {
    return this.#remembered(id, open, () => {
      const found = this.#fromImports(id, open);
      return found.length > 0 ? found : this.#passedOn(id, open);
    });
  }

  /** Many paths may lead to one module. */
  #remembered(id: Identifier, module: ModuleNode, find: () => ProviderSource[]): ProviderSource[] {
    const byModule = this.#given.get(id) ?? new Map<ModuleNode, ProviderSource[]>();
    this.#given.set(id, byModule);
    const found = byModule.get(module) ?? [...new Set(find())];
    byModule.set(module, found);
    return found;
  }
}
