import { once } from 'node:events';
import { IsInt, IsString } from 'class-validator';
import {
  Complete,
  type Context,
  ErrorCode,
  ListResources,
  NoInput,
  OnNotification,
  OnRequest,
  Prompt,
  Resource,
  RpcError,
  Service,
  Tool,
  UseGuards,
  UseInterceptors,
} from 'ferrule';
import { describe, expect, test } from 'vitest';
import { listen, start } from '../support/apps.js';
import { memoryLogger } from '../support/logger.js';
import { ERAS, LEGACY, MODERN, paramsOf, textOf } from '../support/mcp-messages.js';
import { moduleOf } from '../support/modules.js';
import { officialClient } from '../support/official-client.js';
import { until } from '../support/waiting.js';

class Count {
  @IsInt() n!: number;
}

class Id {
  @IsString() id!: string;
}

const MCP = { protocol: 'mcp' } as const;

describe.each(ERAS)('in %s', (protocolVersion) => {
  test('a module of handlers alone is a full server', async () => {
    const heard: string[] = [];
    @Service()
    class LowLevel {
      @OnRequest('initialize', MCP)
      initialize() {
        return { instructions: 'By hand.' } as any;
      }

      @OnRequest('tools/list')
      tools() {
        return { tools: [{ name: 'wait', inputSchema: { type: 'object' as const } }] };
      }

      @OnRequest('tools/call')
      async call({ name }: any, ctx: Context) {
        heard.push(name);
        if (name === 'wait') await once(ctx.signal, 'abort');
        return { content: [{ type: 'text' as const, text: name }] };
      }

      @OnRequest('resources/read')
      read({ uri }: any) {
        if (uri !== 'raw://a') throw new RpcError(ErrorCode.notFound, 'No such thing');
        return { contents: [{ uri, text: 'Raw.' }] };
      }

      @OnRequest('prompts/get')
      prompt() {
        return { messages: [] };
      }

      @OnNotification('notifications/initialized')
      @OnNotification('notifications/cancelled')
      hear(_params: unknown, ctx: Context) {
        heard.push(ctx.method);
      }
    }
    const client = await officialClient((await listen([LowLevel])).url, protocolVersion);
    expect(client.getServerCapabilities()).toMatchObject({ tools: {}, resources: {}, prompts: {} });
    expect((await client.listTools()).tools).toMatchObject([{ name: 'wait' }]);
    expect(textOf(await client.callTool({ name: 'hi' }))).toBe('hi');
    expect((await client.readResource({ uri: 'raw://a' })).contents).toMatchObject([{ text: 'Raw.' }]);
    expect((await client.getPrompt({ name: 'any' })).messages).toEqual([]);
    expect([(await client.listResources()).resources, (await client.listPrompts()).prompts]).toEqual([[], []]);
    if (protocolVersion === LEGACY)
      expect([client.getInstructions(), heard[0]]).toEqual(['By hand.', 'notifications/initialized']);

    const app = await start([LowLevel], { protocolVersion });
    const code = protocolVersion === MODERN ? -32602 : -32002;
    await expect(app.readResource('raw://b')).rejects.toMatchObject({ code, message: 'No such thing' });
    const stop = new AbortController();
    const waiting = app.callTool('wait', {}, { signal: stop.signal });
    await until(() => heard.includes('wait'));
    stop.abort();
    await expect(waiting).rejects.toThrow();
    await until(() => heard.includes('notifications/cancelled'));
  });

  test('custom methods and notifications go both ways', async () => {
    const heard: unknown[] = [];
    @Service()
    class Custom {
      @OnRequest('acme/double' as any, { ...MCP, input: Count })
      async double({ n }: any, ctx: Context) {
        await ctx.notify('notifications/acme/doubling', { n });
        return { n: n * 2 };
      }

      @OnNotification('acme/note' as any, MCP)
      first(params: any) {
        if (params.fail) throw new Error('Refused.');
        return params.drop ? null : { ...params, seen: true };
      }

      @OnNotification('acme/note' as any, MCP)
      second(params: any) {
        heard.push(params);
      }
    }
    const logger = memoryLogger();
    const app = await start([Custom], { protocolVersion, logger });
    for (const params of [{ drop: true }, { fail: true }, { n: 1 }]) app.notify('acme/note', params);
    app.notify('acme/double', { n: 5 });
    expect(await app.request('acme/double', { n: '2' })).toMatchObject({ n: 4 });
    expect(paramsOf(app.notifications, 'acme/doubling')).toEqual([{ n: 2 }]);
    expect(heard).toEqual([{ n: 1, seen: true }]);
    expect(logger.lines).toEqual([expect.stringContaining('Refused.'), expect.stringContaining('needs an id')]);
    await expect(app.request('acme/double', { n: 'x' })).rejects.toMatchObject({ code: -32602 });
    await expect(app.request('acme/note')).rejects.toMatchObject({ code: -32600 });
    await expect(app.request('acme/other')).rejects.toMatchObject({ code: -32601 });
  });

  test('what a guard refuses is not listed, called, read, completed or subscribed to', async () => {
    class Staff {
      async canActivate(ctx: Context) {
        return ctx.headers['x-role'] === 'staff';
      }
    }
    @Service()
    @UseGuards(Staff)
    class Private {
      @Tool()
      @Prompt()
      @Resource('private://{id}')
      secret({ id }: Id) {
        return id;
      }

      @ListResources('private://{id}')
      list() {
        return { resources: [{ uri: 'private://a', name: 'a' }] };
      }

      @Complete('secret', 'id')
      ids() {
        return ['a'];
      }

      @OnRequest('acme/private' as any, MCP)
      custom() {
        return {};
      }
    }
    const reach = async (role: string) => {
      const app = await start([Private], { protocolVersion, headers: { 'x-role': role } });
      const listed = (method: string, field: string) => app.request(method).then((page: any) => page[field].length);
      const subscribe = async () => {
        if (protocolVersion === LEGACY) return app.request('resources/subscribe', { uri: 'private://a' });
        void app.request('subscriptions/listen', { notifications: { resourceSubscriptions: ['private://a'] } });
        return (await until(() => paramsOf(app.notifications, 'subscriptions/acknowledged')[0])).notifications
          .resourceSubscriptions;
      };
      const outcomes = [
        listed('tools/list', 'tools'),
        listed('prompts/list', 'prompts'),
        listed('resources/list', 'resources'),
        listed('resources/templates/list', 'resourceTemplates'),
        app.callTool('secret', { id: 'a' }),
        app.callTool('secret', { id: {} }),
        app.getPrompt('secret', { id: 'a' }),
        app.readResource('private://a'),
        app.request('completion/complete', {
          ref: { type: 'ref/prompt', name: 'secret' },
          argument: { name: 'id', value: '' },
        }),
        app.request('acme/private'),
        subscribe(),
      ];
      return Promise.all(outcomes.map((outcome) => outcome.then(Boolean, () => false)));
    };
    expect(await reach('staff')).toEqual(Array(11).fill(true));
    expect(await reach('guest')).toEqual(Array(11).fill(false));
  });

  test('timeoutMs fails the call and aborts its signal', async () => {
    const reasons: string[] = [];
    @Service()
    class Slow {
      @Tool({ timeoutMs: 1 })
      @Resource('slow://a', { timeoutMs: 1 })
      stuck(_: NoInput, { signal }: Context) {
        signal.addEventListener('abort', () => reasons.push(signal.reason.message));
        return new Promise(() => undefined);
      }

      @Tool({ timeoutMs: 600_000 })
      async quick() {
        return 'Done.';
      }
    }
    const app = await start([Slow], { protocolVersion, maskErrors: true });
    const text = 'stuck timed out after 1 ms';
    expect(await app.callTool('stuck')).toMatchObject({ isError: true, content: [{ text }] });
    await expect(app.readResource('slow://a')).rejects.toThrow(text);
    expect([reasons, textOf(await app.callTool('quick'))]).toEqual([[text, text], 'Done.']);
  });

  test('logs follow the level of the client, and progress only rises', async () => {
    @Service()
    class Chatty {
      @Tool()
      async talk(_: NoInput, ctx: Context) {
        for (const level of ['debug', 'info', 'notice', 'warn', 'error'] as const) ctx.log[level](level);
        for (const done of [1, 1, 0, NaN, 2]) await ctx.progress(done);
      }
    }
    const app = await start([Chatty], { protocolVersion });
    const talk = async (level: string | null, progressToken: unknown) => {
      if (protocolVersion === LEGACY) await app.request('logging/setLevel', { level: level ?? 'emergency' });
      await app.request('tools/call', {
        name: 'talk',
        _meta: { progressToken, 'io.modelcontextprotocol/logLevel': level },
      });
      return app.notifications.splice(0).map(({ params }: any) => params.level ?? params.progress);
    };
    expect(await talk('notice', 0)).toEqual(['notice', 'warning', 'error', 1, 2]);
    expect(await talk(null, undefined)).toEqual([]);
    await expect(talk('loud', 0)).rejects.toMatchObject({ code: -32602 });
  });
});

