import { Client, ClientCredentialsProvider, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import express from 'express';
import { createServer, type Server } from 'ferrule';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { desk } from '../support/fixtures/desk.js';
import { RESOURCE, startIssuer } from '../support/issuer.js';
import { host } from '../support/loopback.js';
import { bearer, TAKES_TASKS } from '../support/mcp-messages.js';
import { ENTRANCES, replyOf, serve } from '../support/serve.js';
import { openSocket } from '../support/web-socket.js';

const METADATA = '/.well-known/oauth-protected-resource';
const { module } = desk(['write']);
/** A token is `subject`, or `subject@issuer`. */
const verify = (token: string) => ({ subject: token.split('@')[0]!, issuer: token.split('@')[1], clientId: 'shared' });

describe.each(ENTRANCES)('discovery and scopes (%s)', (entrance) => {
  test('a 401 leads to the metadata, which needs no token', async () => {
    const { auth, issuer } = await startIssuer();
    const { call, send } = await serve(module, { auth: { ...auth, scopes: ['read'] } }, entrance);
    expect((await call('whoami')).headers.get('www-authenticate')).toBe(
      `Bearer scope="read", resource_metadata="https://mcp.example${METADATA}/mcp"`,
    );
    for (const path of [METADATA, `${METADATA}/mcp`]) {
      const response = await send(path, { headers: { origin: 'https://page.example' } });
      expect(response.headers.get('access-control-allow-origin')).toBe('*');
      expect(await response.json()).toEqual({
        resource: RESOURCE,
        resource_name: 'desk',
        authorization_servers: [issuer],
        bearer_methods_supported: ['header'],
        scopes_supported: ['read'],
      });
    }
  });

  test('a missing scope is a 403 that names all that the request needs', async () => {
    const { auth, sign } = await startIssuer();
    const { request, post, openSession } = await serve(module, { auth: { ...auth, scopes: ['read'] } }, entrance);
    const [none, reader, writer] = await Promise.all(['', 'read', 'read write'].map((scope) => sign({ scope })));
    expect((await request('tools/list', {}, bearer(none!))).status).toBe(403);
    const session = await openSession(bearer(reader!));
    for (const [method, params] of [
      ['tools/call', { name: 'write' }],
      ['resources/read', { uri: 'file://a' }],
      ['prompts/get', { name: 'brief' }],
    ] as const) {
      const message = { jsonrpc: '2.0', id: 1, method, params };
      for (const refused of [await request(method, params, bearer(reader!)), await post(message, session)]) {
        expect(refused.status).toBe(403);
        expect(refused.headers.get('www-authenticate')).toMatch(
          /^Bearer error="insufficient_scope", scope="read write"/,
        );
      }
      expect((await request(method, params, bearer(writer!))).result).toBeDefined();
      expect((await replyOf(await post(message, { ...session, ...bearer(writer!) }))).result).toBeDefined();
    }
  });
});

test('a missing scope on WebSocket is an error that names it', async () => {
  const { url } = await serve(module, { auth: { verify } });
  const { error } = await (await openSocket(url, bearer('alice'))).call('write');
  expect(error.data).toEqual({ error: 'insufficient_scope', scopes: ['write'] });
});

test("the resource's own host is served, and no other", async () => {
  const { server } = await serve(module, { auth: { verify, resource: RESOURCE } }, 'fetch');
  expect((await server.fetch(new Request(RESOURCE, { method: 'POST' }))).status).toBe(401);
  expect((await server.fetch(new Request('https://other.example/mcp', { method: 'POST' }))).status).toBe(403);
});

test('the official client finds the issuer through Express, and gets a token', async () => {
  const { issuer } = await startIssuer();
  const app = express();
  const resource = `${await host(app)}/api/mcp`;
  const server: Server = createServer(module, { auth: { issuer, resource, scopes: ['write'] } });
  app.use(['/api/mcp', METADATA], server.handler);
  const client = new Client({ name: 'test', version: '1' });
  onTestFinished(() => client.close().then(() => server.close()));
  const authProvider = new ClientCredentialsProvider({
    clientId: 'cli',
    clientSecret: 'dummy',
    expectedIssuer: issuer,
  });
  await client.connect(new StreamableHTTPClientTransport(new URL(resource), { authProvider }));
  expect((await client.callTool({ name: 'write' })).content).toEqual([{ type: 'text', text: 'written' }]);
});

describe.each(['bob', 'alice@elsewhere'])('%s gets nothing from what is alice’s', (other) => {
  test('session id', async () => {
    const { openSession, post, send } = await serve(module, { auth: { verify } });
    const session = await openSession(bearer('alice'));
    const headers = { ...session, ...bearer(other) };
    const ping = { jsonrpc: '2.0', id: 1, method: 'ping' };
    const unknown = await replyOf(await post(ping, { ...headers, 'mcp-session-id': 'unknown' }));
    expect(await replyOf(await post(ping, headers))).toMatchObject({ status: 404, error: unknown.error });
    expect((await post({ jsonrpc: '2.0', id: 1, result: { action: 'accept' } }, headers)).status).toBe(404);
    for (const method of ['GET', 'DELETE']) expect((await send('/mcp', { method, headers })).status).toBe(404);
    expect((await post(ping, session)).status).toBe(200);
  });

  test('sealed state', async () => {
    const { request, url } = await serve(module, { auth: { verify } });
    const { requestState, inputRequests } = (await request('tools/call', { name: 'ask' }, bearer('alice'))).result;
    const inputResponses = { [Object.keys(inputRequests)[0]!]: { action: 'decline' } };
    const retry = { name: 'ask', requestState, inputResponses };
    const socket = await openSocket(url, bearer(other));
    for (const reply of [await request('tools/call', retry, bearer(other)), await socket.request('tools/call', retry)])
      expect(reply.error.message).toContain('belongs to another caller');
    expect((await request('tools/call', retry, bearer('alice'))).result.content[0].text).toBe('no');
  });

  test('task id', async () => {
    const { request, url } = await serve(module, { auth: { verify } });
    const _meta = TAKES_TASKS;
    const { taskId } = (await request('tools/call', { name: 'report', _meta }, bearer('alice'))).result;
    const socket = await openSocket(url, bearer(other));
    for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel']) {
      const params = { taskId, inputResponses: {}, _meta };
      expect((await request(method, params, bearer(other))).error.code).toBe(-32602);
      expect((await socket.request(method, params)).error.code).toBe(-32602);
    }
    await expect
      .poll(async () => JSON.stringify(await request('tasks/get', { taskId, _meta }, bearer('alice'))), {
        timeout: 20_000,
      })
      .toContain('the secret of alice');
  });
});

