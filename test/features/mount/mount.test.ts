import { McpServer as McpServerV1 } from '@modelcontextprotocol/sdk/server/mcp.js';
import { acceptedContent, inputRequired, McpServer, ResourceTemplate } from '@modelcontextprotocol/server';
import { Catalog, type Context, defineModule, mount, OnRequest, OnStart, RpcError, Service } from 'ferrule';
import { createTestChain } from 'ferrule/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { listen, start, toolNames } from '../../support/apps.js';
import { Notes } from '../../support/fixtures/notes.js';
import { answering, ERAS, LEGACY, paramsOf, rpc, textOf } from '../../support/mcp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { http, modern, openSession } from '../../support/raw-http.js';
import { until } from '../../support/waiting.js';

const say = (text: unknown) => ({ content: [{ type: 'text' as const, text: String(text) }] });
const NO_FIELDS = { type: 'object' as const, properties: {} };

/** A factory of version 1 servers, and a record of what they do. */
function shop() {
  const seen = { servers: [] as McpServerV1[], closed: 0, charges: 0, aborts: 0 };
  const server = () => {
    const made = new McpServerV1({ name: 'shop', version: '1' }, { capabilities: { logging: {} } });
    let count = 0;
    made.registerTool('count', {}, () => say(++count));
    made.registerTool('meta', {}, ({ _meta }) => say(JSON.stringify(_meta)));
    made.registerTool('roots', {}, async () => say((await made.server.listRoots()).roots[0].uri));
    made.registerTool('log', {}, async () => {
      for (const level of ['debug', 'error'] as const) await made.sendLoggingMessage({ level, data: level });
      return say('Logged.');
    });
    made.registerTool('buy', {}, async ({ signal }) => {
      seen.charges++;
      signal.addEventListener('abort', () => seen.aborts++);
      const ask = (message: string) => made.server.elicitInput({ message, requestedSchema: NO_FIELDS });
      return say([(await ask('Wrap it?')).action, (await ask('Send it?')).action]);
    });
    made.server.onclose = () => seen.closed++;
    seen.servers.push(made);
    return made;
  };
  return { server, seen };
}

