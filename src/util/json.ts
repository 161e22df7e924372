/** A JSON object whose fields have not been checked. */
export type JsonObject = Record<string, unknown>;

/** Whether a value is an object other than an array. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value at a path of keys, or `undefined` where the path leads nowhere. */
export function valueAt(value: unknown, ...path: string[]): unknown {
  for (const key of path) value = isObject(value) ? value[key] : undefined;
  return value;
}

/** `JSON.stringify`, with bigints written as strings. */
export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // A replacer slows every value down, so only the rare ones that need it pay.
    return JSON.stringify(value, (_key, item: unknown) => (typeof item === 'bigint' ? item.toString() : item));
  }
}

/** JSON text with U+FFFD for each half of a surrogate pair that stands alone, which most languages refuse to read. */
export function wellFormed(json: string): string {
  // `JSON.stringify` escapes those halves and no others. An escaped backslash is matched so that it starts no escape.
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\(?:\\|ud[89a-f][\da-f]{2})/g, (escape) => (escape.length === 2 ? escape : '\ufffd'));
}

/** JSON text without the two line breaks that JSON allows in a string, at which some readers split lines. */
export function oneLine(json: string): string {
  if (!json.includes('\u2028') && !json.includes('\u2029')) return json;
  return json.replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
}

/** A value as JSON text that any peer can read. What JSON has no text for is `null`. */
export function toWireJson(value: unknown): string {
  const json = toJson(value) as string | undefined;
  return json === undefined ? 'null' : oneLine(wellFormed(json));
}

/** The same text for equal JSON data, whatever the order of its keys. Stored digests depend on this exact text. */
export function sortedJson(data: unknown): string {
  return JSON.stringify(data, (_key, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** What a value is after a trip through JSON. */
export function viaJson<T>(value: T): T {
  return (JSON.parse(toJson([{ value }])) as [{ value: T }])[0].value;
}

/** Roughly the heap that a parsed value takes. Its text is no guide: `{},` is 3 bytes there, and 64 here. */
export function heapBytes(parsed: unknown): number {
  const containers: object[] = [];
  const weigh = (value: unknown) => {
    if (typeof value === 'string') return 24 + value.length;
    if (typeof value !== 'object' || value === null) return 16;
    containers.push(value);
    return 64;
  };
  let bytes = weigh(parsed);
  for (let next = containers.pop(); next; next = containers.pop()) {
    if (Array.isArray(next)) for (const item of next) bytes += weigh(item);
    else for (const key in next) bytes += weigh(key) + weigh((next as JsonObject)[key]);
  }
  return bytes;
}

/** A result that is serialised already, and goes on the wire as it is. */
export class Serialised {
  /** `text` is as `toWireJson` would give it. */
  constructor(readonly text: string) {}

  toJSON(): unknown {
    return JSON.parse(this.text);
  }
}
