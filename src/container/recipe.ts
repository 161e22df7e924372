import type { Token } from 'typedi';
import type { Class } from '../api/schema-source.js';
import type { Lifetime } from '../decorators/module.js';
import type { Scope } from './scope.js';

/** How one service of one app is made. */
export interface Recipe {
  readonly name: string;
  readonly lifetime: Lifetime;
  /** Its key in the app's typedi containers. A key of our own keeps typedi's process-wide entries out. */
  readonly token: Token<unknown>;
  /** The class whose `@Inject` properties typedi fills. */
  readonly type?: Class;
  /** Made anew for each service that injects it, and never started. */
  readonly transient?: boolean;
  /** Made by someone else, who also starts and stops it. */
  readonly borrowed?: boolean;
  make(services: unknown[], scope: Scope): unknown;
  /** What `make` takes. A gap is left to the parameter's default. */
  parameters: (Recipe | undefined)[];
  properties: Recipe[];
}

const orders = new WeakMap<Recipe, readonly Recipe[]>();

/** A service and all that it needs, dependencies first. */
export function startOrder(recipe: Recipe): readonly Recipe[] {
  const known = orders.get(recipe);
  if (known) return known;
  const order: Recipe[] = [];
  const seen = new Set<Recipe>();
  const visit = (next: Recipe | undefined) => {
    if (!next || seen.has(next)) return;
    seen.add(next);
    const needs = [...next.parameters, ...next.properties];
    // Factories go first: a cycle through a property builds its classes at once, and cannot wait for them.
    [...needs.filter((need) => !need?.type), ...needs].forEach(visit);
    order.push(next);
  };
  visit(recipe);
  orders.set(recipe, order);
  return order;
}

/** Whether a service, or one that it needs, lives in a session. */
export function needsSession(recipe: Recipe): boolean {
  return startOrder(recipe).some(({ lifetime }) => lifetime === 'session');
}
