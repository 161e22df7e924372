import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from 'jose';
import { host } from './loopback.js';

export const RESOURCE = 'https://mcp.example/mcp';

export async function newKey(kid?: string) {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  return { kid, privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

/** An authorization server on loopback: metadata, keys, and tokens for the client credentials grant. */
export async function startIssuer(metadataPath = '/.well-known/oauth-authorization-server') {
  const state = { keys: [await newKey('first')], isDown: false, requests: 0 };
  const sign = (claims: JWTPayload = {}, { kid, privateKey } = state.keys[0]!) =>
    new SignJWT({ iss: issuer, aud: RESOURCE, sub: 'alice', exp: Math.floor(Date.now() / 1000) + 86_400, ...claims })
      .setProtectedHeader({ alg: 'ES256', kid })
      .sign(privateKey);

  const issuer: string = await host(async (request, response) => {
    state.requests++;
    const json = (body: object) => response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    if (state.isDown) return request.socket.destroy();
    if (request.url === '/keys') return json({ keys: state.keys.map(({ jwk }) => jwk) });
    if (request.url === '/token') {
      const form = new URLSearchParams(await text(request));
      const access_token = await sign({ aud: form.get('resource')!, scope: form.get('scope') ?? '' });
      return json({ access_token, token_type: 'Bearer' });
    }
    if (request.url !== metadataPath) return response.writeHead(404).end();
    json({
      issuer,
      jwks_uri: `${issuer}/keys`,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      response_types_supported: ['code'],
    });
  });
  return { issuer, state, sign, auth: { issuer, resource: RESOURCE } };
}
