import { McpServer } from '@modelcontextprotocol/server';
import { IsIn, IsString } from 'class-validator';
import {
  Catalog,
  Complete,
  type Context,
  createDecorator,
  defineModule,
  Discovery,
  ListResources,
  Module,
  mount,
  NoInput,
  OnNotification,
  OnRequest,
  OnStart,
  Permission,
  Prompt,
  Resource,
  Service,
  Tool,
  UseGuards,
  UseInterceptors,
} from 'ferrule';
import { createTestChain, testAcpContext, testContext } from 'ferrule/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { permission, V2 } from '../support/acp-messages.js';
import { start, toolNames } from '../support/apps.js';
import { bootErrorOf } from '../support/boot.js';
import { closing } from '../support/clean-up.js';
import { ERAS, LEGACY, textOf } from '../support/mcp-messages.js';
import { classWith, moduleOf } from '../support/modules.js';
import { gate } from '../support/waiting.js';
import { startWatched } from '../support/warnings.js';

class Deny {
  canActivate = () => false;
}

function toolCalled(name: string) {
  @Service()
  class Tools {
    @Tool({ name }) run() {
      return name;
    }
  }
  return Tools;
}

/** A guard and an interceptor in one, which notes when it runs. */
function noting(events: string[], name: string) {
  return class {
    canActivate = () => events.push(`guard ${name}`) > 0;
    intercept = (_input: unknown, _ctx: unknown, next: any) => (events.push(`wrap ${name}`), next());
  };
}

describe("a module's guards", () => {
  test.each(ERAS)('refuse its tools and those of its imports, and no others, in %s', async (protocolVersion) => {
    @UseGuards(Deny)
    @Module({ imports: [moduleOf([toolCalled('deep')])], providers: [toolCalled('own')] })
    class Admin {}
    const app = await start({ imports: [Admin], providers: [toolCalled('open')] }, { protocolVersion });
    expect(await toolNames(app)).toEqual(['open']);
    for (const name of ['own', 'deep']) await expect(app.callTool(name)).rejects.toThrow('Tool not found');
  });

  test('and interceptors run from the outermost module to the method, each once', async () => {
    const events: string[] = [];
    const [Root, Left, Right, Inner, OnClass, OnMethod] = ['root', 'left', 'right', 'inner', 'class', 'method'].map(
      (name) => noting(events, name),
    );
    @Service()
    @UseGuards(OnClass, Root)
    @UseInterceptors(OnClass)
    class Tools {
      @Tool() @UseGuards(OnMethod) @UseInterceptors(OnMethod) run() {}
    }
    const under = (Rule: any, options: object) => defineModule({ guards: [Rule], interceptors: [Rule], ...options });
    const inner = under(Inner, { providers: [Tools] });
    const app = await start(
      under(Root, { imports: [inner, under(Left, { imports: [inner] }), under(Right, { imports: [inner] })] }),
    );
    await app.callTool('run');
    const order = ['root', 'left', 'right', 'inner', 'class', 'method'];
    expect(events).toEqual([...order.map((name) => `guard ${name}`), ...order.map((name) => `wrap ${name}`)]);
  });

  test('stay on a provider that is replaced, by a module, by the option or by an alias', async () => {
    const [Real, Fake] = [toolCalled('real'), toolCalled('fake')];
    const imports = [defineModule({ guards: [Deny], providers: [Real] })];
    const providers = [{ provide: Real, useClass: Fake }];
    expect(await toolNames(await start({ imports, providers }))).toEqual([]);
    expect(await toolNames(await start({ imports }, { providers }))).toEqual([]);
    expect(await toolNames(await start({ imports, providers: [Fake, { provide: Real, useExisting: Fake }] }))).toEqual(
      [],
    );
  });

  test("cover what an unlisted service adds, if any of its injectors is under them; a class's own guards do not", async () => {
    @Service()
    class Adder {
      constructor(catalog: Catalog) {
        catalog.add({ kind: 'tool', name: 'added', handler: () => 'ran' });
      }
    }
    const injecting = (name: string) => ({ provide: name, inject: [Adder], useFactory: () => 1 });
    const guarded = defineModule({ guards: [Deny], providers: [injecting('guarded')] });
    expect(await toolNames(await start({ imports: [moduleOf([injecting('open')]), guarded] }))).toEqual([]);

    @Service()
    @UseGuards(Deny)
    class Guarded extends Adder {}
    const { app, codes } = await startWatched([Guarded]);
    expect([await toolNames(app), codes()]).toEqual([['added'], ['IGNORED_DECORATOR']]);
  });

  test.each(['is replaced by an alias', 'is exported unlisted', 'the host might have had'])(
    'cover what a service adds that %s',
    async (how) => {
      @Service()
      class Adder {
        constructor(catalog: Catalog) {
          catalog.add({ kind: 'tool', name: 'added', handler: () => 'ran' });
        }
      }
      class Replaced {}
      const user = { provide: 'user', inject: [Adder], useFactory: () => 1 };
      const [inside, outside] = {
        'is replaced by an alias': [{ providers: [Replaced] }, [Adder, { provide: Replaced, useExisting: Adder }]],
        'is exported unlisted': [{ exports: [Adder] }, [user]],
        'the host might have had': [{ providers: [user] }, []],
      }[how] as any;
      const options = { resolve: () => undefined, tools: { only: ['added'] } };
      const { app, codes } = await startWatched(
        { imports: [defineModule({ guards: [Deny], ...inside })], providers: outside },
        options,
      );
      expect([await toolNames(app), codes()]).toEqual([[], []]);
    },
  );

  test('fail a request at a handler, and keep its URIs from being watched', async () => {
    @Service()
    class ByHand {
      @OnRequest('resources/read') read({ uri }: any) {
        return { contents: [{ uri, text: 'secret' }] };
      }
    }
    const app = await start(defineModule({ guards: [Deny], providers: [ByHand] }), { protocolVersion: LEGACY });
    await expect(app.readResource('file:///a')).rejects.toThrow('resources/read is not allowed');
    await expect(app.request('resources/subscribe', { uri: 'file:///a' })).rejects.toThrow('Resource not found');
  });

  test('cover ACP handlers', async () => {
    @Service()
    class Proxy {
      @OnRequest('session/prompt') prompt(_params: unknown, _ctx: unknown, next: any) {
        return next();
      }
    }
    const chain = await closing(createTestChain(defineModule({ guards: [Deny], providers: [Proxy] })));
    await expect(chain.prompt('Hello')).rejects.toThrow('session/prompt is not allowed');
  });
});

