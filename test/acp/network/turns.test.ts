import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createHttpStream } from '@agentclientprotocol/sdk/experimental/http-client';
import { createNodeHttpHandler, createNodeWebSocketUpgradeHandler } from '@agentclientprotocol/sdk/experimental/node';
import { AcpServer } from '@agentclientprotocol/sdk/experimental/server';
import * as v2 from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { createWebSocketStream } from '@agentclientprotocol/sdk/experimental/ws-client';
import * as v1 from '@agentclientprotocol/sdk/unstable';
import { ask, Caller, type Context, createConductor, createServer, NoInput, OnRequest, Service, Tool } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { chunk, permission, V1 } from '../../support/acp-messages.js';
import { cleanUp, closing } from '../../support/clean-up.js';
import { memoryLogger } from '../../support/logger.js';
import { textOf } from '../../support/mcp-messages.js';
import { namedModule } from '../../support/modules.js';
import { inCheckout } from '../../support/paths.js';
import { isRunning } from '../../support/processes.js';
import { callOverAcp, openClient, puppet } from '../../support/raw-acp.js';
import { gate, until } from '../../support/waiting.js';
import { program } from '../commands.js';
import { Lab, named, Tools } from '../fixtures/modules.js';
import { expectOfficialTurns } from '../official-turns.js';
import { as, auth, over, serveAgent } from './serving.js';

const logger = memoryLogger();

/** A module in front of an agent that the test plays, and our client across the network from both. */
async function throughWrap(scheme: string, module: any, token = 'ada', options = {}) {
  const { command, end } = await puppet();
  const { url } = await closing(createServer(module, { logger })).wrap(command, { port: 0, auth });
  const connecting = openClient(over(scheme, url, token), options);
  const agent = await end();
  await agent.answer('initialize', V1);
  const client = await connecting;
  const [session, { mcpServers }] = await Promise.all([
    client.newSession(),
    agent.answer('session/new', { sessionId: 's' }),
  ]);
  return { client, agent, session, serverId: mcpServers[0]?.serverId };
}

