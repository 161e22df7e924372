import { ErrorCode } from '../api/errors.js';
import { Refusal } from '../common/errors.js';

/** A request without a good token. Without an `error` code, it had none at all (RFC 6750, 3.1). */
export class Unauthorized extends Refusal {
  constructor(
    readonly reason: string,
    readonly error?: 'invalid_token' | 'invalid_request',
  ) {
    const status = error === 'invalid_request' ? 400 : 401;
    super(status, ErrorCode.authenticationRequired, `Unauthorized: ${reason}`, error && { error });
  }
}

/** The refusal of a token that was sent. `fault` goes on from "the token". */
export const invalidToken = (fault: string): Unauthorized => new Unauthorized(`the token ${fault}`, 'invalid_token');

/** The caller's token lacks scopes. Over HTTP this is a 403, with a challenge that names them. */
export class InsufficientScope extends Refusal {
  constructor(readonly scopes: readonly string[]) {
    super(403, ErrorCode.invalidRequest, `Insufficient scope: this needs ${scopes.join(', ')}`, {
      error: 'insufficient_scope',
      scopes,
    });
  }
}

/** Not a 401, which would make the client throw a good token away. */
export const cannotVerify = (): Refusal =>
  new Refusal(503, ErrorCode.internalError, 'Tokens cannot be checked just now. Try again shortly.');
