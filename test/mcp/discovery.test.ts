import { IsInt, IsString } from 'class-validator';
import {
  type AcpContext,
  Catalog,
  type Context,
  createDecorator,
  defineModule,
  Discovery,
  NoInput,
  OnRequest,
  OnStart,
  Prompt,
  Resource,
  Service,
  Tool,
  ToolError,
  UseGuards,
  UseInterceptors,
} from 'ferrule';
import { createTestChain, testContext } from 'ferrule/testing';
import { describe, expect, test } from 'vitest';
import { listen, start } from '../support/apps.js';
import { closing } from '../support/clean-up.js';
import { memoryLogger } from '../support/logger.js';
import { ERAS, paramsOf, TAKES_TASKS, textOf } from '../support/mcp-messages.js';
import { moduleOf } from '../support/modules.js';
import { modern } from '../support/raw-http.js';
import { gate, until } from '../support/waiting.js';

class Named {
  @IsString() name!: string;
}

class Count {
  @IsInt() n!: number;
}

class Deny {
  canActivate = () => false;
}

/** An app whose tool `outer` is this function, beside some other providers. */
function withOuter(outer: (discovery: Discovery, ctx: Context) => unknown, ...providers: any[]) {
  @Service()
  class Outer {
    constructor(readonly discovery: Discovery) {}
    @Tool() outer(_: NoInput, ctx: Context) {
      return outer(this.discovery, ctx);
    }
  }
  return [Outer, ...providers];
}

