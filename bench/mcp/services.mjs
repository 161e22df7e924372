// What the servers call out to: an issuer of tokens, and a REST API. They run in the driver, whose time is not counted.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { RESOURCE, rows, SCOPE } from '../peers/work.mjs';
import { HOST } from './channels.mjs';

const USERS = 1000;

/** Serves JSON on loopback, and gives its address. */
async function serveJson(answer) {
  const server = createServer((request, response) => {
    const body = answer(request.url);
    response.statusCode = body ? 200 : 404;
    response.setHeader('content-type', 'application/json').end(JSON.stringify(body ?? {}));
  });
  // A server's connections must outlast the other contenders' turns.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, HOST), 'listening');
  return `http://${HOST}:${server.address().port}`;
}

async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair('RS256');
  const keys = [{ ...(await exportJWK(publicKey)), kid: 'bench', alg: 'RS256', use: 'sig' }];
  const url = await serveJson((path) => (path === '/keys' ? { keys } : undefined));
  const sign = (_, user) =>
    new SignJWT({ iss: url, aud: RESOURCE, sub: `user-${user}`, client_id: 'drive', scope: SCOPE })
      .setProtectedHeader({ alg: 'RS256', kid: 'bench', typ: 'at+jwt' })
      .setJti(crypto.randomUUID())
      .setIssuedAt()
      .setExpirationTime('1h')
      .sign(privateKey);
  const tokens = await Promise.all(Array.from({ length: USERS }, sign));
  // One user's claims under another's signature.
  const forged = tokens[0].replace(/[^.]+$/, tokens[1].split('.')[2]);
  return { url, tokens, forged };
}

const startApi = () => serveJson((path) => rows.find(({ id }) => path === `/invoices/${id}?currency=EUR`));

const started = {};

/** The issuer's address, a token for each user, and one that must be refused. */
export const issuer = () => (started.issuer ??= startIssuer());

/** The API's address. */
export const api = () => (started.api ??= startApi());
