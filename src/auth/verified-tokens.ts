import { copyData } from '../schema/values/data.js';
import type { VerifiedToken } from './options.js';

/** The most text that the remembered tokens may have in all, which is about 5,000 usual ones. */
const MAX_LENGTH = 4 * 2 ** 20;

/** A token's caller, with nothing left to a default. */
export type JwtCaller = VerifiedToken & { issuer: string; scopes: string[]; expiresAt: Date };

/** Each request gets its own claims and scopes, so that what one does to them cannot reach the next. */
const copyOf = (caller: JwtCaller): JwtCaller => ({
  ...caller,
  scopes: [...caller.scopes],
  claims: copyData(caller.claims) as JwtCaller['claims'],
});

/** The tokens that one fetch of an issuer's keys has verified. They are forgotten with those keys. */
export class VerifiedTokens {
  readonly #callers = new Map<string, JwtCaller>();
  #length = 0;

  /** The caller, if this very token was verified and has not expired. */
  find(token: string): JwtCaller | undefined {
    const caller = this.#callers.get(token);
    return caller && caller.expiresAt.getTime() > Date.now() ? copyOf(caller) : undefined;
  }

  add(token: string, caller: JwtCaller): void {
    if (this.#callers.has(token)) return;
    if (this.#length + token.length > MAX_LENGTH) {
      this.#callers.clear();
      this.#length = 0;
    }
    this.#callers.set(token, copyOf(caller));
    this.#length += token.length;
  }
}
