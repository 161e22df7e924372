import { once } from 'node:events';
import { createServer as createHttpServer, request } from 'node:http';
import type { Duplex } from 'node:stream';
import { ask, createConductor } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { V1 } from '../../support/acp-messages.js';
import { cleanUp, closing } from '../../support/clean-up.js';
import { memoryLogger } from '../../support/logger.js';
import { openClient } from '../../support/raw-acp.js';
import { http } from '../../support/raw-http.js';
import { gate } from '../../support/waiting.js';
import { program } from '../commands.js';
import { auth, INITIALIZE, over, serveAgent } from './serving.js';

/** Begins a turn that lasts until it is stopped. */
async function waitingTurn(client: any) {
  const turn = (await client.newSession()).prompt('wait');
  const updates = turn[Symbol.asyncIterator]();
  while ((await updates.next()).value.sessionUpdate !== 'agent_message_chunk');
  return turn;
}

/** A gateway in front of a server, which the test can make end the sessions' streams, or drop its sockets. */
async function gateway(target: string) {
  const [endings, sockets] = [[] as (() => void)[], [] as Duplex[]];
  const server = createHttpServer((incoming, response) => {
    const { method, headers } = incoming;
    const onward = request(target, { method, headers }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
      if (method === 'GET' && headers['acp-session-id']) endings.push(() => (answer.destroy(), response.end()));
    });
    incoming.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('upgrade', ({ headers }, socket) => {
    const onward = request(target, { headers }).on('upgrade', ({ headers: given }, far) => {
      const lines = Object.entries(given).map(([name, value]) => `${name}: ${value}\r\n`);
      socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`);
      sockets.push(socket, far);
      socket.pipe(far).pipe(socket);
    });
    onward.end();
  });
  const drop = () => (server.closeAllConnections(), sockets.forEach((socket) => socket.destroy()));
  cleanUp(() => (server.close(), drop()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as any).port}/acp`;
  return { url, drop, endSessionStreams: () => endings.forEach((end) => end()) };
}

describe.each(['http', 'ws'])('over %s', (scheme) => {
  test("an agent's crash fails a v2 turn with its cause, though no request is open", async () => {
    const conductor = createConductor({ proxies: [], agent: program({ agent: 'lab' }), logger: memoryLogger() });
    const { url } = await closing(conductor).listen({ port: 0, auth });
    const client: any = await openClient(over(scheme, url), { protocolVersion: 2 });
    const { lab } = await client.request('_census', {});
    const turn = await waitingTurn(client);
    process.kill(lab.pid, 'SIGUSR2');
    await expect(turn.result).rejects.toThrow(/exited with code 7[^]*out of memory/);
  });

  test('an idle client hears why its agent ended, however long the reason', async () => {
    const last = 'é'.repeat(200);
    const script = `
      process.stdin.once('data', (line) => {
        console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, result: ${JSON.stringify(V1)} }));
        process.stdin.once('data', () => process.stderr.write('${last}', () => process.exit(7)));
      });`;
    const conductor = createConductor({ proxies: [], agent: [process.execPath, '-e', script], logger: memoryLogger() });
    const client: any = await openClient(over(scheme, (await closing(conductor).listen({ port: 0, auth })).url));
    await client.notify('_end', {});
    expect((await client.closed).message).toMatch(new RegExp(`exited with code 7[^]*éé`));
  });

  test('a client hears that the server is shutting down, and logs no refusal', async () => {
    const [{ agent, url }, logger] = [await serveAgent(), memoryLogger()];
    const client = await openClient(over(scheme, url), { logger });
    await client.newSession();
    await agent.close();
    expect((await client.closed)?.message).toMatch(/closed the connection: The server is shutting down$/);
    expect(logger.lines.join()).not.toContain('refused');
  });

  test('at shutdown an open v2 turn may still ask, and end', async () => {
    const { agent, url } = await serveAgent();
    const [asked, answer] = [gate(), gate<boolean>()];
    const permissions = () => (asked.open(), answer);
    const text = ask(over(scheme, url), 'confirm', { logger: memoryLogger(), permissions, protocolVersion: 2 });
    await asked;
    const closed = agent.close();
    await expect(openClient(over(scheme, url))).rejects.toThrow('The server is shutting down');
    answer.open(true);
    expect(await text).toBe('confirmed: true');
    await closed;
  });

  test('a v2 turn that outlasts the shutdown is told the limit', async () => {
    const { agent, url } = await serveAgent(undefined, { limits: { shutdownMs: 50 } });
    const turn = await waitingTurn(await openClient(over(scheme, url), { protocolVersion: 2 }));
    await Promise.all([agent.close(), expect(turn.result).rejects.toThrow('limits.shutdownMs is 50')]);
  });

  test('a client may close while its dialog is open', async () => {
    const [asked, answer] = [gate(), gate<boolean>()];
    const permissions = () => (asked.open(), answer);
    const client = await openClient(over(scheme, (await serveAgent()).url), { permissions });
    const failed = expect((await client.newSession()).prompt('confirm').result).rejects.toThrow('closed');
    await asked;
    await Promise.all([client.close(), failed]);
    answer.open(true);
  });

  test('a refusal is told in words, without its JSON', async () => {
    const refused = openClient(over(scheme, (await serveAgent()).url, 'eve'));
    await expect(refused).rejects.toThrow(/401 Unauthorized: the token is not valid$/);
  });

  test('a connection that drops fails its turn', async () => {
    const { url, drop } = await gateway((await serveAgent()).url);
    const turn = await waitingTurn(await openClient(over(scheme, url)));
    drop();
    await expect(turn.result).rejects.toThrow(scheme === 'ws' ? 'lost its connection' : 'other side closed');
  });
});

test.each([1, 2])("a v%i turn fails if its session's stream ends", async (protocolVersion) => {
  const { url, endSessionStreams } = await gateway((await serveAgent()).url);
  const turn = await waitingTurn(await openClient(over('http', url), { protocolVersion }));
  endSessionStreams();
  await expect(turn.result).rejects.toThrow(/session.* stream/);
});

test.each([
  [auth, 'Bearer realm="acp"'],
  [{ caller: () => undefined }, 'Session realm="acp"'],
])('the challenge names ACP', async (given, challenge) => {
  const { url } = await serveAgent(undefined, {}, { auth: given });
  expect((await http(url, 'POST', {}, INITIALIZE)).headers['www-authenticate']).toBe(challenge);
});