describe.each(ERAS)('in %s', (protocolVersion) => {
  const run = async (providers: any[], options = {}) => {
    const app = await start(providers, { protocolVersion, confirm: true, ...options });
    return { app, result: await app.callTool('outer') };
  };

  test('callTool goes through handlers, checks and interceptors, and its result can be returned', async () => {
    const seen: string[] = [];
    class Double {
      intercept = ({ n }: Count, _ctx: unknown, next: any) => next({ n: n * 2 });
    }
    @Service()
    class Inner {
      @OnRequest('tools/call') note(params: any, ctx: Context, next: any) {
        seen.push(`${params.name} from ${ctx.parent?.item?.name}`);
        return next();
      }
      @Tool() @UseInterceptors(Double) async inner({ n }: Count, ctx: Context) {
        await ctx.progress(1);
        return { n, who: ctx.auth?.subject };
      }
    }
    const { app, result } = await run(
      withOuter((discovery, ctx) => discovery.callTool('inner', { n: '2' }, ctx), Inner),
      { auth: { subject: 'ada' } },
    );
    expect(result.structuredContent).toEqual({ n: 4, who: 'ada' });
    expect([seen, paramsOf(app.notifications, 'progress').length]).toEqual([
      ['outer from undefined', 'inner from outer'],
      1,
    ]);
  });

  test('callTool refuses what the caller could not call', async () => {
    @Service()
    class Inner {
      @Tool() @UseGuards(Deny) guarded() {}
      @Tool({ scopes: ['admin'] }) scoped() {}
      @Tool() filtered() {}
    }
    const outer = (discovery: Discovery, ctx: Context) =>
      Promise.all(
        ['guarded', 'scoped', 'filtered'].map((name) =>
          discovery.callTool(name, {}, ctx).catch(({ message }) => message),
        ),
      ).then(String);
    const { result } = await run(withOuter(outer, Inner), { auth: {}, tools: { except: ['filt*'] } });
    expect(textOf(result)).toBe(
      'Tool not found: guarded,Insufficient scope: this needs admin,Tool not found: filtered',
    );
  });

  test('each call has its own questions and steps, even the same call twice', async () => {
    let made = 0;
    @Service()
    class Inner {
      @Tool() async make({ name }: Named, ctx: Context) {
        return `${name}${await ctx.once('id', () => ++made)} ${await ctx.confirm('Sure?', { key: 'sure' })}`;
      }
    }
    const outer = async (discovery: Discovery, ctx: Context) => {
      const texts = [];
      for (const name of 'aba') texts.push(textOf(await discovery.callTool('make', { name }, ctx)));
      return texts.join();
    };
    const replies = [true, true, false];
    expect(textOf((await run(withOuter(outer, Inner), { confirm: () => replies.shift() })).result)).toBe(
      'a1 true,b2 true,a3 false',
    );
  });

  test.each(['call', 'question'])('the same %s in two steps gets two answers', async (what) => {
    @Service()
    class Inner {
      @Tool() async pay(_: NoInput, ctx: Context) {
        return String(await ctx.confirm('Pay?'));
      }
    }
    const outer = async (discovery: Discovery, ctx: Context) => {
      const pay = async () => {
        await Promise.resolve();
        return what === 'call' ? textOf(await discovery.callTool('pay', {}, ctx)) : ctx.confirm('Pay?');
      };
      return `${await ctx.once('first', pay)} ${await ctx.once('second', pay)}`;
    };
    const replies = [true, false];
    expect(textOf((await run(withOuter(outer, Inner), { confirm: () => replies.shift() })).result)).toBe('true false');
  });

  test('the same call after a failure is its retry', async () => {
    let [paid, tries] = [0, 0];
    @Service()
    class Inner {
      @Tool() async pay(_: NoInput, ctx: Context) {
        await ctx.confirm('Sure?');
        await ctx.once('pay', () => ++paid);
        if (++tries < 2) throw new Error('No receipt');
        return 'Paid';
      }
    }
    const outer = async (discovery: Discovery, ctx: Context) => (
      await discovery.callTool('pay', {}, ctx),
      discovery.callTool('pay', {}, ctx)
    );
    const { app, result } = await run(withOuter(outer, Inner));
    expect([textOf(result), paid, app.questions.length]).toEqual(['Paid', 1, 1]);
  });

  test('a call has its own deadline, shares the request, and never becomes a task', async () => {
    @Service({ scope: 'request' })
    class Inner {
      calls = 0;
      @Tool({ timeoutMs: 1 }) slow() {
        this.calls++;
        return gate();
      }
      @Tool({ task: 'required' }) long() {
        return `calls: ${++this.calls}`;
      }
    }
    const outer = async (discovery: Discovery, ctx: Context) =>
      [
        textOf(await discovery.callTool('slow', {}, ctx)),
        ctx.signal.aborted,
        textOf(await discovery.callTool('long', {}, ctx)),
      ].join();
    for (const tasks of [false, true])
      expect(textOf((await run(withOuter(outer, Inner), { tasks })).result)).toBe(
        'slow timed out after 1 ms,false,calls: 2',
      );
  });

  test('cancellation reaches a nested call', async () => {
    const [controller, aborted] = [new AbortController(), gate<boolean>()];
    @Service()
    class Inner {
      @Tool() wait(_: NoInput, { signal }: Context) {
        signal.addEventListener('abort', () => aborted.open(true));
        controller.abort();
        return aborted;
      }
    }
    const app = await start(
      withOuter((discovery, ctx) => discovery.callTool('wait', {}, ctx), Inner),
      { protocolVersion },
    );
    await expect(app.callTool('outer', {}, controller)).rejects.toThrow();
    expect(await aborted).toBe(true);
  });

  test('list gives all pages of what the caller may see, after the list handlers', async () => {
    @Service()
    class Inner {
      @OnRequest('tools/list') async mark(_params: unknown, ctx: Context, next: any) {
        const page = await next();
        return { ...page, tools: page.tools.map((tool: any) => ({ ...tool, title: ctx.parent?.method })) };
      }
      @Tool() one() {}
      @Tool() @UseGuards(Deny) hidden() {}
      @Tool() two() {}
      @Prompt() ask() {}
      @Resource('note://fixed') fixed() {}
      @Resource('note://{name}') named(_input: Named) {}
    }
    const outer = async (discovery: Discovery, ctx: Context) => ({
      tools: (await discovery.list(ctx)).map(({ name, title }) => `${name} ${title}`),
      others: (
        await Promise.all((['prompt', 'resource', 'template'] as const).map((kind) => discovery.list(ctx, kind)))
      )
        .flat()
        .map(({ name }) => name),
    });
    expect((await run(withOuter(outer, Inner), { limits: { pageSize: 2 } })).result.structuredContent).toEqual({
      tools: ['outer tools/call', 'one tools/call', 'two tools/call'],
      others: ['ask', 'fixed', 'named'],
    });
  });
});

test("a nested call's mirrored arguments are not held to the outer request's headers", async () => {
  @Service()
  class Inner {
    @Tool({ input: { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } } }) where({
      region,
    }: any) {
      return region;
    }
  }
  const { url } = await listen(
    withOuter((discovery, ctx) => discovery.callTool('where', { region: 'eu' }, ctx), Inner),
  );
  expect(textOf((await modern(url, 'tools/call', { name: 'outer' })).reply.result)).toBe('eu');
});

