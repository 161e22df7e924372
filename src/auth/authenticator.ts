import type { Awaitable } from '../util/awaitable.js';
import type { Auth } from '../api/built-ins.js';
import type { RpcError } from '../api/errors.js';
import type { HttpHead } from '../transport/http.js';

/** Who is calling, and until when that holds. */
export interface Identity {
  auth: Auth;
  /** In milliseconds since the epoch. */
  expiresAt?: number;
  /** What messages call the proof of it. By default "token". */
  credential?: string;
}

/** Tells who is calling. */
export interface Authenticator {
  /** Whether a cookie may prove who is calling. A browser sends one for any page, and it must be kept secret. */
  readonly trustsCookies?: boolean;
  /** Throws a `Refusal` for a caller who is not let in. */
  authenticate(head: HttpHead): Awaitable<Identity>;
  /** The `WWW-Authenticate` header that goes with an error, if one does. */
  challenge(error: RpcError): string | undefined;
}
