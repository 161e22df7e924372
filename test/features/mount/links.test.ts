import { createRequire } from 'node:module';
import { join } from 'node:path';
import { type Context, defineModule, mount, Resource, Service } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { listen, start, toolNames } from '../../support/apps.js';
import { folderWith } from '../../support/folders.js';
import { memoryLogger } from '../../support/logger.js';
import { bearer, ERAS, LEGACY, MODERN, rpc, textOf } from '../../support/mcp-messages.js';
import { modern, openSession } from '../../support/raw-http.js';
import { until } from '../../support/waiting.js';
import { policy } from './policy.js';
import { type Script, scriptedServer, tool } from './scripted-server.js';

const MEMORY = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-memory/dist/index.js');
const verify = (subject: string) => ({ subject, issuer: 'test', scopes: [], claims: {} });
const link = (uri: string) => ({ type: 'resource_link', uri, name: 'A link' });
const listing = (...uris: string[]): Script => ({
  'resources/list': () => ({ resources: uris.map((uri) => ({ uri, name: uri })) }),
});

/** A server that links to any URI that it is asked for, and reads any as its own name. */
const linker = (name: string, script: Script = {}) =>
  scriptedServer(MODERN, {
    'tools/call': ({ arguments: { uri } }) => ({ content: [link(uri)] }),
    'prompts/list': () => ({ prompts: [{ name: 'ask' }] }),
    'prompts/get': () => ({ messages: [{ role: 'user', content: link('made://by-prompt') }] }),
    'resources/read': ({ uri }) => ({ contents: [{ uri, text: `${name} ${uri}` }] }),
    ...script,
  });

const read = (app: any, uri: string) =>
  app.readResource(uri).then(
    ({ contents }: any) => contents[0].text,
    ({ message }: Error) => message,
  );

describe('a link to a resource that is not listed', () => {
  test.each(ERAS)('can be read by a %s client once a tool or a prompt has given it', async (protocolVersion) => {
    const remote = await linker('a');
    const app = await start({ imports: [mount({ url: remote.url })] }, { protocolVersion });
    expect(await read(app, 'made://1')).toBe('Resource not found: made://1');
    await app.callTool('work', { uri: 'made://1' });
    await app.request('prompts/get', { name: 'ask' });
    expect([await read(app, 'made://1'), await read(app, 'made://by-prompt')]).toEqual([
      'a made://1',
      'a made://by-prompt',
    ]);
    expect(await read(app, 'made://2')).toBe('Resource not found: made://2');
    expect(remote.got('resources/read')).toHaveLength(2);
    expect((await app.request('resources/list')).resources).toEqual([]);
  });

  test('is read as the server wrote it, though the client has encoded it', async () => {
    const app = await start({ imports: [mount({ url: (await linker('a')).url })] });
    await app.callTool('work', { uri: 'file:///my report.txt' });
    expect(await read(app, 'file:///my%20report.txt')).toBe('a file:///my report.txt');
  });

  test('serves no other caller', async () => {
    const { url } = await listen({ imports: [mount({ url: (await linker('a')).url })] }, { auth: { verify } });
    await modern(url, 'tools/call', { name: 'work', arguments: { uri: 'made://1' } }, bearer('ada'));
    const readBy = async (who: string) => (await modern(url, 'resources/read', { uri: 'made://1' }, bearer(who))).reply;
    expect((await readBy('bob')).error.message).toContain('Resource not found');
    expect((await readBy('ada')).result.contents[0].text).toBe('a made://1');
  });

  test('serves no other session, where nobody signs in', async () => {
    const { url } = await listen({ imports: [mount({ url: (await linker('a')).url })] });
    const [given, other] = [await openSession(url), await openSession(url)];
    await given.post(rpc('tools/call', { name: 'work', arguments: { uri: 'made://1' } }));
    const reading = rpc('resources/read', { uri: 'made://1' });
    expect((await other.post(reading)).reply.error.message).toContain('Resource not found');
    expect((await modern(url, 'resources/read', { uri: 'made://1' })).reply).toHaveProperty('error');
    expect((await given.post(reading)).reply.result.contents[0].text).toBe('a made://1');
  });

  test('is read at the mount that gave it, though the template of another fits', async () => {
    const templates = () => ({ resourceTemplates: [{ name: 'any', uriTemplate: 'made://{id}' }] });
    const [a, b] = [await linker('a', { 'resources/templates/list': templates }), await linker('b')];
    const app = await start({ imports: [mount({ url: a.url, prefix: 'a_' }), mount({ url: b.url, prefix: 'b_' })] });
    await app.callTool('b_work', { uri: 'made://1' });
    expect([await read(app, 'made://1'), await read(app, 'made://2')]).toEqual(['b made://1', 'a made://2']);
  });

  test("is under its mount's guards and interceptors", async () => {
    const seen: unknown[] = [];
    let allows = true;
    @Service()
    class Rules {
      canActivate(ctx: Context) {
        return allows || ctx.item?.kind !== 'resource';
      }

      intercept(_input: unknown, ctx: Context, next: () => unknown) {
        seen.push(ctx.item?.kind);
        return next();
      }
    }
    const remote = await linker('a');
    const guarded = defineModule({ imports: [mount({ url: remote.url })], guards: [Rules], interceptors: [Rules] });
    const app = await start({ imports: [guarded] });
    await app.callTool('work', { uri: 'made://1' });
    expect([await read(app, 'made://1'), seen]).toEqual(['a made://1', ['tool', 'resource']]);
    allows = false;
    expect(await read(app, 'made://1')).toContain('Resource not found');
    expect(remote.got('resources/read')).toHaveLength(1);
  });

  test.each([
    ['disable', 'made://secret', 'made://secret'],
    ['remove', 'made://secret', 'made://secret'],
    ['remove', 'made://secret', 'MADE://secret'],
    ['disable', 'rows://{id}', 'rows://1'],
    ['remove', 'rows://{id}', 'rows://1'],
  ] as const)('is not read after %s(%s), as %s, from any mount', async (change, key, uri) => {
    const templates = () => ({ resourceTemplates: [{ name: 'row', uriTemplate: 'rows://{id}' }] });
    const [a, b] = [
      await linker('a', { ...listing('made://secret'), 'resources/templates/list': templates }),
      await linker('b'),
    ];
    const app = await start({
      imports: [mount({ url: a.url, prefix: 'a_' }), mount({ url: b.url, prefix: 'b_' })],
      providers: [policy((catalog) => catalog[change](key, 'resource'))],
    });
    for (const name of ['a_work', 'b_work']) {
      await app.callTool(name, { uri });
      expect(await read(app, uri)).toContain('Resource not found');
    }
  });

  test("does not displace one of the app's own resources", async () => {
    @Service()
    class Own {
      @Resource('own://{id}')
      own() {
        return 'Ours.';
      }
    }
    const app = await start({ imports: [mount({ url: (await linker('a')).url })], providers: [Own] });
    await app.callTool('work', { uri: 'own://1' });
    expect(await read(app, 'own://1')).toBe('Ours.');
  });

  test('is forgotten, oldest first, past limits.sessionBytes', async () => {
    const app = await start({ imports: [mount({ url: (await linker('a')).url })] }, { limits: { sessionBytes: 1000 } });
    for (let id = 0; id < 12; id++) await app.callTool('work', { uri: `made://${id}` });
    expect([await read(app, 'made://0'), await read(app, 'made://11')]).toEqual([
      'Resource not found: made://0',
      'a made://11',
    ]);
  });
});

