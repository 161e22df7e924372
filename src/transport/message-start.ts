import type { RequestId } from '../rpc/port.js';

/** How many characters are kept of a message that is too long to parse. */
export const START_LENGTH = 256;

const SHORT_MEMBER = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*`;
const ID = String.raw`"id"\s*:\s*(-?(?:0|[1-9]\d*)|"[\w .:/-]*")\s*,\s*`;
const START = new RegExp(String.raw`^\s*\{\s*(?:${SHORT_MEMBER})*${ID}(?:${SHORT_MEMBER})*("result"|"error")?`);

/**
 * What the first characters of a message say about it. A message past the size limit is never held whole, so no JSON
 * parser can read it, and this has to match its text. The id is `null` unless it comes before the payload.
 */
export function readMessageStart(start: string): { id: RequestId | null; isReply: boolean } {
  const [, id = 'null', outcome] = START.exec(start) ?? [];
  return { id: JSON.parse(id) as RequestId | null, isReply: outcome !== undefined };
}
