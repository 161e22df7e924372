import type { Class } from '../api/schema-source.js';
import { checkOptionNames } from '../common/option-names.js';
import type { Problems } from '../common/problems.js';
import type { Warnings } from '../common/warnings.js';
import { moduleOptionsOf, type Provider } from '../decorators/module.js';
import { isObject, type JsonObject } from '../util/json.js';
import { nameOf } from './typedi.js';

/** A provider with its identifier spelt out. */
export type Listing = Exclude<Provider, Class>;

/** What to add to the message about an import or a provider that is `undefined`. */
export const CIRCULAR_HINT = 'If it is undefined, two files import each other: move it to a file of its own.';

/** Each form of provider, with the options that it reads. The first that is present counts. */
const FORMS = { useValue: [], useClass: ['scope'], useFactory: ['inject', 'scope'], useExisting: [] };
const PROVIDER_OPTIONS = ['provide', ...Object.keys(FORMS), 'inject', 'scope'];

function toListing(provider: unknown): Listing | undefined {
  if (typeof provider === 'function') {
    return moduleOptionsOf(provider) ? undefined : { provide: provider as Class, useClass: provider as Class };
  }
  if (!isObject(provider) || !provider.provide) return undefined;
  const isUsable =
    'useValue' in provider || typeof (provider.useClass ?? provider.useFactory) === 'function' || provider.useExisting;
  return isUsable ? (provider as Listing) : undefined;
}

function warnOfUnread(listing: JsonObject, where: string, warnings: Warnings): void {
  const [form, options] = Object.entries(FORMS).find(([name]) => name in listing) ?? ['', []];
  for (const name of Object.keys(listing)) {
    if (listing[name] !== undefined && !['provide', form, ...options].includes(name))
      warnings.add('IGNORED_OPTION', where, `has \`${name}\`, which means nothing beside \`${form}\`. Remove one.`);
  }
}

/** Reads a list of providers, and reports those that are none. */
export function readListings(
  providers: readonly unknown[],
  owner: string,
  problems: Problems,
  warnings: Warnings,
): Listing[] {
  return providers.flatMap((provider, index) => {
    const listing = toListing(provider);
    const where = `${owner}.providers[${index}]`;
    if (listing) {
      checkOptionNames(listing, PROVIDER_OPTIONS, where, problems);
      warnOfUnread(listing, where, warnings);
      return [listing];
    }
    const message = moduleOptionsOf(provider)
      ? `${nameOf(provider)} is a module. Move it to imports.`
      : `is not a provider. List a class, or { provide } with useValue, useClass, useFactory or useExisting. ${CIRCULAR_HINT}`;
    problems.add('BAD_PROVIDER', where, message);
    return [];
  });
}

/** The classes that a listing names: the one that is built, and then the one that it stands for. */
export function classesOf(listing: Listing): Class[] {
  return ['useClass' in listing && listing.useClass, listing.provide].filter(
    (type): type is Class => typeof type === 'function',
  );
}
