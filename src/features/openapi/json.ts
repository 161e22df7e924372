// A document is read as unknown data, since any part of it may be missing or of the wrong type.

/** An object of a document, or of a tool's input. */
export type Json = Record<string, unknown>;

/** Whether a value is an object, and no list. */
export const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** An object, or else an empty one. */
export const objectOf = (value: unknown): Json => (isObject(value) ? value : {});

/** A list, or else an empty one. */
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** Text that is not blank, trimmed. */
export const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value.trim()) || undefined;

/** A boolean. Documents also put one in quotes, or write it as YAML 1.1 did. */
export function flagOf(value: unknown): boolean | undefined {
  if (typeof value !== 'string') return typeof value === 'boolean' ? value : undefined;
  return /^(true|yes)$/i.test(value) || (/^(false|no)$/i.test(value) ? false : undefined);
}

/** The value under a key that may also be a name of `Object.prototype`'s. */
export const own = (object: Json, key: string): unknown => (Object.hasOwn(object, key) ? object[key] : undefined);
