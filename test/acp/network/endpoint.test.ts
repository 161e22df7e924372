import { once } from 'node:events';
import { createAgent, createConductor, createServer } from 'ferrule';
import { describe, expect, test, vi } from 'vitest';
import { chunk, permission, prompt, V1 } from '../../support/acp-messages.js';
import { cleanUp, closing } from '../../support/clean-up.js';
import { memoryLogger } from '../../support/logger.js';
import { openClient, puppet } from '../../support/raw-acp.js';
import { http } from '../../support/raw-http.js';
import { eventually } from '../../support/waiting.js';
import { named } from '../fixtures/modules.js';
import { as, auth, INITIALIZE, over, rawConnection, serveAgent } from './serving.js';

const UPGRADE = {
  connection: 'upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': 'AAAAAAAAAAAAAAAAAAAAAA==',
};
const NEW_SESSION = { id: 1, method: 'session/new', params: { cwd: '/work', mcpServers: [] } };

describe('who is let in', () => {
  test.each([
    ['no token', {}, 401],
    ['a bad token', as('eve'), 401],
    ['a foreign Origin', { ...as('ada'), origin: 'https://evil.example' }, 403],
    ['a foreign Host', { ...as('ada'), host: 'evil.example' }, 403],
  ])('%s is refused, over HTTP and WebSocket', async (_name, headers, status) => {
    const { url } = await serveAgent();
    const refusals = [await http(url, 'POST', headers, INITIALIZE), await http(url, 'GET', { ...headers, ...UPGRADE })];
    for (const refusal of refusals) {
      expect(refusal.status).toBe(status);
      expect('www-authenticate' in refusal.headers).toBe(status === 401);
    }
  });

  test('a listed host and origin are served, and the page can read its id', async () => {
    const where = { allowedHosts: ['agent.example'], allowedOrigins: ['https://app.example'] };
    const { url } = await serveAgent(undefined, {}, where);
    const page = { host: 'agent.example', origin: 'https://app.example' };
    expect((await http(url, 'OPTIONS', page)).headers['access-control-allow-methods']).toContain('DELETE');
    const { status, headers } = await http(url, 'POST', { ...as('ada'), ...page }, INITIALIZE);
    expect([status, headers['access-control-expose-headers']]).toEqual([200, expect.stringContaining('acp-conn')]);
  });

  test.each([
    ["another caller's token", as('bob+write'), 404],
    ['a narrower token', as('ada'), 403],
    ['no token', { authorization: '' }, 401],
  ])("a connection's id is refused with %s, and the connection is unharmed", async (_name, other, status) => {
    const { url } = await serveAgent();
    const { headers, post, stream } = await rawConnection(url, 'ada+write');
    expect((await post(NEW_SESSION, other)).status).toBe(status);
    for (const method of ['GET', 'DELETE'])
      expect((await http(url, method, { ...headers, ...other })).status).toBe(status);
    expect((await post({ ...NEW_SESSION, id: 2 })).status).toBe(202);
    expect(await (await stream()).next()).toMatchObject({ id: 2, result: { sessionId: expect.any(String) } });
  });

  test.each(['http', 'ws'])('a connection over %s ends when its token does', async (scheme) => {
    let expiresAt: Date | undefined;
    const verify = () => ({ subject: 'ada', expiresAt: (expiresAt ??= new Date(Date.now() + 1500)) });
    const { url } = await serveAgent(undefined, {}, { auth: { verify } });
    const failure = await openClient(over(scheme, url)).then(
      ({ closed }) => closed,
      (error) => error,
    );
    expect(failure.message).toContain('the token has expired');
  });

  test.each([
    [{ port: 0 }, 'has no `auth`'],
    [{ auth }, 'has no `port`'],
    [{ port: 0, auth: {} }, 'options.auth.issuer'],
    [{ port: 0, auth, path: '/x' }, 'has `path`'],
    [{ port: 0, auth, allowedOrigins: '*' }, 'must be a list'],
    [{ port: 0, auth: { caller() {} }, allowedOrigins: ['*'] }, "visitor's cookies"],
  ])('listening with %j is refused', async (where: any, cause) => {
    const agent = closing(createAgent(named('lab')));
    await expect(agent.listen(where)).rejects.toThrow(cause);
    await expect(closing(createConductor({ proxies: [], agent })).listen(where)).rejects.toThrow(cause);
    await expect(closing(createServer(named('census'))).wrap(agent, where)).rejects.toThrow(cause);
  });

  test("a server's own options hold around an agent", async () => {
    const options = { rateLimit: { requests: 1, perMs: 60_000 }, healthPath: '/up', allowedHosts: ['agent.example'] };
    const server = closing(createServer(named('census'), options));
    const { url } = await server.wrap(createAgent(named('lab')), { port: 0, auth });
    const open = () => http(url, 'POST', { ...as('ada'), host: 'agent.example' }, INITIALIZE);
    expect([(await open()).status, (await open()).status]).toEqual([200, 429]);
    expect((await http(new URL('/up', url).href, 'GET', {})).reply).toEqual({ status: 'ok' });
  });
});

