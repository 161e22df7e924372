import { valueAt } from '../../util/json.js';

/**
 * Puts the message of a JSON-RPC error in the place of its JSON, in a text such as `401 Unauthorized: {…}`. Any other
 * body stays as it came.
 */
export function inWords(refusal: string): string {
  const at = refusal.indexOf(': {');
  if (at < 0) return refusal;
  let message: unknown;
  try {
    message = valueAt(JSON.parse(refusal.slice(at + 2)), 'error', 'message');
  } catch {
    return refusal;
  }
  if (typeof message !== 'string') return refusal;
  const [head, [label = '']] = [refusal.slice(0, at), message.split(':')];
  // The message may begin by repeating the status.
  return head.toLowerCase().endsWith(` ${label.toLowerCase()}`)
    ? head + message.slice(label.length)
    : `${head}: ${message}`;
}
