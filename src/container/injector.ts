import type { Class } from '../api/schema-source.js';
import type { Problems } from '../common/problems.js';
import type { Identifier, Lifetime } from '../decorators/module.js';
import { isOpaque, type Need } from './class-needs.js';
import { type Asker, isRecipe, type Recipe } from './recipe.js';
import type { RecipeMaker } from './recipe-maker.js';
import { containerOver, nameOf } from './typedi.js';

/** How long each scope lasts, beside the others. */
export const LIFESPANS: Record<Lifetime, number> = { app: 2, session: 1, request: 0 };

/** Finds the recipe for each thing that a service asks for, and checks that it may have it. */
export class Injector {
  constructor(private readonly maker: RecipeMaker) {}

  /** The recipe for one parameter or property. A list, or a value that a decorator computes, has one of its own. */
  inject(asker: Recipe, { wants, compute, label, isOptional }: Need, problems: Problems): Recipe | undefined {
    if (!wants) return this.need(asker, undefined, label, problems);
    const gather = (parameters: Recipe['parameters'], make: Recipe['make']) => {
      const { name, home, lifetime } = asker;
      return this.maker.add(undefined, { name, home, lifetime, transient: true, borrowed: true, parameters, make });
    };
    const wanted = wants.map(({ id, isMany }) =>
      isMany
        ? gather(this.#needAll(asker, id, label, problems), (all) => all)
        : this.need(asker, id, label, problems, isOptional),
    );
    if (!compute) return wanted[0];
    return gather(wanted, (services) => {
      const answer = (isMany: boolean) => (id: Identifier) => {
        const at = wants.findIndex((one) => one.id === id && one.isMany === isMany);
        if (at >= 0) return services[at];
        throw new Error(
          `${asker.name}: the decorator on ${label} asks for ${nameOf(id)}, which it did not ask for at boot`,
        );
      };
      return compute(containerOver(answer(false), answer(true)));
    });
  }

  /** What `@InjectMany` gets: a module's provider if there is one, or else all that typedi has under the token. */
  #needAll(asker: Recipe, id: Identifier, slot: string, problems: Problems): Recipe['parameters'] {
    const places = this.maker.lookup.findMany(id, asker.home);
    if (!places) return [this.need(asker, id, slot, problems)];
    return places.map((place) => {
      const type = place.service?.type as Class | null;
      if (type && this.maker.lookup.table.listingsOf(type).length > 0) return this.need(asker, type, slot, problems);
      const needed = this.maker.unlisted(place, false, problems);
      needed?.askers.add(asker);
      if (needed) checkSpan(asker, needed, slot, problems);
      return needed;
    });
  }

  /** The recipe for one identifier. It reports what is missing, or lives too briefly. */
  need(asker: Asker, id: Identifier | undefined, slot: string, problems: Problems, isOptional = false) {
    const where = classNameOf(asker);
    if (id === undefined || isOpaque(id)) {
      const message =
        `${slot} has no class to inject by. If it is a class, import it without \`type\` and from a file that ` +
        'does not import this one. Otherwise name a provider with @Inject(token), or give the parameter a default.';
      if (!isOptional) problems.add('UNKNOWN_DEPENDENCY', where, message);
      return undefined;
    }
    const needed = this.maker.find(id, asker, slot, problems);
    const reportMissing = (to: Problems, cause?: string) => to.add('MISSING_PROVIDER', where, missing(id, slot, cause));
    if (needed) checkSpan(asker, needed, slot, problems);
    if (isOptional) return needed;
    if (needed) this.maker.host?.require(needed, reportMissing);
    else if (this.maker.lookup.find(id, asker.home).kind === 'unlisted') reportMissing(problems);
    return needed;
  }
}

const classNameOf = (asker: Asker) => (isRecipe(asker) ? asker.type?.name : undefined) ?? asker.name;

function missing(id: Identifier, slot: string, cause: string | undefined): string {
  const fix =
    typeof id === 'function'
      ? 'Mark it with @Service(), or add it to providers. If vi.mock has replaced it, see "Mocks" in docs/testing.md.'
      : 'Add { provide, useValue } to providers.';
  return `${slot} needs ${nameOf(id)}, which nothing provides${cause === undefined ? '' : `: ${cause}`}. ${fix}`;
}

function checkSpan(asker: Asker, needed: Recipe, slot: string, problems: Problems): void {
  if (!(LIFESPANS[needed.lifetime] < LIFESPANS[asker.lifetime])) return;
  const where = classNameOf(asker);
  const message =
    `has scope '${asker.lifetime}', but ${slot} is ${needed.name}, whose scope is '${needed.lifetime}'. ` +
    `Mark ${where} with @Service({ scope: '${needed.lifetime}' }).`;
  problems.add('SCOPE_MISMATCH', where, message);
}