describe('limits', () => {
  test('both transports share limits.connections, and one caller cannot keep another out', async () => {
    const { url } = await serveAgent(undefined, { limits: { connections: 2 } });
    const first = await openClient(over('http', url));
    await openClient(over('ws', url));
    for (const scheme of ['http', 'ws'])
      await expect(openClient(over(scheme, url))).rejects.toThrow('limits.connections is 2');
    await (await openClient(over('ws', url, 'bob'))).close();
    await first.close();
    await eventually(() => openClient(over('ws', url)));
  });

  test.each(['http', 'ws'])('a message over %s is held to limits.messageBytes', async (scheme) => {
    const client = await openClient(
      over(scheme, (await serveAgent(undefined, { limits: { messageBytes: 2000 } })).url),
    );
    const turn = (await client.newSession()).prompt('x'.repeat(2000));
    await expect(turn.result).rejects.toThrow('limits.messageBytes is 2000');
  });

  test('a connection that reads no stream ends after a minute, and one that reads stays', async () => {
    const { url } = await serveAgent();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    cleanUp(() => vi.useRealTimers());
    const [reading, gone] = [await rawConnection(url), await rawConnection(url)];
    await reading.stream();
    vi.advanceTimersByTime(59_000);
    expect((await gone.post({ method: '_ping' })).status).toBe(202);
    vi.advanceTimersByTime(1000);
    vi.useRealTimers();
    expect((await gone.post({ method: '_ping' })).status).toBe(404);
    expect((await reading.post({ method: '_ping' })).status).toBe(202);
  });

  test('a connection has at most limits.sessions streams', async () => {
    const { stream } = await rawConnection((await serveAgent(undefined, { limits: { sessions: 1 } })).url);
    expect([(await stream('a')).status, (await stream('b')).status]).toEqual([200, 503]);
  });
});

describe('streams', () => {
  async function withRawEnds() {
    const { command, end, socket } = await puppet();
    const conductor = createConductor({ proxies: [], agent: command, logger: memoryLogger() });
    const { url } = await closing(conductor).listen({ port: 0, auth });
    const [client, agent] = await Promise.all([
      rawConnection(url),
      end().then(async (raw) => (await raw.answer('initialize', V1), raw)),
    ]);
    return { url, client, agent, socket: await socket, common: await client.stream() };
  }

  test("a session's messages wait for its stream, and a cancellation follows its request", async () => {
    const { client, agent, common } = await withRawEnds();
    await Promise.all([client.post(NEW_SESSION), agent.answer('session/new', { sessionId: 's' })]);
    agent.update('s', chunk('early'));
    agent.notify('$/cancel_request', { requestId: agent.request('session/request_permission', permission('s')).id });
    agent.notify('_last', {});
    expect([await common.next(), await common.next()]).toMatchObject([{ id: 1 }, { method: '_last' }]);
    const own = await client.stream('s');
    for (const method of ['session/update', 'session/request_permission', '$/cancel_request'])
      expect(await own.next()).toMatchObject({ method });
    await client.post({ id: 2, method: 'session/prompt', params: prompt('s', 'go') });
    await agent.answer('session/prompt', { stopReason: 'end_turn' });
    expect(await own.next()).toMatchObject({ id: 2 });
  });

  test.each([true, false])('the reply to a load follows its replay (own stream: %s)', async (hasOwn) => {
    const { client, agent, common } = await withRawEnds();
    const stream = hasOwn ? await client.stream('s') : common;
    await client.post({ id: 1, method: 'session/load', params: { ...NEW_SESSION.params, sessionId: 's' } });
    const { id } = await agent.next('session/load');
    agent.update('s', chunk('old'));
    agent.send({ id, result: {} });
    expect([await stream.next(), await stream.next()]).toMatchObject([{ method: 'session/update' }, { id: 1 }]);
  });

  test('DELETE ends the streams and the agent', async () => {
    const { url, client, common, socket } = await withRawEnds();
    const [own, hasLeft] = [await client.stream('s'), once(socket, 'close')];
    expect((await http(url, 'DELETE', client.headers)).status).toBe(202);
    expect([await own.next(), await common.next()]).toEqual([undefined, undefined]);
    await hasLeft;
    expect((await client.post(NEW_SESSION)).status).toBe(404);
  });

  test('a client that leaves during initialize takes its agent along', async () => {
    const { command, end, socket } = await puppet();
    const { url } = await closing(createConductor({ proxies: [], agent: command })).listen({ port: 0, auth });
    const leave = new AbortController();
    const connecting = openClient(over('http', url), { signal: leave.signal }).catch(() => undefined);
    await (await end()).next('initialize');
    leave.abort();
    await Promise.all([connecting, once(await socket, 'close')]);
  });

  test('what breaks the transport is refused with its cause', async () => {
    const { url } = await serveAgent();
    const { headers, stream } = await rawConnection(url);
    await stream();
    const cancel = { method: 'session/cancel', params: { sessionId: 'a' } };
    const cases: [Parameters<typeof http>, number, string][] = [
      [[url, 'POST', as('ada'), NEW_SESSION], 400, 'Acp-Connection-Id is missing'],
      [[url, 'POST', headers, '{'], 400, 'Parse error'],
      [[url, 'POST', headers, [NEW_SESSION]], 400, 'no batches'],
      [[url, 'POST', headers, { id: 1 }], 400, 'method must be a string'],
      [[url, 'POST', { ...headers, 'acp-session-id': 'b' }, cancel], 400, 'another session'],
      [[url, 'POST', as('ada'), { ...INITIALIZE, method: 'proxy/initialize' }], 400, 'by WebSocket'],
      [[url, 'POST', { ...headers, 'content-type': 'text/plain' }, cancel], 415, 'application/json'],
      [[url, 'GET', { ...headers, accept: 'text/html' }], 406, 'text/event-stream'],
      [[url, 'GET', headers], 409, 'already being read'],
      [[url, 'PUT', headers], 405, 'by POST'],
      [[url.replace('acp', 'mcp'), 'POST', headers, cancel], 404, 'ACP is served at /acp'],
    ];
    for (const [request, status, cause] of cases)
      expect(await http(...request)).toMatchObject({
        status,
        reply: { error: { message: expect.stringContaining(cause) } },
      });
  });
});