test('a call runs handlers, guards, the input steps, interceptors, the method and the output check', async () => {
  const events: unknown[] = [];
  const handler = (name: string, method: '*' | 'tools/call') => {
    @Service()
    class Handler {
      @OnRequest(method, MCP)
      handle(params: any, _ctx: Context, next: any) {
        events.push([name, params.arguments.n]);
        return next({ ...params, arguments: { n: `${params.arguments.n}0` } });
      }
    }
    return Handler;
  };
  const interceptor = (name: string) =>
    class {
      async intercept({ n }: any, _ctx: Context, next: any) {
        events.push([name, n]);
        return { ...(await next({ n: n + 1 })), [name]: true };
      }
    };
  class Guard {
    canActivate = () => events.push('guard') > 0;
  }
  @Service()
  @UseInterceptors(interceptor('outer'))
  class Tools {
    @Tool({ output: Count })
    @UseInterceptors(interceptor('inner'))
    @UseGuards(Guard)
    work(input: Count) {
      return input;
    }
  }
  const app = await start({
    imports: [moduleOf([handler('imported', 'tools/call')])],
    providers: [Tools, handler('own', '*')],
  });
  expect((await app.callTool('work', { n: '1' })).structuredContent).toEqual({ n: 102 });
  expect(events).toEqual([['imported', '1'], ['own', '10'], 'guard', ['outer', 100], ['inner', 101]]);
});

