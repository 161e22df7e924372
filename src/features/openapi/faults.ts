import { type BootCode, BootError } from '../../index.js';

/** Why one operation cannot be served. The others still are. */
export class Unservable extends Error {}

/** A mistake that stops the app. */
export const bootError = (code: BootCode, where: string, message: string) => new BootError([{ code, where, message }]);

/** An error's reason, in one line. `fetch` keeps it in `cause`, and a socket that tried several addresses in `code`. */
export function reasonOf(thrown: unknown): string {
  const { message, code, cause } = Object(thrown) as { message?: string; code?: string; cause?: unknown };
  return cause ? reasonOf(cause) : ((message || code || String(thrown)).split('\n', 1)[0] ?? '');
}