describe('a factory', () => {
  test('makes one instance for each session, or each request without one, and closes it after', async () => {
    const { server, seen } = shop();
    const { url, server: ours } = await listen({ imports: [mount({ server })] });
    const [first, second] = [await openSession(url), await openSession(url)];
    expect(seen.servers).toHaveLength(1);
    const count = rpc('tools/call', { name: 'count' });
    const replies = [await first.post(count), await first.post(count), await second.post(count)];
    for (let n = 0; n < 2; n++) replies.push(await modern(url, 'tools/call', { name: 'count' }));
    expect(replies.map(({ reply }) => textOf(reply.result))).toEqual(['1', '2', '1', '1', '1']);
    expect([seen.servers.length, seen.closed]).toEqual([5, 2]);
    await http(url, 'DELETE', first.inSession);
    expect(seen.closed).toBe(3);
    await ours.close();
    expect(seen.closed).toBe(5);
  });

  test('makes one instance for each ACP session', async () => {
    const chain = await createTestChain(moduleOf({ imports: [mount({ server: shop().server })] }), {
      agent: async (agent) => agent.say(textOf(await agent.callTool('count'))),
    });
    onTestFinished(() => chain.close());
    const texts = [(await chain.prompt('')).text, (await chain.prompt('')).text];
    await chain.newSession();
    expect([...texts, (await chain.prompt('')).text]).toEqual(['1', '2', '1']);
  });

  describe.each(ERAS)('for a %s client', (protocolVersion) => {
    test('asks in the middle of work that runs once', async () => {
      const { server, seen } = shop();
      const confirm = (message: string) => message === 'Wrap it?';
      const app = await start(
        { imports: [mount({ server })] },
        { protocolVersion, confirm, roots: [{ uri: 'file:///a' }] },
      );
      expect(textOf(await app.callTool('buy'))).toBe('accept,decline');
      expect([seen.charges, app.questions.length]).toEqual([1, 2]);
      expect(textOf(await app.callTool('roots'))).toBe('file:///a');
    });

    test('is told when the client cannot be asked', async () => {
      const app = await start({ imports: [mount({ server: shop().server })] }, { protocolVersion });
      expect(await app.callTool('buy')).toMatchObject({
        isError: true,
        content: [{ text: expect.stringContaining('elicitation') }],
      });
    });

    test('logs at the level of the caller, and gets its `_meta`', async () => {
      const app = await start({ imports: [mount({ server: shop().server })] }, { protocolVersion });
      if (protocolVersion === LEGACY) await app.request('logging/setLevel', { level: 'error' });
      await app.request('tools/call', { name: 'log', _meta: { 'io.modelcontextprotocol/logLevel': 'error' } });
      expect(paramsOf(app.notifications, 'message')).toEqual([{ level: 'error', logger: 'shop', data: 'error' }]);
      const meta = JSON.parse(textOf(await app.request('tools/call', { name: 'meta', _meta: { tenant: 'a' } })));
      expect(meta).toEqual({ tenant: 'a', progressToken: expect.any(String) });
    });

    test('of version 2 is served, with its rounds and templates', async () => {
      const server = () => {
        const made = new McpServer({ name: 'v2', version: '1' });
        made.registerTool('greet', { inputSchema: z.object({ word: z.string() }) }, ({ word }, { mcpReq }) => {
          const name = acceptedContent(mcpReq.inputResponses, 'who')?.name;
          const who = inputRequired.elicit({ message: 'Who?', requestedSchema: z.object({ name: z.string() }) });
          return name ? say(`${word} ${name}`) : inputRequired({ inputRequests: { who } });
        });
        const template = new ResourceTemplate('v2://{id}', {
          list: undefined,
          complete: { id: (typed) => [`${typed}1`] },
        });
        made.registerResource('item', template, {}, (uri, { id }) => ({
          contents: [{ uri: uri.href, text: `${id}` }],
        }));
        return made;
      };
      const app = await start({ imports: [mount({ server })] }, { protocolVersion, elicit: { name: 'Ada' } });
      expect(textOf(await app.callTool('greet', { word: 'Hi' }))).toBe('Hi Ada');
      expect((await app.readResource('v2://7')).contents).toEqual([{ uri: 'v2://7', text: '7' }]);
      const params = { ref: { type: 'ref/resource', uri: 'v2://{id}' }, argument: { name: 'id', value: 'x' } };
      expect(await app.request('completion/complete', params)).toMatchObject({ completion: { values: ['x1'] } });
    });
  });
});

describe('a request that is held for the answer of a 2026 client', () => {
  const buy = async (url: string, round = {}) => (await modern(url, 'tools/call', { name: 'buy', ...round })).reply;

  test('does not run again when its last round is resent', async () => {
    const { server, seen } = shop();
    const { url } = await listen({ imports: [mount({ server })] });
    const last = answering((await buy(url, answering((await buy(url)).result))).result);
    expect(textOf((await buy(url, last)).result)).toBe('accept,accept');
    let { result } = await buy(url, last);
    while (result.inputRequests) ({ result } = await buy(url, answering(result)));
    expect(textOf(result)).toContain('no longer waits');
    expect(seen.charges).toBe(1);
  });

  test('does not run again when an interceptor asks after its result', async () => {
    @Service()
    class Review {
      async intercept(_input: unknown, ctx: Context, next: () => Promise<unknown>) {
        const result = await next();
        return (await ctx.confirm('Show it?')) && result;
      }
    }
    const { server, seen } = shop();
    const reviewed = defineModule({ imports: [mount({ server })], interceptors: [Review] });
    const app = await start({ imports: [reviewed] }, { confirm: true });
    expect([textOf(await app.callTool('buy')), seen.charges, app.questions.length]).toEqual(['accept,accept', 1, 3]);
  });

  test('is cancelled after limits.questionMs', async () => {
    const { server, seen } = shop();
    const { url } = await listen({ imports: [mount({ server })] }, { limits: { questionMs: 1 } });
    await buy(url);
    await until(() => seen.aborts === 1 && seen.closed === 1);
  });

  test('counts against limits.sessions', async () => {
    const { url } = await listen({ imports: [mount({ server: shop().server })] }, { limits: { sessions: 1 } });
    expect((await buy(url)).result.resultType).toBe('input_required');
    expect((await buy(url)).error.message).toContain('limits.sessions');
  });
});

