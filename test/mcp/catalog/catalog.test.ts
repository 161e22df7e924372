import { Catalog, createServer, Notifier, OnStart, Service, Tool } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { start, toolNames } from '../../support/apps.js';
import { ERAS, LEGACY, textOf } from '../../support/mcp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { hearing, Id, Things } from '../things.js';

const methods = (app: any) => app.notifications.map(({ method }: any) => method.replace('notifications/', ''));

describe.each(ERAS)('in %s', (protocolVersion) => {
  test('changes that are made together are announced once, and no change is not', async () => {
    const app = await hearing(protocolVersion);
    const catalog = app.get(Catalog);
    expect(await toolNames(app)).toEqual(['read', 'write', 'erase']);
    catalog.disable('write');
    catalog.remove('erase');
    catalog.add({ kind: 'tool', name: 'echo', input: Id, handler: ({ id }) => id });
    expect(await toolNames(app)).toEqual(['read', 'echo']);
    expect(textOf(await app.callTool('echo', { id: 'x' }))).toBe('x');
    expect(await app.callTool('echo')).toMatchObject({ isError: true });
    await expect(app.callTool('write')).rejects.toThrow('Tool not found: write');
    catalog.enable('read');
    await toolNames(app);
    expect(methods(app)).toEqual(['tools/list_changed']);
    catalog.enable('write');
    catalog.enable('write');
    expect(await toolNames(app)).toEqual(['read', 'write', 'echo']);
    expect(methods(app)).toHaveLength(2);
  });

  test('resources and prompts come and go too', async () => {
    const app = await start([Things], { protocolVersion });
    const catalog = app.get(Catalog);
    catalog.add({ kind: 'resource', name: 'any', uri: 'fixed://{id}', input: Id, handler: ({ id }) => id });
    catalog.add({ kind: 'prompt', name: 'hello', handler: () => 'Hello' });
    catalog.disable('fixed://1', 'resource');
    catalog.disable('trip', 'prompt');
    expect((await app.readResource('fixed://9')).contents).toMatchObject([{ text: '9' }]);
    await expect(app.readResource('fixed://1')).rejects.toThrow('not found');
    expect((await app.request('prompts/list')).prompts).toMatchObject([{ name: 'hello' }]);
    await expect(app.getPrompt('trip')).rejects.toThrow('Prompt not found');
  });

  test('Notifier reaches a client with what it asked for', async () => {
    const app = await hearing(protocolVersion);
    const notifier = app.get(Notifier);
    notifier.resourceUpdated('row://2');
    notifier.resourceUpdated('row://1');
    notifier.promptsChanged();
    notifier.resourcesChanged();
    notifier.notify('notifications/custom', { n: 1n });
    await toolNames(app);
    const inSession = ['prompts/list_changed', 'resources/list_changed', 'custom'];
    expect(methods(app)).toEqual(['resources/updated', ...(protocolVersion === LEGACY ? inSession : [])]);
    expect(app.notifications[0].params).toMatchObject({ uri: 'row://1' });
  });

  test('lists come in pages, and then each template gives its own', async () => {
    const app = await start([Things], { protocolVersion, limits: { pageSize: 2 } });
    const pages = async (method: string, field: string) => {
      const all: string[][] = [];
      let cursor;
      do {
        const page: any = await app.request(method, { cursor });
        all.push(page[field].map(({ uri, name }: any) => uri ?? name));
        cursor = page.nextCursor;
      } while (cursor);
      return all;
    };
    expect(await pages('tools/list', 'tools')).toEqual([['read', 'write'], ['erase']]);
    expect(await pages('resources/list', 'resources')).toEqual([
      ['fixed://1', 'fixed://2'],
      ['fixed://3', 'row://0'],
      ['row://1'],
    ]);
    for (const cursor of ['nonsense', 7, Buffer.from('-1').toString('base64url')])
      await expect(app.request('tools/list', { cursor })).rejects.toMatchObject({ code: -32602 });
  });

  test('completion uses the method, or else the values of the field', async () => {
    const app = await start([Things], { protocolVersion });
    const complete = async (name: string, value: string, ref: object = { type: 'ref/prompt', name: 'trip' }) => {
      const params = { ref, argument: { name, value }, context: { arguments: { country: 'Peru' } } };
      return (await app.request('completion/complete', params)).completion as any;
    };
    expect(await complete('city', 'Li')).toEqual({ values: ['Li in Peru'], total: 1, hasMore: false });
    expect((await complete('by', 'tr')).values).toEqual(['Train', 'tram']);
    expect((await complete('back', '')).values).toEqual(['true', 'false']);
    expect((await complete('country', '')).values).toEqual([]);
    const many = await complete('id', '', { type: 'ref/resource', uri: 'row://{id}' });
    expect([many.values.length, many.total, many.hasMore]).toEqual([100, 150, true]);
    await expect(complete('x', '', { type: 'ref/prompt', name: 'absent' })).rejects.toMatchObject({ code: -32602 });
  });
});

test('Catalog refuses an unknown name and a taken one', async () => {
  const catalog = (await start([Things])).get(Catalog);
  expect(() => catalog.disable('wirte')).toThrow('Use one of: read, write, erase');
  expect(() => catalog.remove('trip')).toThrow('no such tool');
  expect(() => catalog.add({ kind: 'tool', name: 'read', handler() {} })).toThrow('DUPLICATE_NAME');
});

describe('the tools filter', () => {
  test.each([
    [{ only: ['read', 'write'] }, ['read', 'write']],
    [{ except: ['erase'] }, ['read', 'write']],
    [{ only: ['read', 'erase'], except: ['erase'] }, ['read']],
    [{ only: [] }, []],
  ])('%j offers %j, and enabling does not undo it', async (tools, offered) => {
    const app = await start([Things], { tools });
    app.get(Catalog).enable('erase');
    expect(await toolNames(app)).toEqual(offered);
    const [hidden, unknown] = await Promise.all(
      ['erase', 'other'].map((name) => app.callTool(name).catch(JSON.stringify)),
    );
    expect(hidden).toBe(String(unknown).replace('other', 'erase'));
  });

  test('a misspelt name is an error, and one that is added at the start is not', async () => {
    expect(() => createServer(moduleOf([Things]), { tools: { except: ['erace'] } })).toThrow('names "erace"');
    @Service()
    class Plugins {
      constructor(private readonly catalog: Catalog) {}

      @OnStart()
      load() {
        this.catalog.add({ kind: 'tool', name: 'late', handler() {} });
      }
    }
    expect(await toolNames(await start([Things, Plugins], { tools: { only: ['late'] } }))).toEqual(['late']);
    await expect(start([Plugins], { tools: { only: ['lat'] } })).rejects.toThrow('names "lat"');
  });
});

test('capabilities follow from what the module has', async () => {
  @Service()
  class OneTool {
    @Tool() only() {}
  }
  const of = async (providers: any[]) =>
    Object.keys((await (await start(providers)).request('server/discover')).capabilities as object).sort();
  expect(await of([])).toEqual(['logging']);
  expect(await of([OneTool])).toEqual(['logging', 'tools']);
  expect(await of([Things])).toEqual(['completions', 'logging', 'prompts', 'resources', 'tools']);
});
