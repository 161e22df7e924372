import { createRequire } from 'node:module';
import { once } from '../util/once.js';

/** A CommonJS module that is loaded when it is first needed, so that servers which never need it start sooner. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- only the caller knows the module's type
export function lazyModule<T>(id: string): () => T {
  return once(() => createRequire(import.meta.url)(id) as T);
}