describe('two mounts that list one URI', () => {
  test('serve both sets of tools, as server-memory does under two prefixes', async () => {
    const [folder, logger] = [folderWith(), memoryLogger()];
    const memory = (prefix: string) =>
      mount({
        prefix,
        command: { command: process.execPath, args: [MEMORY], env: { MEMORY_FILE_PATH: join(folder, prefix) } },
      });
    const app = await start({ imports: [memory('work_'), memory('home_')] }, { logger });
    await app.callTool('home_create_entities', { entities: [{ name: 'Ada', entityType: 'person', observations: [] }] });
    expect(textOf(await app.callTool('home_read_graph'))).toContain('Ada');
    expect(JSON.parse(textOf(await app.callTool('work_read_graph'))).entities).toEqual([]);
    expect(JSON.parse(await read(app, 'memory://knowledge-graph')).entities).toEqual([]);
    expect(logger.lines).toEqual([expect.stringContaining('"memory://knowledge-graph" is left out')]);
  });

  test('each read the link that they give', async () => {
    const [a, b] = [await linker('a', listing('same://1')), await linker('b', listing('same://1'))];
    const app = await start({ imports: [mount({ url: a.url, prefix: 'a_' }), mount({ url: b.url, prefix: 'b_' })] });
    expect(await read(app, 'same://1')).toBe('a same://1');
    for (const name of ['b', 'a']) {
      await app.callTool(`${name}_work`, { uri: 'same://1' });
      expect(await read(app, 'same://1')).toBe(`${name} same://1`);
    }
  });

  test('do not bring it back once the app has removed it', async () => {
    const a = await linker('a', listing('same://1'));
    const failing = () => Promise.reject(new Error('Not yet'));
    // A list that fails makes the mount read them all again.
    const b = await linker('b', { ...listing('same://1'), 'prompts/list': failing });
    const imports = [mount({ url: a.url, prefix: 'a_' }), mount({ url: b.url, prefix: 'b_' })];
    const providers = [policy((catalog) => catalog.remove('same://1', 'resource'))];
    const app = await start({ imports, providers }, { protocolVersion: LEGACY });
    b.script['tools/list'] = () => ({ tools: [tool('fresh')] });
    await until(async () => (await toolNames(app)).includes('b_fresh'));
    expect(await read(app, 'same://1')).toContain('Resource not found');
  });

  test("still may not take a URI of the app's own", async () => {
    @Service()
    class Own {
      @Resource('same://1')
      own() {
        return 'Ours.';
      }
    }
    const { url } = await linker('a', listing('same://1'));
    await expect(start({ imports: [mount({ url })], providers: [Own] })).rejects.toThrow('"same://1", which is taken');
  });
});
