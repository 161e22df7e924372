import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/server';
import { IsInt } from 'class-validator';
import { Catalog, type Context, createServer, defineModule, mount, Service, Tool } from 'ferrule';
import { toolSearch } from 'ferrule/search';
import { createTestChain } from 'ferrule/testing';
import { describe, expect, test } from 'vitest';
import { listen, start, toolNames } from '../../support/apps.js';
import { bootErrorOf } from '../../support/boot.js';
import { closing } from '../../support/clean-up.js';
import { MODERN } from '../../support/mcp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { officialClient } from '../../support/official-client.js';
import { startWatched } from '../../support/warnings.js';
import { found, run, searched, toolsOf } from './helpers.js';

class Count {
  @IsInt() n!: number;
}

@Service()
class Sums {
  @Tool({ description: 'Double a number', output: Count, annotations: { readOnlyHint: true } })
  double({ n }: Count) {
    return { n: n * 2 };
  }

  @Tool({ description: 'Count up to a number', output: [Count] })
  upTo({ n }: Count) {
    return Array.from({ length: n }, (_, index) => ({ n: index + 1 }));
  }

  @Tool({ description: 'Forget a number' })
  async forget({ n }: Count, ctx: Context) {
    await ctx.progress(1, 2);
    return (await ctx.confirm(`Forget ${n}?`)) ? 'Forgotten' : 'Kept';
  }

  @Tool({ description: 'Ask and wait', questions: 'wait' })
  async patient({ n }: Count, ctx: Context) {
    return `${await ctx.confirm(`Keep ${n}?`)}`;
  }
}

describe.each([MODERN, '2025-11-25', '2024-11-05'])('in %s', (protocolVersion) => {
  test('the list has the two tools and the pinned ones, whatever page those are on', async () => {
    const app = await start(searched([Sums], { pinned: ['forget'] }), { protocolVersion, limits: { pageSize: 2 } });
    const { tools, nextCursor } = await app.request('tools/list', {});
    expect(tools.map(({ name }) => name).sort()).toEqual(['call_tool', 'forget', 'search_tools']);
    expect(nextCursor).toBeUndefined();
  });

  test('a search gives the definition that the list would', async () => {
    const [listed] = await (await start([Sums], { protocolVersion })).listTools();
    const app = await start(searched([Sums]), { protocolVersion });
    const { content } = await app.callTool('search_tools', { query: 'doubling' });
    expect(JSON.parse((content[0] as any).text)).toEqual({ tools: [listed] });
  });

  test.each(['double', 'upTo'])('call_tool gives what a direct call of %s does', async (name) => {
    const app = await start(searched([Sums]), { protocolVersion });
    for (const args of [{ n: 2 }, { n: '2' }, { n: 'two' }])
      expect(await app.callTool('call_tool', { name, arguments: args })).toEqual(await app.callTool(name, args));
  });
});

describe.each([MODERN, '2025-11-25'])('in %s', (protocolVersion) => {
  test('questions and progress pass through call_tool', async () => {
    const app = await start(searched([Sums]), { protocolVersion, confirm: true });
    expect(await run(app, 'forget', { n: 3 })).toBe('Forgotten');
    expect(await run(app, 'patient', { n: 4 })).toBe('true');
    expect(app.questions).toMatchObject([{ message: 'Forget 3?' }, { message: 'Keep 4?' }]);
    expect(app.notifications).toContainEqual(expect.objectContaining({ method: 'notifications/progress' }));
  });

  test('cancelling call_tool stops the tool', async () => {
    const controller = new AbortController();
    let stopped: Promise<unknown> | undefined;
    const handler = (_: unknown, ctx: Context) => {
      stopped = once(ctx.signal, 'abort');
      controller.abort();
      return stopped;
    };
    const app = await start(searched([toolsOf({ slow: { handler } })]), { protocolVersion });
    await expect(app.callTool('call_tool', { name: 'slow' }, { signal: controller.signal })).rejects.toThrow();
    expect(await stopped).toHaveLength(1);
  });

  test("the official client finds and runs a mounted server's tool", async () => {
    const server = () => {
      const upstream = new McpServer({ name: 'billing', version: '1.0.0' });
      upstream.registerTool('invoice', { description: 'Bill a customer' }, () => ({
        content: [{ type: 'text', text: 'Billed' }],
      }));
      return upstream;
    };
    const { url } = await listen({ imports: [toolSearch(), mount({ server, prefix: 'pay_' })] });
    const client = await officialClient(url, protocolVersion);
    const app = { callTool: (name: string, args: any) => client.callTool({ name, arguments: args }) };
    expect((await client.listTools()).tools).toMatchObject([
      { name: 'search_tools', annotations: { readOnlyHint: true } },
      { name: 'call_tool', annotations: { readOnlyHint: false } },
    ]);
    expect(await found(app, 'billing')).toEqual(['pay_invoice']);
    expect(await run(app, 'pay_invoice')).toBe('Billed');
  });
});

test('an agent searches through the bridge', async () => {
  const chain = await closing(
    createTestChain(moduleOf(searched([Sums])), {
      async agent(turn) {
        const [name] = await found(turn, turn.text);
        await turn.say(await run(turn, name, { n: 4 }));
      },
    }),
  );
  expect((await chain.prompt('double this')).text).toBe('{"n":8}');
});