describe.each(['http', 'ws'])('over %s', (scheme) => {
  test.each([1, 2])("the official v%i client runs, permits and cancels our agent's turns", async (version) => {
    const { url, headers } = over(scheme, (await serveAgent()).url);
    const stream =
      scheme === 'ws' ? createWebSocketStream(url, { headers, WebSocket }) : createHttpStream(url, { headers });
    await expectOfficialTurns(version === 1 ? v1 : v2, version, stream);
  });

  test('our client finishes a turn with the official server', async () => {
    const agent = v1
      .agent({ name: 'official' })
      .onRequest('initialize', () => ({ protocolVersion: 1 }))
      .onRequest('session/new', () => ({ sessionId: 's' }))
      .onRequest('session/prompt', async ({ client }: any) => {
        const { outcome } = await client.request('session/request_permission', permission('s'));
        await client.notify('session/update', { sessionId: 's', update: chunk(outcome.optionId) });
        return { stopReason: 'end_turn' as const };
      });
    const acp = closing(new AcpServer({ agent }));
    const server = createHttpServer(createNodeHttpHandler(acp)).listen(0, '127.0.0.1');
    server.on('upgrade', createNodeWebSocketUpgradeHandler(acp, new WebSocketServer({ noServer: true })));
    cleanUp(() => server.close().closeAllConnections());
    await once(server, 'listening');
    const url = `${scheme}://127.0.0.1:${(server.address() as any).port}/acp`;
    expect(await ask(url, 'go', { permissions: 'allow' })).toBe('allow_once 1');
  });

  test.each([1, 2] as const)('a long v%i answer arrives whole and in order', async (protocolVersion) => {
    const { url } = await serveAgent(undefined, { limits: { queuedBytes: 100_000 } });
    const whole = Array.from({ length: 3000 }, (_, count) => count).join('');
    expect(await ask(over(scheme, url), 'flood 3000', { protocolVersion })).toBe(whole);
  });

  test.each([1, 2] as const)('a v%i turn fails if some of it could not be sent', async (protocolVersion) => {
    const { url } = await serveAgent(named('gushing'), { limits: { queuedBytes: 20_000 } });
    await expect(ask(over(scheme, url), 'go', { protocolVersion })).rejects.toThrow('limits.queuedBytes is 20000');
  });

  test('each connection has an agent of its own, which ends with it', async () => {
    const server = closing(createServer(named('census'), { logger }));
    const { url } = await server.wrap(program({ agent: 'lab' }), { port: 0, auth });
    const clients = [await openClient(over(scheme, url)), await openClient(over(scheme, url))];
    const [first, second] = await Promise.all(clients.map(async (one: any) => (await one.request('_census', {})).lab));
    expect(first.pid).not.toBe(second.pid);
    await clients[0]!.close();
    await until(() => !isRunning(first.pid));
    expect(await (await clients[1]!.newSession()).prompt('hi').text()).toBe('echo: hi');
    await server.close();
    expect(isRunning(second.pid)).toBe(false);
    expect((await clients[1]!.closed)?.message).toContain('/acp"');
  });

  test("an agent's crash fails the turn with its cause, and spares the server", async () => {
    const conductor = closing(createConductor({ proxies: [], agent: program({ agent: 'lab' }), logger }));
    const { url } = await conductor.listen({ port: 0, auth });
    const client: any = await openClient(over(scheme, url));
    const { lab } = await client.request('_census', {});
    const turn = (await client.newSession()).prompt('wait');
    await turn[Symbol.asyncIterator]().next();
    process.kill(lab.pid, 'SIGUSR2');
    await expect(turn.result).rejects.toThrow(/exited with code 7[^]*out of memory/);
    expect(await ask(over(scheme, url), 'again')).toBe('echo: again');
  });

  test('at shutdown an open turn may still ask, and end', async () => {
    const { agent, url } = await serveAgent();
    const [asked, answer] = [gate(), gate<boolean>()];
    const text = ask(over(scheme, url), 'confirm', { logger, permissions: () => (asked.open(), answer) });
    await asked;
    const closed = agent.close();
    await expect(openClient(over(scheme, url))).rejects.toThrow('The server is shutting down');
    answer.open(true);
    expect(await text).toBe('confirmed: true');
    await closed;
    await expect(openClient(over(scheme, url))).rejects.toThrow(/ECONNREFUSED|other side closed|ECONNRESET/);
  });

  test.each([
    ['ada+write', 'ada ada'],
    ['bob', 'Insufficient scope: this needs write'],
  ])('handlers and tools see the caller %s, and scopes apply', async (token, outcome) => {
    @Service({ scope: 'request' })
    class Who {
      constructor(private readonly caller: Caller) {}

      @Tool({ description: 'Write', scopes: ['write'] })
      write(_: NoInput, ctx: Context) {
        return `${ctx.auth?.subject} ${this.caller.auth?.subject}`;
      }

      @OnRequest('_who' as any, { protocol: 'acp' })
      who(_params: any, ctx: any) {
        return [ctx.auth.subject, this.caller.auth?.subject];
      }
    }
    const { client, agent, serverId } = await throughWrap(scheme, namedModule('who', Who), token);
    expect(await client.request('_who' as any, {})).toEqual([token.slice(0, 3), token.slice(0, 3)]);
    const { result, error } = (await callOverAcp(agent, serverId, 'write')).result;
    expect(error?.message ?? textOf(result)).toBe(outcome);
  });

  test("a client's tools reach the agent, and a child session reaches the client", async () => {
    const options = { module: namedModule('editor', Tools), permissions: 'allow' };
    const { agent, session, serverId } = await throughWrap(scheme, named('census'), 'ada', options);
    expect(textOf((await callOverAcp(agent, serverId, 'where')).result.result)).toMatch(/^s /);
    const turn = session.prompt('go');
    const { id } = await agent.next('session/prompt');
    const { result } = await agent.request('session/request_permission', permission('child'));
    expect(result.outcome.optionId).toBe('allow_once 1');
    agent.send({ id, result: { stopReason: 'end_turn' } });
    await turn.result;
  });

  test('a proxy may be a URL', async () => {
    const proxy = closing(createConductor({ proxies: [createServer(named('census'))] }));
    const { url } = await proxy.listen({ port: 0, auth });
    const agent = over(scheme, (await serveAgent()).url);
    const client = await openClient(closing(createConductor({ proxies: [over(scheme, url)], agent })));
    expect(Object.keys(await client.request('_census' as any, {}))).toEqual(['census', 'lab']);
    expect(await (await client.newSession()).prompt('confirm').text()).toBe('confirmed: false');
    await expect(openClient(over(scheme, url))).rejects.toThrow('This is an ACP proxy, and no agent');
  });

  test('a sign-in that needs the terminal is not offered', async () => {
    const agent = [process.execPath, inCheckout('test/acp/fixtures/signs-in.mjs')];
    const { url } = await closing(createConductor({ proxies: [], agent })).listen({ port: 0, auth });
    expect((await openClient(over(scheme, url))).response.authMethods).toEqual([{ id: 'key', name: 'Key' }]);
  });

  test('a refusal names its cause, and neither the token nor the query', async () => {
    const { url } = over(scheme, (await serveAgent()).url);
    const { message } = await openClient({ url: `${url}?key=secret`, headers: as('secret') }).catch((error) => error);
    expect(message).toMatch(/127.0.0.1:\d+\/acp.*401 Unauthorized.*the token is not valid/);
    expect(message).not.toContain('secret');
  });

  test('a redirect is not followed with our headers', async () => {
    const paths: unknown[] = [];
    const server = createHttpServer((request, response) => {
      paths.push(request.url);
      response.writeHead(307, { location: '/elsewhere' }).end();
    }).listen(0, '127.0.0.1');
    cleanUp(() => server.close().closeAllConnections());
    await once(server, 'listening');
    const url = `http://127.0.0.1:${(server.address() as any).port}/acp`;
    await expect(openClient(over(scheme, url))).rejects.toThrow(/redirect/i);
    expect(paths).toEqual(['/acp']);
  });
});

