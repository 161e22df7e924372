import { isPending } from '../util/awaitable.js';
import { nameOf } from '../container/typedi.js';
import type { Identifier } from '../decorators/module.js';
import type { App } from '../server/app.js';

/** An app-scoped service of a started app. */
export function serviceOf<T>(app: App, id: Identifier<T>): T {
  const recipe = app.graph.known(id);
  if (!recipe && app.graph.uses(id))
    throw new Error(`Several modules have a ${nameOf(id)} of their own, and the root sees no single one`);
  if (!recipe) throw new Error(`Nothing in the module provides ${nameOf(id)}`);
  if (recipe.lifetime !== 'app')
    throw new Error(`${recipe.name} has scope '${recipe.lifetime}', so the app has no one instance of it`);
  const service = app.scope.resolve(recipe);
  if (isPending(service)) throw new Error(`${recipe.name} is still starting`);
  return service.instance as T;
}
