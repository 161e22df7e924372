import * as f from 'ferrule';
import { redisBackend } from 'ferrule/redis';
import { createTestApp, createTestChain } from 'ferrule/testing';
import { expect, onTestFinished, test } from 'vitest';
import { createServer } from 'ferrule';
import { boot, bootErrorOf } from '../support/boot.js';
import { desk } from '../support/fixtures/desk.js';
import { moduleOf } from '../support/modules.js';

const loose = f as any;
const Empty = moduleOf([]);

function bootMethod(decorator: any) {
  class Subject {
    @decorator run() {}
  }
  return boot(Subject);
}

function marked(decorator: any) {
  @decorator
  class Subject {}
  return Subject;
}

async function addToCatalog(item: any) {
  @f.Service()
  class Admin {
    constructor(readonly catalog: f.Catalog) {}
  }
  const app = await createTestApp(moduleOf([Admin]));
  onTestFinished(() => app.close());
  app.get(Admin).catalog.add(item);
}

const rate = { requests: 1, perMs: 1 };

test.each<[string, string, () => unknown]>([
  ['outputSchema', 'Subject.run', () => bootMethod(loose.Tool({ outputSchema: Object }))],
  ['scope', 'Subject.run', () => bootMethod(loose.Tool({ scope: ['admin'] }))],
  ['output', 'Subject.run', () => bootMethod(loose.Prompt({ output: Object }))],
  ['mime', 'Subject.run', () => bootMethod(loose.Resource('a://b', { mime: 'text/plain' }))],
  ['ttl', 'Subject.run.cache', () => bootMethod(loose.Resource('a://b', { cache: { ttl: 5 } }))],
  ['side', 'Subject.run', () => bootMethod(loose.OnRequest('ping', { side: 'client' }))],
  ['scope', 'Catalog.add(a)', () => addToCatalog({ kind: 'tool', name: 'a', handler() {}, scope: ['admin'] })],
  ['controllers', 'Subject', () => f.createServer(marked(loose.Module({ controllers: [] })))],
  ['transient', 'Subject', () => boot(marked(loose.Service({ transient: true })))],
  ['deps', 'App.providers[0]', () => boot({ provide: 'a', useFactory: () => 1, deps: [] })],
  ['oauth', 'options', () => loose.createServer(Empty, { oauth: {} })],
  ['audience', 'options.auth', () => loose.createServer(Empty, { auth: { verify() {}, audience: 'a' } })],
  ['by', 'options.rateLimit', () => loose.createServer(Empty, { rateLimit: { ...rate, by: () => '' } })],
  ['hostname', 'listen', () => loose.createServer(Empty).listen({ port: 0, hostname: 'localhost' })],
  ['rateLimit', 'options', () => loose.createAgent(Empty, { rateLimit: rate })],
  ['agents', 'options', () => loose.createConductor({ proxies: [], agents: [] })],
  ['permission', 'options', () => loose.connect('agent', { permission: 'allow' })],
  ['env', 'mount', () => loose.mount({ command: 'server', env: {} })],
  ['keyPrefix', 'redisBackend', () => redisBackend('redis://127.0.0.1', { keyPrefix: 'a' } as any)],
  ['overrides', 'options', () => createTestApp(Empty, { overrides: [] } as any)],
  ['permission', 'options', () => createTestChain(Empty, { permission: 'allow' } as any)],
])('the unknown option %s of %s is a boot error', async (name, where, work) => {
  const { problems } = await bootErrorOf(work);
  const message = expect.stringContaining(`has \`${name}\`, which would be ignored. Use only: `);
  expect(problems).toEqual([{ code: 'BAD_OPTION', where, message }]);
});

test.each([
  ['a name for a tool', () => bootMethod(loose.Tool('search'))],
  ['a name for a service', () => boot(marked(loose.Service('store')))],
  ['a bare port', () => loose.createServer(Empty).listen(3000)],
])('%s in place of the options is a boot error', async (_, work) => {
  expect((await bootErrorOf(work)).message).toContain('takes its options as an object');
});

test('an option that is undefined is as good as absent', async () => {
  const app = await createTestApp(Empty, { backend: undefined } as any);
  onTestFinished(() => app.close());
  expect(await app.request('server/discover', {})).toHaveProperty('capabilities');
});

test('a logger without all four methods is a boot error', () => {
  expect(() => createServer(desk().module, { logger: { info() {} } as any })).toThrow('options.logger');
});