test.each(ERAS)(
  'an interceptor around a mount gets unchecked arguments and a whole result, in %s',
  async (protocolVersion) => {
    const server = () => {
      const made = new McpServer({ name: 'upstream', version: '1' });
      made.registerTool('echo', { inputSchema: z.object({ n: z.number() }) }, ({ n }) => ({
        content: [{ type: 'text', text: `n=${n}` }],
      }));
      return made;
    };
    const seen: unknown[] = [];
    class Mend {
      async intercept(input: any, { item }: Context, next: any) {
        const result = await next({ n: Number(input.n) });
        seen.push(input, item!.name);
        return { ...result, content: [...result.content, { type: 'text', text: '!' }] };
      }
    }
    const app = await start(defineModule({ interceptors: [Mend], imports: [mount({ server, prefix: 'up_' })] }), {
      protocolVersion,
    });
    expect([textOf(await app.callTool('up_echo', { n: '5' })), seen]).toEqual(['n=5!', [{ n: '5' }, 'up_echo']]);
  },
);

describe('a custom decorator', () => {
  const Level = createDecorator<string>();

  function reader(name: string, ...onMethod: any[]) {
    class Reader {
      @Tool({ name }) read(_: NoInput, ctx: Context) {
        return String(ctx.item!.get(Level));
      }
    }
    Reflect.decorate(onMethod, Reader.prototype, 'read', Object.getOwnPropertyDescriptor(Reader.prototype, 'read'));
    return Reader;
  }
  const marked = (value: string, type: any) => (Level(value)(type), type);

  test('gives the nearest value', async () => {
    const providers = [marked('class', reader('a', Level('method'))), marked('class', reader('b')), reader('c')];
    const inner = marked('inner', moduleOf(providers));
    const app = await start(marked('root', moduleOf({ imports: [inner], providers: [reader('d')] })));
    const values = await Promise.all([...'abcd'].map(async (name) => textOf(await app.callTool(name))));
    expect(values).toEqual(['method', 'class', 'inner', 'root']);
  });

  test('is kept by an override, unless that gives another value', async () => {
    const Base = reader('a', Level('base'));
    class Keeps extends Base {
      @Tool({ name: 'keeps' }) override read(_: NoInput, ctx: Context) {
        return super.read(_, ctx);
      }
    }
    class Changes extends Base {
      @Level('own') override read(_: NoInput, ctx: Context) {
        return super.read(_, ctx);
      }
    }
    const app = await start([Keeps, Changes]);
    expect([textOf(await app.callTool('keeps')), textOf(await app.callTool('a'))]).toEqual(['base', 'own']);
  });

  test('must have one value: on one method, and from two modules', async () => {
    expect((await bootErrorOf(() => reader('a', Level('x'), Level('y')))).message).toContain('twice');
    const shared = moduleOf([reader('a')]);
    const imports = ['x', 'y'].map((value) => marked(value, moduleOf({ imports: [shared] })));
    expect((await bootErrorOf(() => start({ imports }))).problems).toMatchObject([
      { code: 'AMBIGUOUS_VALUE', where: 'Reader.read' },
    ]);
  });

  test('must have one value along every path, even where one module is above the other', async () => {
    const shared = moduleOf([reader('a')]);
    const admin = marked('admin', moduleOf({ imports: [shared, marked('guest', moduleOf({ imports: [shared] }))] }));
    expect((await bootErrorOf(() => start(admin))).problems).toMatchObject([{ code: 'AMBIGUOUS_VALUE' }]);
  });

  test('runs its interceptor in the order written, and needs its parentheses', async () => {
    const events: string[] = [];
    const [First, Second] = ['first', 'second'].map((name) =>
      createDecorator({ module: defineModule({ interceptors: [noting(events, name)] }) }),
    );
    await (await start([reader('a', First(), Second())])).callTool('a');
    expect(events).toEqual(['wrap first', 'wrap second']);
    expect((await bootErrorOf(() => reader('a', First))).message).toContain('without its parentheses');
  });

  test('is true without a value, and merges its meta deeply', async () => {
    const Hidden = createDecorator({ meta: (isHidden) => ({ ui: { isHidden } }) });
    const View = createDecorator<string>({ meta: (uri) => ({ ui: { uri } }) });
    const meta = { ui: { size: 1 }, own: true };
    @Service()
    @Hidden()
    class Board {
      @Tool({ meta }) @View('ui://board') show(_: NoInput, { item }: Context) {
        return item!.meta;
      }
    }
    const app = await start([Board]);
    const merged = { ui: { size: 1, isHidden: true, uri: 'ui://board' }, own: true };
    expect([(await app.listTools())[0]._meta, (await app.callTool('show')).structuredContent]).toEqual([
      merged,
      merged,
    ]);
    expect(meta).toEqual({ ui: { size: 1 }, own: true });
  });

  test('checks each of its uses at boot, and is asked for no meta after an error', async () => {
    const asked: unknown[] = [];
    const Size = createDecorator<number>({
      check(size, _use, report) {
        if (size < 0) report.error('BAD_OPTION', 'is negative.', 'Give more.');
        if (size > 9) report.warn('LARGE', 'is large.', 'Give less.');
      },
      meta: (size, { item, isOnMethod }) => void asked.push([size, item.kind, item.name, isOnMethod]),
    });
    const { problems } = await bootErrorOf(() => start([classWith(Tool(), Size(-1))]));
    expect(problems).toEqual([{ code: 'BAD_OPTION', where: 'Subject.run', message: 'is negative. Give more.' }]);
    expect(asked).toEqual([]);

    @Service()
    @Size(1)
    class Sized {
      @Tool() @Size(10) own() {}
      @Prompt() shared() {
        return '';
      }
    }
    const { app, lines } = await startWatched([Sized]);
    expect(lines()).toEqual(['Sized.own: is large. Give less. [LARGE]']);
    expect(asked).toEqual([
      [10, 'tool', 'own', true],
      [1, 'prompt', 'shared', false],
    ]);
    expect((await app.listTools())[0]).not.toHaveProperty('_meta');
  });

  test('is found once on a method with two roles, with both its items', async () => {
    const app = await start([classWith(Tool({ name: 'a' }), Prompt({ name: 'b' }), Level('x'))]);
    const found = app.get(Discovery).methods(Level);
    expect(found.map(({ items }) => items.map(({ name }) => name).sort())).toEqual([['a', 'b']]);
  });

  test('brings its module only if it is used, and puts what it marks under the guards of that module', async () => {
    const Secret = createDecorator({ module: () => SecretModule });
    @UseGuards(Deny)
    @Module({ extensions: { 'test/secret': {} } })
    class SecretModule {}
    const extensionsOf = async (app: any) => (await app.request('server/discover')).capabilities.extensions;
    const app = await start([reader('secret', Secret()), reader('open')]);
    expect([await toolNames(app), await extensionsOf(app)]).toEqual([['open'], { 'test/secret': {} }]);
    expect(await extensionsOf(await start([reader('open')]))).toBeUndefined();
    expect((await bootErrorOf(() => createDecorator({ module: undefined }))).problems).toMatchObject([
      { code: 'NOT_A_MODULE' },
    ]);
  });

  test('on a service that no module lists is a boot error', async () => {
    @Service()
    class Jobs {
      @Level('x') run() {}
    }
    const { problems } = await bootErrorOf(() => start([{ provide: 'user', inject: [Jobs], useFactory: () => 1 }]));
    expect(problems).toMatchObject([{ code: 'UNLISTED_CLASS', where: 'Jobs' }]);
  });

  test('can be given to a test context', () => {
    const { item } = testContext({ item: { name: 'remove', values: [[Level, 'admin']] } });
    expect([item!.kind, item!.name, item!.get(Level)]).toEqual(['tool', 'remove', 'admin']);
    expect([testAcpContext({ item: {} }).item!.kind, testContext().item]).toEqual(['handler', undefined]);
  });
});

