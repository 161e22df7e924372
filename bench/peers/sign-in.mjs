// The SDK's bearer check, with jose as its verifier. jose keeps the issuer's keys.
import {
  bearerAuthChallengeResponse,
  OAuthError,
  OAuthErrorCode,
  verifyBearerToken,
} from '@modelcontextprotocol/server';
import { createRemoteJWKSet, jwtVerify } from 'jose';
import { ISSUER } from './common.mjs';
import { RESOURCE, SCOPE } from './work.mjs';

const keys = createRemoteJWKSet(new URL(`${ISSUER}/keys`));
const verifier = {
  async verifyAccessToken(token) {
    const { payload } = await jwtVerify(token, keys, { issuer: ISSUER, audience: RESOURCE }).catch(() => {
      throw new OAuthError(OAuthErrorCode.InvalidToken, 'The token is not valid');
    });
    return { token, clientId: payload.client_id, scopes: payload.scope.split(' '), expiresAt: payload.exp };
  },
};

/** Sets `req.auth` and gives it, or else refuses the request. */
export async function signIn(req, res) {
  try {
    return (req.auth = await verifyBearerToken(req.headers.authorization, { verifier, requiredScopes: [SCOPE] }));
  } catch (error) {
    const refusal = bearerAuthChallengeResponse(error);
    res.writeHead(refusal.status, Object.fromEntries(refusal.headers)).end(await refusal.text());
  }
}
