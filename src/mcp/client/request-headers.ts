import { type JsonObject, valueAt } from '../../util/json.js';
import type { MirroredArgument } from '../http/mirrored-headers.js';

/** Printable ASCII with no space at either end, that does not look encoded. */
const PLAIN = /^(?!=\?base64\?.*\?=$)[!-~](?:[\t -~]*[!-~])?$/;

const encode = (text: string) => (PLAIN.test(text) ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`);

/** The headers in which a 2026 request repeats its method, its target and the arguments that its tool has marked. */
export function requestHeaders(
  method: string,
  params: JsonObject,
  mirrored: readonly MirroredArgument[] = [],
): Record<string, string> {
  const headers: Record<string, string> = { 'mcp-method': method };
  const name = params.name ?? params.uri;
  if (typeof name === 'string') headers['mcp-name'] = encode(name);
  for (const { header, path } of mirrored) {
    const value = valueAt(params.arguments, ...path);
    if (typeof value === 'string' || typeof value === 'boolean' || typeof value === 'number')
      headers[header] = encode(String(value));
  }
  return headers;
}