test('a task over HTTP without auth cannot reach a tool that has scopes', async () => {
  @Service()
  class Tools {
    constructor(
      readonly discovery: Discovery,
      catalog: Catalog,
    ) {
      catalog.add({ kind: 'tool', name: 'scoped', scopes: ['admin'], handler: () => 'ran' });
    }
    @Tool({ task: 'required' }) outer(_: NoInput, ctx: Context) {
      return this.discovery.callTool('scoped', {}, ctx);
    }
  }
  const { url } = await listen([Tools]);
  const result = async (method: string, params: object) =>
    (await modern(url, method, { ...params, _meta: TAKES_TASKS })).reply.result;
  const { taskId } = await result('tools/call', { name: 'outer' });
  await until(async () => (await result('tasks/get', { taskId })).status !== 'working');
  expect((await result('tasks/get', { taskId })).error.message).toContain('no token was checked');
});

test('a tool that calls itself is stopped, and a context that is not real is refused', async () => {
  const app = await start(withOuter((discovery, ctx) => discovery.callTool('outer', {}, ctx)));
  expect(textOf(await app.callTool('outer'))).toContain('nested 32 deep');
  await expect(app.get(Discovery).callTool('outer', {}, testContext())).rejects.toThrow('needs the very ctx');
});

test("an ACP handler can list and call the module's tools, in its session", async () => {
  @Service({ scope: 'session' })
  class Proxy {
    prompts = 0;
    constructor(readonly discovery: Discovery) {}
    @Tool() async count(_: NoInput, ctx: Context) {
      return `${this.prompts} in ${ctx.session!.cwd}: ${await ctx.confirm('Count?')}`;
    }
    @OnRequest('session/prompt') async prompt(_params: unknown, ctx: AcpContext) {
      this.prompts++;
      const [{ name }] = await this.discovery.list(ctx);
      await ctx.say(textOf(await this.discovery.callTool(name, {}, ctx)));
      return { stopReason: 'end_turn' as const };
    }
  }
  const chain = await closing(createTestChain(moduleOf([Proxy]), { permissions: 'allow', logger: memoryLogger() }));
  await chain.newSession({ cwd: '/work' });
  expect((await chain.prompt('Go')).text).toBe('1 in /work: true');
});

test("an ACP handler's retry of a call keeps its steps", async () => {
  @Service()
  class Proxy {
    paid = 0;
    constructor(readonly discovery: Discovery) {}
    @Tool() async pay(_: NoInput, ctx: Context) {
      throw new ToolError(String(await ctx.once('pay', () => ++this.paid)));
    }
    @OnRequest('session/prompt') async prompt(_params: unknown, ctx: AcpContext) {
      for (let tries = 0; tries < 2; tries++) await ctx.say(textOf(await this.discovery.callTool('pay', {}, ctx)));
      return { stopReason: 'end_turn' as const };
    }
  }
  expect((await (await closing(createTestChain(moduleOf([Proxy])))).prompt('Go')).text).toBe('11');
});