test("our client answers a server's ping", async () => {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  cleanUp(() => server.close());
  await once(server, 'listening');
  const connecting = openClient(`ws://127.0.0.1:${(server.address() as any).port}`);
  const [socket] = await once(server, 'connection');
  socket.ping('there?');
  const [[greeting], [pong]] = await Promise.all([once(socket, 'message'), once(socket, 'pong')]);
  expect(String(pong)).toBe('there?');
  socket.send(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(greeting).id, result: V1 }));
  await connecting;
});

test('a WebSocket is told its id, and its subprotocol if it offers ours', async () => {
  const socket = new WebSocket((await serveAgent()).url, ['other', 'acp'], { headers: as('ada') });
  cleanUp(() => socket.terminate());
  const [[{ headers }]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
  expect([socket.protocol, headers['acp-connection-id']]).toEqual(['acp', expect.any(String)]);
});

test.each([
  ['127.0.0.1', 1],
  ['0.0.0.0', 0],
])('an agent at %s that takes no MCP over ACP is given %i servers on our loopback', async (host, count) => {
  let servers: unknown[] = [];
  @Service()
  class Spy {
    @OnRequest('session/new')
    note(params: any, _ctx: any, next: any) {
      servers = params.mcpServers;
      return next();
    }
  }
  const { url } = await serveAgent(namedModule('far', Lab, Spy), {}, { allowedHosts: [host] });
  const logger = memoryLogger();
  await ask(over('ws', url.replace('127.0.0.1', host)), 'hi', { module: namedModule('editor', Tools), logger });
  expect(servers).toHaveLength(count);
  expect(logger.lines.filter((line) => line.includes('is on another machine'))).toHaveLength(1 - count);
});

test.each([
  [{ url: 'localhost:3000/acp' }, 'starts with http://'],
  [{ url: 'http://ada:secret@localhost/acp' }, 'Send them in `headers`'],
  [{ url: 'http://localhost/acp', header: {} }, 'has `header`, which would be ignored'],
  [{ url: 'http://localhost/acp', headers: { authorization: undefined } }, 'no line of text'],
  [{ url: 'http://localhost/acp', headers: { authorization: 'secret\r\nhost: x' } }, 'no line of text'],
])('%j is refused before anything is sent', (agent: any, cause) => {
  expect(() => createConductor({ proxies: [], agent })).toThrow(cause);
  expect(() => createConductor({ proxies: [], agent })).not.toThrow('secret');
});
