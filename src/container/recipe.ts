import type { Token } from 'typedi';
import type { Class } from '../api/schema-source.js';
import type { Problems } from '../common/problems.js';
import type { Identifier, Lifetime } from '../decorators/module.js';
import type { GlobalService } from './global-service.js';
import type { ModuleNode } from './module-graph.js';
import type { Scope } from './scope.js';

/** Whoever asks for a service: another service, or a module for its guards. */
export interface Asker {
  readonly name: string;
  readonly lifetime: Lifetime;
  /** The module that it looks services up from. */
  readonly home: ModuleNode;
  /** The modules that list it. */
  readonly listedIn?: ReadonlySet<ModuleNode>;
  /** Those who asked for it. They say where it stands if no module lists it. */
  readonly askers?: ReadonlySet<Asker>;
  /** The lasting asker that it is only another name for. Recipes keep that one, since these come and go. */
  readonly standsFor?: Asker;
}

/** How one service of one app is made. */
export interface Recipe extends Asker {
  readonly askers: Set<Asker>;
  readonly listedIn?: Set<ModuleNode>;
  /** What it was asked for by. Unset for one that only gathers or forwards others. */
  id?: Identifier;
  /** Its key in the app's typedi containers. A key of our own keeps typedi's process-wide entries out. */
  readonly token: Token<unknown>;
  /** The class that is built. Unset for a value or a factory. */
  type?: Class;
  /** Made anew for each service that injects it, and never started. */
  transient?: boolean;
  /** Made by someone else, who also starts and stops it. */
  readonly borrowed?: boolean;
  readonly global?: GlobalService;
  make(services: unknown[], scope: Scope): unknown;
  /** What `make` takes. A gap is left to the parameter's default. */
  parameters: (Recipe | undefined)[];
  /** What is set on the instance afterwards. */
  properties: [key: string, recipe: Recipe][];
}

/** The modules that something stands in: those that list it, or else those of all who inject it. */
export function modulesOf(asker: Asker): Set<ModuleNode> {
  const modules = new Set<ModuleNode>();
  const askers = new Set([asker]);
  for (const next of askers) {
    if (next.listedIn) for (const module of next.listedIn) modules.add(module);
    else for (const further of next.askers ?? []) askers.add(further);
  }
  return modules;
}

/** An asker that stands where `asker` does, under another name. */
export function renamed(asker: Asker, name: string): Asker {
  const { lifetime, home, standsFor = asker } = asker;
  return { name, lifetime, home, standsFor, askers: new Set([standsFor]) };
}

/** A service and all that it needs, dependencies first. */
export function withDependencies(recipe: Recipe): Recipe[] {
  const order: Recipe[] = [];
  const seen = new Set<Recipe>();
  const visit = (next: Recipe | undefined) => {
    if (!next || seen.has(next)) return;
    seen.add(next);
    const needs = [...next.parameters, ...next.properties.map(([, needed]) => needed)];
    // Factories go first: a cycle through a property builds its classes at once, and cannot wait for them.
    [...needs.filter((need) => !need?.type), ...needs].forEach(visit);
    order.push(next);
  };
  visit(recipe);
  return order;
}

/** Whether a service, or one that it needs, lives in a session. */
export function needsSession(recipe: Recipe): boolean {
  return withDependencies(recipe).some(({ lifetime }) => lifetime === 'session');
}

/** Reports the services whose constructors need each other. */
export function checkCycles(recipes: Iterable<Recipe>, problems: Problems): void {
  const cleared = new Set<Recipe>();
  const visit = (recipe: Recipe | undefined, path: Recipe[]) => {
    if (!recipe || cleared.has(recipe)) return;
    if (path.includes(recipe)) {
      const loop = path.slice(path.indexOf(recipe)).filter(({ id }) => id !== undefined);
      const names = [...loop, ...loop.slice(0, 1)].map(({ name }) => name);
      const fix = 'Move what they share into another service, or inject one as a property with @Inject(() => Class).';
      return problems.add('DEPENDENCY_CYCLE', names[0] ?? recipe.name, `needs itself: ${names.join(' -> ')}. ${fix}`);
    }
    for (const parameter of recipe.parameters) visit(parameter, [...path, recipe]);
    cleared.add(recipe);
  };
  for (const recipe of recipes) visit(recipe, []);
}

/** Whether an asker is a service, and not a module or an alias. */
export const isRecipe = (asker: Asker): asker is Recipe => 'token' in asker;
