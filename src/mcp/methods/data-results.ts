// A tool's data is sent twice, as text and as structured content, but is serialised only once.
import { isObject, type JsonObject, oneLine, Serialised, toWireJson } from '../../util/json.js';
import { jsonText, textBlock } from './results.js';

/** Shorter JSON is quicker to write again than to piece together. */
const MIN_LENGTH = 2048;

/** A long result, with its data and that data's JSON. */
export interface WrittenResult {
  readonly result: JsonObject;
  readonly data: unknown;
  readonly text: string;
}

/** The call keeps it. A `WeakMap` would too, but V8 moves what that holds to the old generation. */
interface Keeper {
  written: WrittenResult | undefined;
}

/** The result for plain data. `structuredContent` is that data as the client's era carries it. */
export function dataResult(data: unknown, structuredContent: unknown, call: Keeper): JsonObject {
  const text = jsonText(data);
  const result = { content: [textBlock(text)], structuredContent };
  if (text.length >= MIN_LENGTH) call.written = { result, data, text };
  return result;
}

/** What to send for a result that no handler can have changed. `finished` is that result as its era has fitted it. */
export function reusingJson(result: JsonObject, finished: JsonObject, { written }: Keeper): JsonObject | Serialised {
  if (written?.result !== result) return finished;
  const { data, text } = written;

  function write(value: unknown): string {
    // The text is well formed already.
    if (value === data) return oneLine(text);
    if (value === text) return oneLine(JSON.stringify(text));
    if (Array.isArray(value)) return `[${value.map(write).join(',')}]`;
    if (!isObject(value)) return toWireJson(value);
    const fields = Object.entries(value).filter(([, field]) => field !== undefined);
    return `{${fields.map(([key, field]) => `${toWireJson(key)}:${write(field)}`).join(',')}}`;
  }
  return new Serialised(write(finished));
}