test('ctx.item says what each guard is judging, and stays so', async () => {
  const Level = createDecorator<string>();
  const contexts: Context[] = [];
  class Id {
    @IsString() id!: string;
  }
  @Service({ prefix: 'n_' })
  @UseGuards(
    class {
      canActivate = (ctx: any) => contexts.push(ctx) > 0;
    },
  )
  class Notes {
    @Tool({ annotations: { readOnlyHint: true } }) one() {}
    @Tool() two() {}
    @Resource('note://{id}') @Level('note') note(_id: Id) {}
    @ListResources('note://{id}') list() {
      return { resources: [] };
    }
    @Complete('note://{id}', 'id') @Level('ids') ids() {
      return [];
    }
    @OnRequest('ping') ping() {
      return {};
    }
  }
  const app = await start([Notes], { protocolVersion: LEGACY });
  await app.listTools();
  await app.request('resources/list');
  await app.request('completion/complete', {
    ref: { type: 'ref/resource', uri: 'note://{id}' },
    argument: { name: 'id', value: '' },
  });
  await app.request('resources/subscribe', { uri: 'note://1' });
  await app.request('ping');
  expect(
    contexts.map(({ method, item }) => [method, item!.kind, item!.name, item!.get(Level)].join(' ').trim()),
  ).toEqual([
    'tools/list tool n_one',
    'tools/list tool n_two',
    'resources/list resource note note',
    'resources/list resource note note',
    'completion/complete resource note note',
    'completion/complete resource note ids',
    'resources/subscribe resource note note',
    'ping handler ping',
  ]);
  expect([contexts[0].item!.annotations, contexts[2].item!.uri]).toEqual([{ readOnlyHint: true }, 'note://{id}']);
});

