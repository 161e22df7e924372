import { createServer, Module, OnStart, Service } from 'ferrule';
import { expect, onTestFinished, test } from 'vitest';
import { desk } from '../support/fixtures/desk.js';
import { memoryLogger } from '../support/logger.js';
import { ENTRANCES, serve } from '../support/serve.js';

test.each(ENTRANCES)('health needs no token, and moves with healthPath (%s)', async (entrance) => {
  const { send } = await serve(desk().module, { auth: { verify: () => undefined }, healthPath: '/up' }, entrance);
  expect((await send('/up')).status).toBe(200);
  expect((await send('/up', { method: 'HEAD' })).status).toBe(200);
  expect((await send('/health')).ok).toBe(false);
});

test('a probe may call by any address, and is told of a failed start and of a close', async () => {
  let isReachable = false;
  @Service()
  class Database {
    @OnStart()
    open() {
      if (!isReachable) throw new Error('no database');
    }
  }
  @Module({ providers: [Database] })
  class App {}

  const { server, logger } = await serve(App, { allowedHosts: ['mcp.example'] }, 'fetch');
  const probe = () => server.fetch(new Request('http://pod.example/health')).then((response) => response.json());
  expect(await probe()).toEqual({ status: 'failed' });
  expect(logger.entries.at(-1)).toMatchObject({ level: 'error', fields: { err: { message: /no database/ } } });
  isReachable = true;
  expect(await probe()).toEqual({ status: 'ok' });
  await server.close();
  expect(await probe()).toEqual({ status: 'draining' });
});

test.each(ENTRANCES)('a request that outlasts shutdownMs is answered and aborted (%s)', async (entrance) => {
  const { module, entered, aborted } = desk();
  const { server, call } = await serve(module, { limits: { shutdownMs: 1 } }, entrance);
  const open = call('wait');
  await entered(1);
  const [reply] = await Promise.all([open, aborted(), server.close()]);
  expect([reply.status, reply.error.message]).toEqual([503, expect.stringContaining('limits.shutdownMs is 1')]);
});

test.each([
  ['0.0.0.0', undefined, 1],
  ['0.0.0.0', { verify: () => undefined }, 0],
  ['127.0.0.1', undefined, 0],
])('listening on %s with the auth %j gives %i warnings', async (host, auth, count) => {
  @Module()
  class Empty {}
  const logger = memoryLogger();
  const server = createServer(Empty, { auth, logger });
  onTestFinished(() => server.close());
  await server.listen({ port: 0, host });
  const warning = { level: 'warn', message: expect.stringContaining('without `auth`') };
  expect(logger.entries).toMatchObject(Array(count).fill(warning));
});
