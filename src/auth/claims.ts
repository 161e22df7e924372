import type { JWTPayload } from 'jose';
import type { JwtOptions } from './options.js';
import { invalidToken } from './refusals.js';
import { isIssuerOf } from './tenants.js';
import type { JwtCaller } from './verified-tokens.js';

/** RFC 9068 has `scope`. Entra and Okta have `scp`. */
const SCOPE_CLAIMS = ['scope', 'scp'];
/** RFC 9068 has `client_id`. The others are OpenID Connect's, Okta's, and that of Entra's v1 tokens. */
const CLIENT_CLAIMS = ['client_id', 'azp', 'cid', 'appid'];

const isText = (value: unknown): value is string => typeof value === 'string';

/** Cognito's access tokens have no `aud` unless a resource was asked for, and are then meant for their client. */
function audiencesOf({ aud, token_use, client_id }: JWTPayload): unknown[] {
  return aud === undefined && token_use === 'access' ? [client_id] : [aud].flat();
}

function scopesIn(claims: JWTPayload, name: string): string[] {
  const value = claims[name];
  const parts = [value].flat().filter(isText);
  // A role such as "former admin" must not give the scope `admin`.
  const isSpaced = isText(value) || SCOPE_CLAIMS.includes(name);
  return isSpaced ? parts.flatMap((part) => part.split(' ').filter(Boolean)) : parts;
}

/** Gives the function that reads the caller from a JWT's claims. That throws for a token that is not meant for us. */
export function claimsReader(options: JwtOptions): (claims: JWTPayload) => JwtCaller {
  const { resource, audience, tokenIssuers = [options.issuer], scopeClaims = SCOPE_CLAIMS } = options;
  // Clients send the resource as a parsed URL, which gives a bare host a slash.
  const audiences = new Set<unknown>([audience ?? [resource, new URL(resource).href]].flat());

  return (claims) => {
    const { iss, sub, tid, exp = 0 } = claims;
    if (!isText(iss) || !tokenIssuers.some((pattern) => isIssuerOf(pattern, iss, tid)))
      throw invalidToken('is from another issuer');
    // These are the marks of Cognito and Keycloak.
    if (claims.token_use === 'id' || claims.typ === 'ID') throw invalidToken('is an ID token, not an access token');
    if (!audiencesOf(claims).some((one) => audiences.has(one))) throw invalidToken('is meant for another audience');
    if (!isText(sub) || sub === '') throw invalidToken('has no subject');

    const clientId = CLIENT_CLAIMS.map((name) => claims[name]).find(isText);
    // Claims are not joined, or a user's roles would give a client more than the user consented to.
    const source = scopeClaims.find((name) => claims[name] !== undefined && claims[name] !== null);
    // The ID tokens of Entra and Okta have roles and groups too, and differ only in this.
    if (source !== undefined && !SCOPE_CLAIMS.includes(source) && clientId === undefined)
      throw invalidToken('names no client, so it may be an ID token');
    const scopes = source === undefined ? [] : scopesIn(claims, source);
    return { subject: sub, issuer: iss, clientId, scopes, claims, expiresAt: new Date(exp * 1000) };
  };
}
