import type { JsonObject } from './json.js';

/**
 * Any value as plain JSON, such that values which differ give JSON that differs. Unlike `JSON.stringify`, it keeps
 * maps and sets, and takes a value that holds itself.
 */
export function comparableForm(value: unknown, ancestors: readonly unknown[] = []): unknown {
  if (typeof value !== 'object' || value === null) return `${typeof value} ${String(value)}`;
  if (ancestors.includes(value)) return 'itself';
  const inner = (item: unknown) => comparableForm(item, [...ancestors, value]);
  if (ArrayBuffer.isView(value))
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64');
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) return [...(value as unknown[])].map(inner);
  const { toJSON } = value as { toJSON?: () => unknown };
  if (typeof toJSON === 'function') return inner(toJSON.call(value));
  const own = Object.keys(value);
  return Object.fromEntries(
    (own.length > 0 ? own : gettersOf(value)).map((key) => [key, inner((value as JsonObject)[key])]),
  );
}

/** A class with private fields shows them only through its getters. */
function gettersOf(value: object): string[] {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === null || prototype === Object.prototype) return [];
  return Object.entries(Object.getOwnPropertyDescriptors(prototype)).flatMap(([key, one]) => (one.get ? [key] : []));
}
