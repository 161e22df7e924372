import type { RpcError } from '../api/errors.js';
import type { HttpHead } from '../transport/http.js';
import type { Authenticator, Identity } from './authenticator.js';
import { callerKey } from './caller-key.js';
import { InsufficientScope, invalidToken, Unauthorized } from './refusals.js';

/** How long a withdrawn token can keep a connection. */
const RECHECK_MS = 60_000;

/** Calls `onLapse` when a token expires, is withdrawn or loses a scope. Gives the function that stops watching. */
export function watchToken(
  authenticator: Authenticator,
  head: HttpHead,
  { auth, expiresAt = Infinity, credential }: Identity,
  onLapse: (reason: RpcError) => void,
): () => void {
  let isWatching = true;
  let timer: NodeJS.Timeout | undefined;

  function stop(): void {
    isWatching = false;
    clearTimeout(timer);
  }

  function lapse(reason: RpcError): void {
    if (!isWatching) return;
    stop();
    onLapse(reason);
  }

  async function recheck(): Promise<void> {
    try {
      const { auth: now } = await authenticator.authenticate(head);
      const isSame = callerKey(now) === callerKey(auth) && auth.scopes.every((scope) => now.scopes.includes(scope));
      if (!isSame) lapse(invalidToken('has changed', credential));
    } catch (error) {
      // If the check itself failed, the connection stays open.
      if (error instanceof Unauthorized || error instanceof InsufficientScope) lapse(error);
    }
  }

  function wait(): void {
    timer = setTimeout(
      () => {
        if (Date.now() >= expiresAt) return lapse(invalidToken('has expired', credential));
        wait();
        void recheck();
      },
      Math.min(RECHECK_MS, expiresAt - Date.now()),
    ).unref();
  }

  wait();
  return stop;
}
