import { Catalog, type Context, defineModule, OnRequest, Service, SessionCatalog, Tool } from 'ferrule';
import { toolSearch } from 'ferrule/search';
import { describe, expect, test, vi } from 'vitest';
import { start, toolNames } from '../../support/apps.js';
import { bearer, MODERN } from '../../support/mcp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { officialClient } from '../../support/official-client.js';
import { serve } from '../../support/serve.js';
import { found, run, searched, toolsOf } from './helpers.js';

@Service()
class NoWipe {
  canActivate = (ctx: Context) => ctx.item?.name !== 'wipe';
}

@Service()
class Throws {
  canActivate(): boolean {
    throw new Error('The directory is down');
  }
}

@Service()
class DropsWipe {
  @OnRequest('tools/list')
  async list(_params: any, _ctx: Context, next: any) {
    const page = await next();
    return { ...page, tools: page.tools.filter(({ name }: any) => name !== 'wipe') };
  }
}

const disableWipe = { provide: 'off', inject: [Catalog, 'tools'], useFactory: (c: Catalog) => c.disable('wipe') };

const WAYS: Record<string, { tool?: object; module?: () => object; options?: object }> = {
  'its own guard': { tool: { guards: [NoWipe] } },
  'a guard that throws': { tool: { guards: [Throws] } },
  'a guard on the root': { module: () => ({ guards: [NoWipe] }) },
  '`tools.except`': { options: { tools: { except: ['wi*'] } } },
  '`tools.only`': { options: { tools: { only: ['scan', '*_tool*'] } } },
  'Catalog.disable': { module: () => ({ providers: [disableWipe] }) },
  'a list handler of the root': { module: () => ({ providers: [DropsWipe] }) },
  'a list handler imported before': { module: () => ({ imports: [moduleOf([DropsWipe]), toolSearch()] }) },
  'a list handler imported after': { module: () => ({ imports: [toolSearch(), moduleOf([DropsWipe])] }) },
  'a visibility without the model': { tool: { meta: { ui: { visibility: ['app'] } } } },
};

describe.each([MODERN, '2025-11-25'])('in %s', (protocolVersion) => {
  test.each(Object.keys(WAYS))('a tool hidden by %s is neither found nor run', async (way) => {
    const { tool, module, options } = WAYS[way];
    const handler = vi.fn();
    const tools = toolsOf({ scan: 'Scan the disk', wipe: { description: 'Wipe the disk', handler, ...tool } });
    const more: any = module?.() ?? {};
    const root = { imports: [toolSearch()], ...more, providers: [tools, ...(more.providers ?? [])] };
    const app = await start(defineModule(root), { protocolVersion, limits: { pageSize: 1 }, ...options });

    expect(await found(app, 'disk')).toEqual(['scan']);
    expect(await found(app, 'wipe')).toEqual([]);
    expect(await run(app, 'scan')).toBe('ran scan');
    expect(await run(app, 'wipe')).toBe((await run(app, 'nope')).replace('nope', 'wipe'));
    expect(handler).not.toHaveBeenCalled();
  });
});

test('a pinned tool that a guard hides is not listed', async () => {
  const app = await start(searched([toolsOf({ wipe: { guards: [NoWipe] } })], { pinned: ['wipe'] }));
  expect(await toolNames(app)).toEqual(['search_tools', 'call_tool']);
});

test('a tool that was found before is not found once a guard hides it', async () => {
  let isOpen = true;
  @Service()
  class WhileOpen {
    canActivate = () => isOpen;
  }
  const app = await start(searched([toolsOf({ wipe: { description: 'apple', guards: [WhileOpen] }, eat: 'apple' })]));
  expect(await found(app, 'apple')).toContain('wipe');
  isOpen = false;
  expect([await found(app, 'apple'), await found(app, 'wipe')]).toEqual([['eat'], []]);
});

test('tools that are hidden from everyone do not change the order of the others', async () => {
  @Service()
  class Never {
    canActivate = () => false;
  }
  const shown = { a1: 'apple', b1: 'pear' };
  const hidden = Object.fromEntries([1, 2, 3].map((n) => [`h${n}`, { description: 'apple', guards: [Never] }]));
  expect(await found(await start(searched([toolsOf({ ...shown, ...hidden })])), 'apple pear')).toEqual(['a1', 'b1']);
  const open = toolsOf({ ...shown, h1: 'apple' });
  expect(await found(await start(searched([open])), 'apple pear')).toEqual(['b1', 'a1', 'h1']);
});

const auth = {
  resource: 'https://mcp.example/mcp',
  issuer: 'https://issuer.example',
  verify: (subject: string) => ({ subject, scopes: [] }),
};

test('callers who search at the same time each find their own', async () => {
  @Service()
  class Owner {
    canActivate = async (ctx: Context) => ctx.item?.name === `${ctx.auth?.subject}_diary`;
  }
  const tools = toolsOf({ ann_diary: { guards: [Owner] }, bob_diary: { guards: [Owner] } });
  const { call } = await serve(moduleOf(searched([tools])), { auth });
  const callers = ['ann', 'bob', 'bob', 'ann', 'eve', 'ann'];
  const replies = await Promise.all(callers.map((who) => call('search_tools', { query: 'diary' }, bearer(who))));
  expect(replies.map(({ result }) => result.structuredContent.tools.map(({ name }: any) => name))).toEqual(
    callers.map((who) => (who === 'eve' ? [] : [`${who}_diary`])),
  );
});

test('a missing scope asks the client to step up, as in a direct call', async () => {
  const handler = vi.fn();
  const { call } = await serve(moduleOf(searched([toolsOf({ wipe: { scopes: ['admin'], handler } })])), { auth });
  const { status, headers } = await call('call_tool', { name: 'wipe' }, bearer('ann'));
  expect(status).toBe(403);
  expect(headers.get('www-authenticate')).toContain('scope="admin"');
  expect(handler).not.toHaveBeenCalled();
});

test("one session's tools are not found in another", async () => {
  @Service({ scope: 'session' })
  class Scripts {
    constructor(private readonly catalog: SessionCatalog) {}

    @Tool()
    load() {
      this.catalog.add({ kind: 'tool', name: 'deploy', handler: () => 'deployed' });
    }
  }
  const { url } = await serve(moduleOf(searched([Scripts])));
  const connect = async () => {
    const client = await officialClient(url, '2025-11-25');
    return { callTool: (name: string, args: any) => client.callTool({ name, arguments: args }) };
  };
  const [mine, other] = [await connect(), await connect()];
  await mine.callTool('call_tool', { name: 'load' });
  expect([await found(mine, 'deploy'), await found(other, 'deploy')]).toEqual([['deploy'], []]);
  expect(await run(mine, 'deploy')).toBe('deployed');
  expect(await run(other, 'deploy')).toMatch(/has no tool "deploy"/);
});

test('a caller who may not search gets the ordinary list', async () => {
  const options = { tools: { except: ['search_tools', 'call_tool'] } };
  const tools = toolsOf({ scan: 'Scan', wipe: { guards: [NoWipe] } });
  expect(await toolNames(await start(searched([tools]), options))).toEqual(['scan']);
});