test('lists are not marked public', async () => {
  const { request } = await serve(module, { auth: { verify } });
  for (const method of ['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list'])
    expect((await request(method, {}, bearer('alice'))).result.cacheScope).toBe('private');
});

describe('nothing outlives its token', () => {
  afterEach(() => void vi.useRealTimers());

  async function connected(check: () => object | undefined) {
    const app = desk();
    const served = await serve(app.module, { auth: { verify: check as any } }, 'listen');
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
    return { ...app, ...served, socket: await openSocket(served.url, bearer('t')) };
  }

  test('a WebSocket closes at expiry, and its open calls end', async () => {
    const expiresAt = new Date(Date.now() + 90_000);
    const { socket, entered, aborted } = await connected(() => ({ subject: 'alice', expiresAt }));
    const [waiting, abort] = [socket.call('wait'), aborted()];
    await entered(1);
    await vi.advanceTimersByTimeAsync(expiresAt.getTime() - Date.now() - 1);
    expect((await socket.call('take')).result).toBeDefined();
    await vi.advanceTimersByTimeAsync(1);
    expect((await waiting).error.message).toContain('has expired');
    expect(await socket.closed).toEqual({ code: 1008, reason: 'Unauthorized: the token has expired' });
    await abort;
  });

  test.each([
    ['is withdrawn', undefined],
    ['loses a scope', { subject: 'alice' }],
  ])('a WebSocket closes within a minute when its token %s, but not when the check fails', async (_, later) => {
    let answer = (): object | undefined => ({ subject: 'alice', scopes: ['write'] });
    const { socket } = await connected(() => answer());
    answer = () => Promise.reject(new Error('down'));
    await vi.advanceTimersByTimeAsync(60_000);
    expect((await socket.call('take')).result).toBeDefined();
    answer = () => later;
    await vi.advanceTimersByTimeAsync(60_000);
    expect((await socket.closed).code).toBe(1008);
  });

  test("a listen request and a session's stream end at expiry", async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
    const auth = { verify: () => ({ subject: 'alice', expiresAt: new Date(Date.now() + 30_000) }) };
    const { begin, send, openSession } = await serve(module, { auth }, 'fetch');
    const streams = [
      await begin('subscriptions/listen', { notifications: { toolsListChanged: true } }, bearer('t')),
      await send('/mcp', { headers: await openSession(bearer('t')) }),
    ];
    let ended = 0;
    const ends = streams.map((stream) => stream.text().then(() => ended++));
    await vi.advanceTimersByTimeAsync(29_000);
    expect(ended).toBe(0);
    await vi.advanceTimersByTimeAsync(1000);
    await Promise.all(ends);
    expect(streams.map(({ status }) => status)).toEqual([200, 200]);
  });
});
