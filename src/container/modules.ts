import type { Class } from '../api/schema-source.js';
import { checkOptionNames } from '../common/option-names.js';
import type { Problems } from '../common/problems.js';
import { type Identifier, moduleOptionsOf, type Provider } from '../decorators/module.js';
import { isObject } from '../util/json.js';
import { nameOf } from './typedi.js';

/** A provider with its identifier spelt out. */
export type Listing = Exclude<Provider, Class>;

const MODULE_OPTIONS = ['name', 'version', 'instructions', 'imports', 'providers'];
const PROVIDER_OPTIONS = ['provide', 'useValue', 'useClass', 'useFactory', 'inject', 'scope'];
const CIRCULAR_HINT = 'If it is undefined, two files import each other: move it to a file of its own.';

function toListing(provider: unknown): Listing | undefined {
  if (typeof provider === 'function') {
    return moduleOptionsOf(provider) ? undefined : { provide: provider as Class, useClass: provider as Class };
  }
  if (!isObject(provider) || !provider.provide) return undefined;
  const usable = 'useValue' in provider || typeof (provider.useClass ?? provider.useFactory) === 'function';
  return usable ? (provider as Listing) : undefined;
}

/** The providers of a module: its imports' first, then its own. A later one replaces an earlier, in its place. */
export function listProviders(
  root: unknown,
  overrides: readonly Provider[],
  problems: Problems,
): Map<Identifier, Listing> {
  const listings = new Map<Identifier, Listing>();
  const visited = new Set<unknown>();

  function list(providers: readonly unknown[], where: string): void {
    providers.forEach((provider, index) => {
      const listing = toListing(provider);
      const at = `${where}.providers[${index}]`;
      if (listing) {
        checkOptionNames(listing, PROVIDER_OPTIONS, at, problems);
        return void listings.set(listing.provide, listing);
      }
      const message = moduleOptionsOf(provider)
        ? `${nameOf(provider)} is a module. Move it to imports.`
        : `is not a provider. List a class, or { provide } with useValue, useClass or useFactory. ${CIRCULAR_HINT}`;
      problems.add('BAD_PROVIDER', at, message);
    });
  }

  function visit(module: unknown, where: string): void {
    const options = moduleOptionsOf(module);
    if (!options) {
      const message = `${nameOf(module)} is not a module. Mark it with @Module(), or list it in providers.`;
      return problems.add('NOT_A_MODULE', where, module === undefined ? `${message} ${CIRCULAR_HINT}` : message);
    }
    if (visited.has(module)) return;
    visited.add(module);
    checkOptionNames(options, MODULE_OPTIONS, nameOf(module), problems);
    options.imports?.forEach((imported, index) => visit(imported, `${nameOf(module)}.imports[${index}]`));
    list(options.providers ?? [], nameOf(module));
  }

  visit(root, 'The root module');
  list(overrides, 'options');
  return listings;
}
