import { errors, jwtVerify, type JWTVerifyOptions, type JWTVerifyResult } from 'jose';
import type { Logger } from '../api/log.js';
import { claimsReader } from './claims.js';
import { IssuerKeys, KeysUnavailable } from './issuer-keys.js';
import { type JwtOptions, PUBLIC_KEY_ALGORITHMS, type Verify } from './options.js';
import { cannotVerify, invalidToken } from './refusals.js';
import type { JwtCaller, VerifiedTokens } from './verified-tokens.js';

/** For an issuer whose clock is ahead of ours. Expiry gets no such grace. */
const CLOCK_TOLERANCE_S = 30;

const CLAIM_FAULTS: Record<string, string> = {
  nbf: 'is not valid yet',
  exp: 'has no expiry',
};

/** Says what is wrong with a token. jose's own messages are not used, since they may quote the token's header. */
function faultOf(error: errors.JOSEError): string {
  if (error instanceof errors.JWTExpired) return 'has expired';
  if (error instanceof errors.JWTClaimValidationFailed) return CLAIM_FAULTS[error.claim] ?? 'has a bad claim';
  if (error instanceof errors.JOSEAlgNotAllowed) return 'is not signed with an allowed algorithm';
  const isForeign = error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWSSignatureVerificationFailed;
  return isForeign ? 'is not signed by the issuer' : 'is not a valid JWT';
}

/** Checks JWTs against the issuer's keys. It throws a refusal that says what is wrong. */
export function jwtVerifier(options: JwtOptions, logger: Logger): Verify {
  const { tokenIssuers, algorithms = PUBLIC_KEY_ALGORITHMS } = options;
  const keys = new IssuerKeys(options, logger);
  const callerIn = claimsReader(options);
  const rules: JWTVerifyOptions = {
    algorithms: [...algorithms],
    requiredClaims: ['exp'],
    clockTolerance: CLOCK_TOLERANCE_S,
  };

  async function open(token: string): Promise<JWTVerifyResult> {
    try {
      return await jwtVerify(token, keys.find, rules);
    } catch (error) {
      if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
      // A token without a key id may be signed by any of them.
      for await (const key of error) {
        try {
          return await jwtVerify(token, key, rules);
        } catch (failure) {
          if (!(failure instanceof errors.JWSSignatureVerificationFailed)) throw failure;
        }
      }
      throw new errors.JWSSignatureVerificationFailed();
    }
  }

  async function verify(token: string, verified: VerifiedTokens | undefined): Promise<JwtCaller> {
    const { payload, protectedHeader } = await open(token).catch((error: unknown) => {
      if (error instanceof KeysUnavailable) throw cannotVerify();
      throw error instanceof errors.JOSEError ? invalidToken(faultOf(error)) : error;
    });
    const caller = callerIn(payload);
    if (tokenIssuers && !keys.maySignFor(protectedHeader.kid, caller.issuer))
      throw invalidToken('is not signed by the issuer');
    verified?.add(token, caller);
    return caller;
  }

  return (token) => {
    // It is taken first, so that a token which the old keys verify during a fetch is forgotten with them.
    const verified = keys.verified();
    return verified?.find(token) ?? verify(token, verified);
  };
}
