// A tool's data is sent twice, as text and as structured content, but is serialised only once.
import { isObject, type JsonObject, oneLine, Serialised, toWireJson } from '../../util/json.js';
import { jsonText, textBlock } from './results.js';

/** Shorter JSON is quicker to write again than to piece together. */
const MIN_LENGTH = 2048;

/** The data of each long result, and its JSON. */
const written = new WeakMap<JsonObject, { data: unknown; text: string }>();

/** The result for plain data. `structuredContent` is that data as the client's era carries it. */
export function dataResult(data: unknown, structuredContent: unknown): JsonObject {
  const text = jsonText(data);
  const result = { content: [textBlock(text)], structuredContent };
  if (text.length >= MIN_LENGTH) written.set(result, { data, text });
  return result;
}

/** What to send for a result that no handler can have changed. `finished` is that result as its era has fitted it. */
export function reusingJson(result: JsonObject, finished: JsonObject): JsonObject | Serialised {
  const known = written.get(result);
  if (!known) return finished;
  const { data, text } = known;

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
