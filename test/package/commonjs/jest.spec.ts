// What ferrule loads late, or takes from a package that is only an ES module, under jest's own module loader.
import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { McpServer } from '@modelcontextprotocol/server';
import { Exclude, Transform } from 'class-transformer';
import { IsString } from 'class-validator';
import {
  type AcpContext,
  ask,
  type Context,
  createAgent,
  createServer,
  Module,
  mount,
  NoInput,
  OnTurn,
  Service,
  Tool,
} from 'ferrule';
import { openapi } from 'ferrule/openapi';
import { redisBackend } from 'ferrule/redis';
import { createTestApp, createTestChain } from 'ferrule/testing';

class User {
  @Transform(({ value }) => value.trim()) @IsString() name!: string;
  @Exclude() password?: string;
}

@Service()
class Users {
  @Tool({ output: User })
  async add({ name }: User, ctx: Context) {
    await ctx.confirm('Add a user?');
    return { name: (await ctx.confirm('Keep the name?')) ? name : 'nobody', password: 'secret' };
  }

  @Tool({ task: 'required' })
  count() {
    return 'One user';
  }

  @Tool()
  whoAmI(_: NoInput, ctx: Context) {
    return ctx.auth?.subject;
  }

  /** What Node's own functions make under jest has the prototypes of another realm. */
  @Tool({ output: User })
  fetched() {
    return new Response('{"name":"fetched","password":"secret"}').json();
  }
}

@Module({ providers: [Users] })
class AppModule {}

const text = (text: string) => [{ type: 'text' as const, text }];
const cleanUps: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

function closed<T extends { close(): unknown }>(thing: T): T {
  cleanUps.push(() => thing.close());
  return thing;
}

jest.setTimeout(120_000);

test('every part of the build loads', () => {
  const parts = join(dirname(require.resolve('ferrule')), 'parts');
  expect(readdirSync(parts)).toContain('jwt.cjs');
  for (const name of readdirSync(parts)) expect(() => jest.requireActual(join(parts, name))).not.toThrow();
});

test.each(['2025-11-25', '2026-07-28'])('classes and questions work in %s', async (protocolVersion) => {
  const app = closed(await createTestApp(AppModule, { protocolVersion, confirm: true }));
  expect((await app.callTool('add', { name: ' first ' })).structuredContent).toEqual({ name: 'first' });
  expect((await app.callTool('fetched')).structuredContent).toEqual({ name: 'fetched' });
});

test('a task runs', async () => {
  const app = closed(await createTestApp(AppModule, { tasks: true }));
  expect((await app.callTool('count')).content).toEqual(text('One user'));
});

test('a server of the official SDK is mounted', async () => {
  const server = () => {
    const upstream = new McpServer({ name: 'upstream', version: '1.0.0' });
    upstream.registerTool('ping', {}, () => ({ content: text('pong') }));
    return upstream;
  };
  @Module({ imports: [mount({ server })] })
  class Gateway {}

  expect((await closed(await createTestApp(Gateway)).callTool('ping')).content).toEqual(text('pong'));
});

test('a command is mounted', async () => {
  @Module({ imports: [mount({ command: `"${process.execPath}" "${join(__dirname, 'upstream.cjs')}"` })] })
  class Gateway {}

  expect((await closed(await createTestApp(Gateway)).callTool('ping')).content).toEqual(text('pong'));
});

test('an agent gets the tools through a proxy', async () => {
  const chain = await createTestChain(AppModule, {
    agent: async ({ callTool, say }) => say(JSON.stringify((await callTool('fetched')).structuredContent)),
  });
  await closed(chain).newSession({ cwd: __dirname });
  expect((await chain.prompt('Go')).text).toBe('{"name":"fetched"}');
});

test('a JWT is checked over HTTP', async () => {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const keys = JSON.stringify({ keys: [publicKey.export({ format: 'jwk' })] });
  const keyServer = closed(createHttpServer((_, response) => response.end(keys)).listen(0, '127.0.0.1'));
  await once(keyServer, 'listening');
  const issuer = `http://127.0.0.1:${(keyServer.address() as AddressInfo).port}`;
  const resource = 'https://mcp.example/mcp';
  const server = closed(createServer(AppModule, { auth: { issuer, jwksUri: issuer, resource } }));
  const { url } = await server.listen({ port: 0 });

  const signed = [{ alg: 'EdDSA' }, { iss: issuer, aud: resource, sub: 'u1', exp: Date.now() / 1000 + 3600 }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const token = `${signed}.${sign(null, Buffer.from(signed), privateKey).toString('base64url')}`;
  const headers = { authorization: `Bearer ${token}` };
  @Module({ imports: [mount({ url, headers })] })
  class Gateway {}

  expect((await closed(await createTestApp(Gateway)).callTool('whoAmI')).content).toEqual(text('u1'));
});

test.each(['http', 'ws'])('an agent is asked over %s', async (scheme) => {
  @Service()
  class Answers {
    @OnTurn()
    async answer(_: unknown, ctx: AcpContext) {
      await ctx.say('Here');
    }
  }
  @Module({ providers: [Answers] })
  class AgentModule {}

  const auth = { verify: (subject: string) => ({ subject }) };
  const { url } = await closed(createAgent(AgentModule)).listen({ port: 0, auth });
  expect(await ask({ url: url.replace('http', scheme), headers: { authorization: 'Bearer u1' } }, 'Go')).toBe('Here');
});

test('ferrule/openapi reads YAML', async () => {
  const fetch = (url: string) =>
    new Response(url.endsWith('.yaml') ? 'openapi: 3.1.0\npaths: { /a: { get: {} } }' : 'A');
  const app = await createTestApp(openapi({ document: 'http://127.0.0.1/api.yaml', fetch }));
  expect((await app.callTool('get_a')).content).toEqual([{ type: 'text', text: 'A' }]);
  await app.close();
});

test('ferrule/redis finds its peers', () => {
  expect(() => redisBackend('redis://127.0.0.1')).not.toThrow();
});
