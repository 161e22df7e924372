import type { Auth } from '../api/built-ins.js';

/** One string for each caller, and `''` for an anonymous one. */
export function callerKey(auth: Auth | undefined): string {
  return auth ? JSON.stringify([auth.issuer, auth.subject]) : '';
}
