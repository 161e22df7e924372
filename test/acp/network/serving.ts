import { type AcpListenOptions, type AppOptions, createAgent } from 'ferrule';
import { closing } from '../../support/clean-up.js';
import { memoryLogger } from '../../support/logger.js';
import { http, openHttp } from '../../support/raw-http.js';
import { named } from '../fixtures/modules.js';

/** A token is a name, and then its scopes, as in `ada+write`. */
export const auth = {
  verify(token: string) {
    const [subject, ...scopes] = token.split('+');
    return ['ada', 'bob'].includes(subject!) && { subject: subject!, scopes };
  },
};

export const as = (token: string) => ({ authorization: `Bearer ${token}` });

/** An agent on a loopback port, which closes with the test. */
export async function serveAgent(module: any = named('lab'), options?: AppOptions, where?: Partial<AcpListenOptions>) {
  const agent = closing(createAgent(module, { logger: memoryLogger(), ...options }));
  return { agent, ...(await agent.listen({ port: 0, auth, ...where })) };
}

/** A server's URL, for one of the two transports. */
export const over = (scheme: string, url: string, token = 'ada') => ({
  url: url.replace('http', scheme),
  headers: as(token),
});

export const INITIALIZE = { jsonrpc: '2.0', id: 0, method: 'initialize', params: { protocolVersion: 1 } };

/** A connection over HTTP that the test drives request by request. */
export async function rawConnection(url: string, token = 'ada') {
  const opened = await http(url, 'POST', as(token), INITIALIZE);
  const headers = { ...as(token), 'acp-connection-id': opened.headers['acp-connection-id'] };
  const inSession = (sessionId?: string) => ({ ...headers, ...(sessionId && { 'acp-session-id': sessionId }) });
  const post = (message: any, more = {}) =>
    http(url, 'POST', { ...inSession(message.params?.sessionId), ...more }, { jsonrpc: '2.0', ...message });
  const stream = (sessionId?: string) => openHttp(url, 'GET', { ...inSession(sessionId), accept: 'text/event-stream' });
  return { headers, post, stream };
}