describe('the catalog', () => {
  test('follows the server, but keeps what the app disabled or removed', async () => {
    const { server, seen } = shop();
    @Service()
    class Policy {
      constructor(private readonly catalog: Catalog) {}

      @OnStart()
      start() {
        this.catalog.disable('s_buy');
        this.catalog.remove('s_log');
      }
    }
    const module = { imports: [mount({ server, prefix: 's_' })], providers: [Policy] };
    const app = await start(module, { protocolVersion: LEGACY, tools: { except: ['s_meta'] } });
    expect(await toolNames(app)).toEqual(['s_count', 's_roots']);
    const [listed] = seen.servers as any[];
    listed._registeredTools.buy.update({ description: 'Changed' });
    listed._registeredTools.roots.remove();
    listed.registerTool('fresh', {}, () => say(''));
    await until(async () => (await toolNames(app)).includes('s_fresh'));
    expect(await toolNames(app)).toEqual(['s_count', 's_fresh']);
    expect(paramsOf(app.notifications, 'tools/list_changed')).not.toEqual([]);
    await expect(app.callTool('s_buy')).rejects.toThrow('Tool not found');
  });

  test('refuses a taken name and a misspelt filter at the start, and leaves nothing open', async () => {
    const { server, seen } = shop();
    await expect(start({ imports: [mount({ server }), mount({ server })] })).rejects.toThrow(
      /mount\(shop\): has the tool "count", which is taken. Give the mount a `prefix`/,
    );
    await expect(start({ imports: [mount({ server })] }, { tools: { except: ['bye'] } })).rejects.toThrow('"bye"');
    expect(seen.closed).toBe(3);
  });

  test('puts mounted calls through our chains', async () => {
    @Service()
    class Rules {
      @OnRequest('tools/call')
      check(params: any, _ctx: Context, next: any) {
        if (params.name === 'remove') throw new RpcError(-32600, 'Read only');
        return next();
      }

      @OnRequest('resources/read')
      redirect(params: any, _ctx: Context, next: any) {
        return next({ ...params, uri: 'note://b' });
      }
    }
    const app = await start({ imports: [mount({ url: (await listen([Notes])).url })], providers: [Rules] });
    await expect(app.callTool('remove', { id: 'a' })).rejects.toThrow('Read only');
    expect((await app.readResource('note://a')).contents).toMatchObject([{ text: 'Bananas' }]);
  });
});

test.each([
  [{}, 'exactly one'],
  [{ command: 'a', url: 'http://127.0.0.1' }, 'exactly one'],
  [{ server: {} }, 'no function'],
  [{ url: 'localhost:3000' }, 'not HTTP'],
  [{ command: 'a', prefix: 'a b' }, 'prefix'],
  [{ command: 'a', authProvider: {} }, 'only a url'],
  [{ url: 'http://127.0.0.1', authProvider: {} }, 'neither `token` nor `tokens`'],
  [{ command: 'a', optional: 'yes' }, 'neither true nor false'],
  [{ command: 'a', stallMs: 0 }, 'stallMs'],
])('mount(%j) is refused', (options, cause) => {
  expect(() => mount(options as any)).toThrow(cause);
});
