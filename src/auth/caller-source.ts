import type { RpcError } from '../api/errors.js';
import type { HttpHead } from '../transport/http.js';
import type { Awaitable } from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import type { VerifiedToken } from './options.js';

/** One way to learn who sent a request: a bearer token, or the host's own sign-in. */
export interface CallerSource {
  /** What messages call the thing that proves who the caller is. */
  readonly credential: string;
  /** The option whose function gives the caller, for messages. */
  readonly option: string;
  /** The protected-resource metadata, where there is somewhere to send a client. */
  readonly metadata?: JsonObject;
  /** Throws a `Refusal` for a request that names no caller. */
  find(head: HttpHead): Awaitable<VerifiedToken>;
  /** The parts of a request that must not be logged. */
  secretsIn(head: HttpHead): string[];
  /** The `WWW-Authenticate` header that goes with an error, if one does. */
  challenge(error: RpcError): string | undefined;
}