test('a prefix lets two subclasses of one base be served', async () => {
  class Topic {
    @IsIn(['x', 'y']) topic!: string;
  }
  abstract class Crud {
    abstract readonly table: string;
    @Tool() list() {
      return this.table;
    }
    @Prompt() explain(_input: Topic) {
      return this.table;
    }
    @Complete('explain', 'topic') topics() {
      return [this.table];
    }
  }
  @Service({ prefix: 'users_' })
  class Users extends Crud {
    table = 'users';
  }
  @Service({ prefix: 'posts_' })
  class Posts extends Crud {
    table = 'posts';
  }
  const app = await start([Users, Posts], { tools: { only: ['users_list', 'posts_*'] } });
  expect([await toolNames(app), textOf(await app.callTool('posts_list'))]).toEqual([
    ['users_list', 'posts_list'],
    'posts',
  ]);
  const ref = { type: 'ref/prompt', name: 'posts_explain' };
  expect(await app.request('completion/complete', { ref, argument: { name: 'topic', value: '' } })).toMatchObject({
    completion: { values: ['posts'] },
  });
});

test("a class with a v1 rule and a '*' handler keeps its module on v1, where the rule holds", async () => {
  @Service()
  class Rules {
    @OnRequest('*') log(_params: unknown, _ctx: unknown, next: any) {
      return next();
    }
    @OnRequest('session/request_permission') deny(params: any) {
      return Permission.reject(params);
    }
  }
  const chain = await closing(
    createTestChain(moduleOf([Rules]), {
      protocolVersion: V2.protocolVersion as 2,
      permissions: 'allow',
      async agent({ client, sessionId, say }) {
        say(((await client.request('session/request_permission', permission(sessionId))).outcome as any).optionId);
      },
    }),
  );
  expect([chain.client.protocolVersion, (await chain.prompt('Go')).text]).toEqual([1, 'reject_once 2']);
});

test("a call overtakes an async 'initialized' handler, but not a session's @OnStart", async () => {
  const never = gate();
  @Service({ scope: 'session' })
  class SetUp {
    done: string[] = [];
    @OnStart() async start() {
      await Promise.resolve();
      this.done.push('start');
    }
    @OnNotification('notifications/initialized') async initialized() {
      await never;
      this.done.push('handler');
    }
    @Tool() state() {
      return this.done.join();
    }
  }
  expect(textOf(await (await start([SetUp], { protocolVersion: LEGACY })).callTool('state'))).toBe('start');
});
