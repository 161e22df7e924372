import { type Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import {
  Catalog,
  connect,
  type Context,
  createAgent,
  createConductor,
  createServer,
  defineModule,
  OnRequest,
  OnStart,
  Service,
  Session,
  SessionCatalog,
  Tool,
} from 'ferrule';
import { describe, expect, test, vi } from 'vitest';
import { V1 } from '../../support/acp-messages.js';
import { listen, start, toolNames } from '../../support/apps.js';
import { bootErrorOf } from '../../support/boot.js';
import { closing } from '../../support/clean-up.js';
import { ERAS, LEGACY, textOf } from '../../support/mcp-messages.js';
import { classWith, moduleOf } from '../../support/modules.js';
import { officialClient } from '../../support/official-client.js';
import { withRawAgent } from '../../support/raw-acp.js';
import { until } from '../../support/waiting.js';

function adding(...items: object[]) {
  @Service()
  class Adder {
    constructor(readonly catalog: Catalog) {}
    @OnStart() add() {
      for (const item of items) this.catalog.add({ kind: 'tool', name: 'added', handler: () => 'ran', ...item });
    }
  }
  return Adder;
}

class Deny {
  canActivate = () => false;
}

describe('Catalog.add', () => {
  test('takes guards and interceptors', async () => {
    class Loud {
      intercept = async (_input: unknown, { item }: Context, next: any) => `${item!.name} ${await next()}!`;
    }
    const app = await start([adding({ interceptors: [Loud] }, { name: 'hidden', guards: [Deny] })]);
    expect([await toolNames(app), textOf(await app.callTool('added'))]).toEqual([['added'], 'added ran!']);
  });

  test("is seen by a spy on the test app's catalog", async () => {
    const Adder = adding();
    const app = await start([Adder]);
    const spy = vi.spyOn(app.get(Catalog), 'add');
    app.get(Adder).catalog.add({ kind: 'tool', name: 'late', handler() {} });
    expect([spy.mock.calls.length, await toolNames(app)]).toEqual([1, ['late']]);
  });

  test('refuses a guard that cannot be built, each time', async () => {
    @Service()
    class Broken {
      constructor(readonly missing: Deny) {}
      canActivate = () => true;
    }
    const catalog = (await start([adding()])).get(Catalog);
    const add = () => catalog.add({ kind: 'tool', name: 'x', handler() {}, guards: [Broken] });
    for (let time = 0; time < 2; time++)
      expect((await bootErrorOf(add)).problems).toMatchObject([{ code: 'MISSING_PROVIDER' }]);
  });

  test.each(ERAS)('with scopes is refused over HTTP without auth, and runs without a network, in %s', async (era) => {
    const providers = [adding({ scopes: ['admin'] }, { kind: 'resource', uri: 'note://a', scopes: ['admin'] })];
    const client = await officialClient((await listen(providers)).url, era);
    await expect(client.callTool({ name: 'added' })).rejects.toThrow('no token was checked');
    await expect(client.readResource({ uri: 'note://a' })).rejects.toThrow('no token was checked');
    expect(textOf(await (await start(providers, { protocolVersion: era })).callTool('added'))).toBe('ran');
  });

  test("may add again what an earlier run of the app added, but not this run's or a method's", async () => {
    @Service()
    class Echo {
      @OnRequest('session/prompt') prompt() {
        return { stopReason: 'end_turn' as const };
      }
    }
    const server = closing(createServer(moduleOf([adding({})])));
    for (let run = 0; run < 2; run++) {
      await using client = await connect(createConductor({ proxies: [server], agent: createAgent(moduleOf([Echo])) }));
      expect(client.protocolVersion).toBe(1);
    }
    for (const providers of [[adding({}, {})], [adding({}), classWith(Tool({ name: 'added' }))]])
      expect((await bootErrorOf(() => start(providers))).problems).toMatchObject([{ code: 'DUPLICATE_NAME' }]);
  });
});

describe('SessionCatalog', () => {
  @Service({ scope: 'session' })
  class PerSession {
    constructor(
      readonly catalog: SessionCatalog,
      readonly session: Session,
    ) {}

    @OnStart() offer() {
      this.catalog.add({ kind: 'tool', name: 'mine', handler: () => this.session.id ?? 'no session' });
      this.catalog.add({ kind: 'resource', name: 'page', uri: 'page://{n}', handler: ({ n }: any) => `page ${n}` });
    }
    @Tool() grow() {
      this.catalog.add({ kind: 'tool', name: 'grown', handler: () => 'grown' });
      this.catalog.remove('mine');
    }
    @Tool() shadow() {
      this.catalog.add({ kind: 'tool', name: 'grow', handler() {} });
    }
  }

  test('shows and tells of its items to that session alone', async () => {
    const { url } = await listen([PerSession]);
    const [one, other] = [await officialClient(url, LEGACY), await officialClient(url, LEGACY)];
    const names = async (client: Client) => (await client.listTools()).tools.map(({ name }) => name);
    expect(textOf(await one.callTool({ name: 'mine' }))).toBe(one.transport!.sessionId);
    expect((await other.readResource({ uri: 'page://7' })).contents).toMatchObject([{ text: 'page 7' }]);
    await names(other);
    await one.callTool({ name: 'grow' });
    expect([await names(one), await names(other)]).toEqual([
      ['grow', 'shadow', 'grown'],
      ['grow', 'shadow', 'mine'],
    ]);
    await expect(other.callTool({ name: 'grown' })).rejects.toThrow('Tool not found');
    expect(other.heard).toEqual([]);
  });

  test('announces a change, but not what a session starts with', async () => {
    const app = await start([PerSession], { protocolVersion: LEGACY });
    await app.listTools();
    expect(app.notifications).toEqual([]);
    await app.callTool('grow');
    await until(() => app.notifications.length > 0);
    expect(app.notifications).toEqual([{ method: 'notifications/tools/list_changed' }]);
  });

  test('without a session has its items in each request', async () => {
    const app = await start([PerSession]);
    await app.callTool('grow');
    expect([await toolNames(app), textOf(await app.callTool('mine'))]).toEqual([
      ['grow', 'shadow', 'mine'],
      'no session',
    ]);
  });

  test("is under its module's guards and the filter, and cannot take a name of the app's", async () => {
    expect(await toolNames(await start(defineModule({ guards: [Deny], providers: [PerSession] })))).toEqual([]);
    const app = await start([PerSession], { tools: { except: ['m*'] } });
    expect([await toolNames(app), textOf(await app.callTool('shadow'))]).toEqual([
      ['grow', 'shadow'],
      expect.stringContaining('DUPLICATE_NAME'),
    ]);
  });
});

test.each([
  [{ only: ['*_get'] }, ['a_get', 'b_get']],
  [{ only: ['a*'], except: ['*s*t'] }, ['a_get']],
  [{ except: ['a_get', 'a.*'] }, ['a_set', 'b_get']],
])('the filter %j leaves %j', async (tools, names) => {
  const providers = ['a_get', 'a_set', 'b_get', 'a.set'].map((name) => classWith(Tool({ name })));
  expect(await toolNames(await start(providers, { tools }))).toEqual(names);
});

test('a pattern that fits no tool is a boot error', async () => {
  const { problems } = await bootErrorOf(() => start([classWith(Tool())], { tools: { except: ['run*n'] } }));
  expect(problems).toMatchObject([{ code: 'UNKNOWN_NAME' }]);
});

describe("modules' extensions", () => {
  const inner = defineModule({ extensions: { 'test/ui': { types: ['a'], size: 1 }, 'test/other': {} } });
  const module = () =>
    moduleOf({
      imports: [inner],
      extensions: { 'test/ui': { types: ['b'] } },
      providers: [classWith(Tool({ task: 'optional' }))],
    });
  const merged = { 'test/ui': { types: ['b'], size: 1 }, 'test/other': {} };
  const expected = (era: string) => (era === LEGACY ? merged : { ...merged, 'io.modelcontextprotocol/tasks': {} });

  test.each(ERAS)('are merged over the imports, and declared in %s', async (era) => {
    const client = await officialClient((await listen(module())).url, era);
    expect(client.getServerCapabilities()!.extensions).toEqual(expected(era));
  });

  test.each(ERAS)('are declared through the bridge in %s', async (era) => {
    const overHttp = { ...V1, agentCapabilities: { mcpCapabilities: { http: true } } };
    const { newSession } = await withRawAgent(overHttp, { module: module() });
    const [{ url, headers }] = (await newSession()).servers;
    const transport = new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: { authorization: headers[0].value } },
    });
    expect((await officialClient(transport, era)).getServerCapabilities()!.extensions).toEqual(expected(era));
  });
});