test('arguments are taken as JSON text or null, and refused where they would be lost', async () => {
  const app = await start(searched([Sums, toolsOf({ ping: 'Ping' })]));
  expect(await run(app, 'double', '{"n":2}')).toBe('{"n":4}');
  expect(await run(app, 'ping', null)).toBe('ran ping');
  for (const stray of ['args', 'dryRun'])
    expect(await app.callTool('call_tool', { name: 'ping', [stray]: { n: 1 } })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining(stray) }],
    });
});

test.each([
  [{ _asJson: '{"a":1}' }, '{"a":1}'],
  [{ _asJson: '{"a":1}', b: 2 }, '{"a":1,"b":2}'],
  [{ _asJson: '', b: 2 }, '{"b":2}'],
  [{ _asJson: null, b: 2 }, '{"b":2}'],
  [{ asJson: true, as_json: 1, none: null }, '{"asJson":true,"as_json":1,"none":null}'],
  [{ _asJson: '{"a":1}', a: 2 }, expect.stringMatching(/has a both as a field and/)],
  [{ _asJson: '{a' }, expect.stringMatching(/is not JSON/)],
  [{ _asJson: '[1]' }, expect.stringMatching(/must hold a JSON object/)],
])('the arguments %j give %s', async (args, text) => {
  const echo = { input: { type: 'object', additionalProperties: true }, handler: (input: object) => input };
  expect(await run(await start(searched([toolsOf({ echo })])), 'echo', args)).toEqual(text);
});

test('call_tool runs neither itself nor the search', async () => {
  const app = await start(searched([Sums]));
  expect(await run(app, 'call_tool', { name: 'double', arguments: { n: 1 } })).toMatch(/has no tool "call_tool"/);
  expect(await run(app, 'search_tools', { query: 'double' })).toMatch(/has no tool "search_tools"/);
});

test('tools with a view or a mirrored header stay listed, and out of call_tool', async () => {
  const region = { type: 'string', 'x-mcp-header': 'Region' };
  const tools = toolsOf({
    board: { meta: { ui: { resourceUri: 'ui://board' } } },
    route: { input: { type: 'object', properties: { to: { type: 'object', properties: { region } } } } },
    plain: 'Plain',
  });
  const app = await start(searched([tools]));
  expect(await toolNames(app)).toEqual(['search_tools', 'call_tool', 'board', 'route']);
  for (const name of ['board', 'route']) expect(await run(app, name)).toMatch(/Call it directly/);
});

test('the search follows each change to the catalog', async () => {
  const app = await start(searched([toolsOf({ bake: 'Bake bread' })]));
  const catalog = app.get(Catalog);
  const add = (name: string, description: string) => catalog.add({ kind: 'tool', name, description, handler: () => 1 });
  expect(await found(app, 'bread')).toEqual(['bake']);
  add('slice', 'Slice bread');
  expect(await found(app, 'bread')).toEqual(['bake', 'slice']);
  catalog.disable('bake');
  expect(await found(app, 'bread')).toEqual(['slice']);
  catalog.enable('bake');
  catalog.remove('slice');
  expect(await found(app, 'bread')).toEqual(['bake']);
  add('slice', 'Slice cheese');
  expect([await found(app, 'bread'), await found(app, 'cheese')]).toEqual([['bake'], ['slice']]);
});

test('an interceptor that edits what was found does not edit the catalog', async () => {
  @Service()
  class Shouts {
    async intercept(_input: unknown, _ctx: Context, next: any) {
      const result = await next();
      result.tools[0].description += '!';
      return result;
    }
  }
  const app = await start(defineModule({ ...searched([Sums]), interceptors: [Shouts] }));
  await found(app, 'double');
  const { structuredContent } = await app.callTool('search_tools', { query: 'double' });
  expect(structuredContent).toMatchObject({ tools: [{ description: 'Double a number!' }] });
});

test('a pin that fits no tool is a warning, and one whose tool is only hidden is none', async () => {
  const module = searched([Sums], { pinned: ['duoble', 'forget'] });
  const { app, lines } = await startWatched(module, { tools: { except: ['forget'] } });
  await app.listTools();
  await app.listTools();
  expect(lines()).toEqual([expect.stringMatching(/pins "duoble".*\[UNMATCHED_PIN\]/)]);
});

test.each([{ limit: 0 }, { limit: 1.5 }, { pinned: 'board' }, { pinned: ['crm_*'] }, { pin: [] }])(
  'the options %j are a boot error',
  async (options: any) => {
    const { problems } = await bootErrorOf(() => toolSearch(options));
    expect(problems).toMatchObject([{ code: 'BAD_OPTION', message: expect.stringContaining(Object.keys(options)[0]) }]);
  },
);

test('a second toolSearch is a boot error', async () => {
  const { problems } = await bootErrorOf(() => createServer(moduleOf({ imports: [toolSearch(), toolSearch()] })));
  expect(problems).toMatchObject([{ code: 'DUPLICATE_NAME' }, { code: 'DUPLICATE_NAME' }]);
});
