import { isObject, type JsonObject } from './json.js';

/** `over` laid on `base`. Objects merge at every depth, and any other value replaces. Neither is changed. */
export function mergeDeep(base: JsonObject | undefined, over: JsonObject | undefined): JsonObject | undefined {
  if (!base || !over) return over ?? base;
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    const earlier = merged.get(key);
    if (value !== undefined) merged.set(key, isObject(earlier) && isObject(value) ? mergeDeep(earlier, value) : value);
  }
  return Object.fromEntries(merged);
}