describe('methods', () => {
  const Job = createDecorator<string>();
  const events: string[] = [];
  class Note {
    intercept = (input: unknown, ctx: Context, next: any) => (
      events.push(`${ctx.item!.kind} ${ctx.item!.name}`),
      next(`${input}!`)
    );
  }
  class OnlyAda {
    canActivate = (ctx: any) => ctx.auth?.subject === 'ada' && ctx.item.get(Job) === 'guarded';
  }
  @Service({ scope: 'request' })
  class Jobs {
    calls = 0;
    @Job('plain') @UseInterceptors(Note) plain(input: string, ctx: Context) {
      ctx.log.warn('Ran');
      return `${input} ${++this.calls}`;
    }
    @Job('guarded') @UseGuards(OnlyAda) guarded() {
      return 'allowed';
    }
    @Job('tool') @Tool({ name: 'served', scopes: ['admin'] }) @Prompt() both() {}
    @Tool() unmarked() {}
  }

  test('are found once each, with their values and items', async () => {
    const found = (await start([Jobs])).get(Discovery).methods(Job);
    expect(found.map(({ name, value, item }) => [name, value, item?.name])).toEqual([
      ['plain', 'plain', undefined],
      ['guarded', 'guarded', undefined],
      ['both', 'tool', 'served'],
    ]);
  });

  test('without a ctx get a scope of their own, log to the logger, and are refused if guarded', async () => {
    const logger = memoryLogger();
    const [plain, guarded, scoped] = (await start([Jobs], { logger })).get(Discovery).methods(Job);
    expect([await plain.call('a'), await plain.call('b'), events.at(-1)]).toEqual(['a! 1', 'b! 1', 'handler plain']);
    expect(logger.entries.at(-1)).toEqual({ level: 'warn', fields: { logger: 'Jobs' }, message: 'Ran' });
    await expect(guarded.call()).rejects.toThrow('Jobs.guarded is guarded by OnlyAda');
    await expect(scoped.call()).rejects.toThrow('the scope admin');
    const underModule = await start(defineModule({ guards: [Deny], providers: [Jobs] }));
    await expect(underModule.get(Discovery).methods(Job)[0].call()).rejects.toThrow('guarded by Deny');
  });

  test.each([
    ['ada', 'allowed'],
    ['bob', 'Jobs.guarded is not allowed'],
  ])('with a ctx share its scope, and judge its caller: %s', async (subject, verdict) => {
    const outer = async (discovery: Discovery, ctx: Context) => {
      const [plain, guarded, scoped] = discovery.methods(Job);
      const outcomes = [];
      for (const job of [plain, plain, guarded, scoped])
        outcomes.push(await job.call('a', ctx).catch(({ message }) => message));
      return outcomes;
    };
    const app = await start(withOuter(outer, Jobs), { auth: { subject } });
    expect((await app.callTool('outer')).structuredContent).toEqual([
      'a! 1',
      'a! 2',
      verdict,
      'Insufficient scope: this needs admin',
    ]);
  });

  test('without a ctx cannot reach scopes through a nested call, and cannot be a waiting tool', async () => {
    @Service()
    class Indirect {
      constructor(readonly discovery: Discovery) {}
      @Job('nests') nests(_input: unknown, ctx: Context) {
        return this.discovery.callTool('served', {}, ctx);
      }
      @Job('waits') @Tool({ questions: 'wait' }) waits() {}
    }
    const [nests, waits] = (await start([Indirect, Jobs])).get(Discovery).methods(Job);
    await expect(nests.call()).rejects.toThrow('needs the scopes admin');
    await expect(waits.call()).rejects.toThrow('Use callTool');
  });

  test("that a service's own @OnStart calls run once it has started", async () => {
    @Service()
    class Eager {
      starts = 0;
      first!: Promise<unknown>;
      constructor(readonly discovery: Discovery) {}
      @OnStart() async start() {
        this.first = this.discovery.methods(Job)[0].call();
        await Promise.resolve();
        this.starts++;
      }
      @Job('first') run() {
        return this.starts;
      }
    }
    expect(await (await start([Eager])).get(Eager).first).toBe(1);
  });
});

test('a handler with `nested: false` hears only the client, and `has` knows what is hidden', async () => {
  const heard: unknown[] = [];
  @Service()
  class Desk {
    constructor(private readonly discovery: Discovery) {}

    @OnRequest('tools/list', { nested: false })
    hide(_params: any, ctx: Context) {
      heard.push(ctx.parent);
      return { tools: [] };
    }

    @Tool()
    @UseGuards(Deny)
    secret() {}

    @Tool()
    async look(_: NoInput, ctx: Context) {
      const names = (await this.discovery.list(ctx)).map(({ name }) => name);
      return { names, has: [this.discovery.has('secret'), this.discovery.has('secret', 'prompt')] };
    }
  }
  const app = await start([Desk]);
  expect(await app.listTools()).toEqual([]);
  expect((await app.callTool('look')).structuredContent).toEqual({ names: ['look'], has: [true, false] });
  expect(heard).toEqual([undefined]);
});

test('a list is a copy, also after an uncopied one', async () => {
  @Service()
  class Desk {
    constructor(private readonly discovery: Discovery) {}

    @Tool({ description: 'Look' })
    async look(_: NoInput, ctx: Context) {
      await this.discovery.list(ctx, 'tool', { copy: false });
      (await this.discovery.list(ctx))[0].description = 'Edited';
      return (await this.discovery.list(ctx, 'tool', { copy: false }))[0].description;
    }
  }
  expect(textOf(await (await start([Desk])).callTool('look'))).toBe('Look');
});

test('`shows` judges one item as a list would', async () => {
  @Service()
  class OnlyListed {
    canActivate = (ctx: Context) => ctx.method === 'prompts/list';
  }
  @Service()
  class Desk {
    constructor(private readonly discovery: Discovery) {}

    @Tool()
    @UseGuards(Deny)
    secret() {}

    @Prompt()
    @UseGuards(OnlyListed)
    hint() {}

    @Tool()
    async look(_: NoInput, ctx: Context) {
      const tools = ['look', 'secret', 'hint'].map((name) => this.discovery.shows(ctx, name));
      return (await Promise.all([...tools, this.discovery.shows(ctx, 'hint', 'prompt')])).join();
    }
  }
  expect(textOf(await (await start([Desk])).callTool('look'))).toBe('true,false,false,true');
});
