import express from 'express';
import fastify from 'fastify';
import { createServer, Service, Tool } from 'ferrule';
import { expect, onTestFinished, test } from 'vitest';
import { urlOf } from '../support/loopback.js';
import { ERAS, rpc, textOf } from '../support/mcp-messages.js';
import { moduleOf } from '../support/modules.js';
import { officialClient } from '../support/official-client.js';
import { post } from '../support/raw-http.js';

@Service()
class Hello {
  @Tool() hello() {
    return 'Hello';
  }
}

function serve() {
  const server = createServer(moduleOf([Hello]));
  onTestFinished(() => server.close());
  return server;
}

const PING = rpc('ping');
const request = () => new Request('http://localhost/mcp', { method: 'POST', body: Buffer.from(JSON.stringify(PING)) });

test.each(ERAS)('Fastify hosts it for a client of %s', async (era) => {
  const server = serve();
  const app = fastify({ forceCloseConnections: true });
  app.all('/mcp', ({ raw, body }, reply) => server.handler(Object.assign(raw, { body }), reply.hijack().raw));
  onTestFinished(() => app.close());
  const client = await officialClient(`${await app.listen({ host: '127.0.0.1', port: 0 })}/mcp`, era);
  expect(textOf(await client.callTool({ name: 'hello' }))).toBe('Hello');
});

test('a body that the host has read and not kept is an error that says so', async () => {
  const server = serve();
  const app = express().use((incoming, _, next) => incoming.resume().on('end', next), server.handler);
  const { reply } = await post(await urlOf(app.listen(0, '127.0.0.1')), PING);
  expect(reply.error.message).toMatch(/^Something read the body.* request\.body/);

  const used = request();
  await used.text();
  expect(await (await server.fetch(used)).text()).toMatch(/Something read the body.* clone/);
});

test('a server that closed before its first request says that it is shutting down', async () => {
  const server = serve();
  await server.close();
  const response = await server.fetch(request());
  expect([response.status, await response.text()]).toEqual([503, expect.stringContaining('shutting down')]);
  expect(await (await server.fetch(new Request('http://localhost/health'))).json()).toEqual({ status: 'draining' });
});
