import { errors, type JWTPayload, jwtVerify, type JWTVerifyOptions } from 'jose';
import type { Logger } from '../api/log.js';
import { IssuerKeys, KeysUnavailable } from './issuer-keys.js';
import { type JwtOptions, PUBLIC_KEY_ALGORITHMS, type Verify } from './options.js';
import { cannotVerify, invalidToken } from './refusals.js';

/** For an issuer whose clock is ahead of ours. Expiry gets no such grace. */
const CLOCK_TOLERANCE_S = 30;

const CLAIM_FAULTS: Record<string, string> = {
  iss: 'is from another issuer',
  aud: 'is meant for another audience',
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

/** RFC 9068 has `scope`, a string. Some issuers have `scp`, a string or a list. */
function scopesOf({ scope, scp }: JWTPayload): string[] {
  return [scope ?? scp].flat().flatMap((part) => (typeof part === 'string' ? part.split(' ').filter(Boolean) : []));
}

/** Checks JWTs against the issuer's keys. It throws a refusal that says what is wrong. */
export function jwtVerifier(options: JwtOptions, logger: Logger): Verify {
  const { issuer, resource, audience, algorithms = PUBLIC_KEY_ALGORITHMS } = options;
  const keys = new IssuerKeys(options, logger);
  const rules: JWTVerifyOptions = {
    issuer,
    // Clients send the resource as a parsed URL, which gives a bare host a slash.
    audience: [audience ?? [resource, new URL(resource).href]].flat(),
    algorithms: [...algorithms],
    requiredClaims: ['exp'],
    clockTolerance: CLOCK_TOLERANCE_S,
  };

  async function claimsOf(token: string): Promise<JWTPayload> {
    try {
      return (await jwtVerify(token, keys.find, rules)).payload;
    } catch (error) {
      if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
      // A token without a key id may be signed by any of them.
      for await (const key of error) {
        try {
          return (await jwtVerify(token, key, rules)).payload;
        } catch (failure) {
          if (!(failure instanceof errors.JWSSignatureVerificationFailed)) throw failure;
        }
      }
      throw new errors.JWSSignatureVerificationFailed();
    }
  }

  return async (token) => {
    const claims = await claimsOf(token).catch((error: unknown) => {
      if (error instanceof KeysUnavailable) throw cannotVerify();
      throw error instanceof errors.JOSEError ? invalidToken(faultOf(error)) : error;
    });
    const { sub, exp = 0, client_id, azp } = claims;
    if (typeof sub !== 'string' || sub === '') throw invalidToken('has no subject');
    const clientId = [client_id, azp].find((id) => typeof id === 'string');
    return { subject: sub, clientId, scopes: scopesOf(claims), claims, expiresAt: new Date(exp * 1000) };
  };
}