test('a guard that throws, or gives anything but true, lets nothing through and fails no list', async () => {
  class Throws {
    canActivate(): boolean {
      throw new Error('No directory.');
    }
  }
  class Truthy {
    canActivate = () => 'yes' as any;
  }
  const ran: string[] = [];
  @Service()
  class Tools {
    @Tool() @UseGuards(Throws) a() {
      ran.push('a');
    }
    @Tool() @UseGuards(Truthy) b() {
      ran.push('b');
    }
    @Tool() c() {}
  }
  const app = await start([Tools]);
  expect(await app.listTools()).toMatchObject([{ name: 'c' }]);
  await Promise.allSettled([app.callTool('a'), app.callTool('b')]);
  expect(ran).toEqual([]);
});

test('a list that a guard sifted is not served to the next caller', async () => {
  let isOpen = true;
  class Door {
    canActivate = () => isOpen;
  }
  @Service()
  class Tools {
    @Tool() @UseGuards(Door) inside() {}
  }
  const app = await start([Tools]);
  expect(await app.listTools()).toHaveLength(1);
  isOpen = false;
  expect(await app.listTools()).toEqual([]);
});

test('a handler fails closed, and its edits to a list are not kept', async () => {
  @Service()
  class Careless {
    @Tool({ description: 'A' }) tool() {}

    @OnRequest('tools/call')
    forgets(_params: unknown, _ctx: Context, next: any): any {
      void next();
    }

    @OnRequest('prompts/list')
    async twice(_params: unknown, _ctx: Context, next: any) {
      void next();
      return next();
    }

    @OnRequest('prompts/list')
    async slow(_params: unknown, _ctx: Context, next: any) {
      return next();
    }

    @OnRequest('tools/list')
    async edit(_params: unknown, _ctx: Context, next: any) {
      const result = await next();
      result.tools[0].description += '!';
      return result;
    }
  }
  const app = await start([Careless]);
  await expect(app.callTool('tool')).rejects.toThrow('Careless.forgets returned nothing');
  await expect(app.request('tools/call', { name: 7 })).rejects.toThrow('name must be a string');
  await expect(app.request('prompts/list')).rejects.toThrow('Careless.twice called next() twice');
  await app.listTools();
  expect(await app.listTools()).toMatchObject([{ description: 'A!' }]);
});
