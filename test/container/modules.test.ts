import { EventEmitter } from 'node:events';
import { Readable } from 'node:stream';
import { IsString, Validate, ValidatorConstraint } from 'class-validator';
import {
  createServer,
  defineModule,
  Inject,
  Logger,
  Module,
  OnStart,
  OnStop,
  Service,
  Token,
  Tool,
  UseGuards,
} from 'ferrule';
import { describe, expect, test, vi } from 'vitest';
import { start, toolNames } from '../support/apps.js';
import { bootErrorOf } from '../support/boot.js';
import { memoryLogger } from '../support/logger.js';
import { textOf } from '../support/mcp-messages.js';
import { moduleOf } from '../support/modules.js';
import { startWatched } from '../support/warnings.js';

const Url = new Token<string>('url');

@Service()
class Http {
  constructor(@Inject(Url) readonly url: string) {}
}

const openHttp = (url: string) => defineModule({ providers: [Http, { provide: Url, useValue: url }] });
const http = (url: string) => defineModule({ providers: [Http, { provide: Url, useValue: url }], exports: [Http] });

/** A service whose one tool gives the URL of the `Http` that it got. */
function user(name: string) {
  @Service()
  class User {
    constructor(readonly http: Http) {}
    @Tool({ name }) url() {
      return this.http.url;
    }
  }
  return User;
}

const using = (name: string, ...imports: any[]) => defineModule({ name, imports, providers: [user(name)] });
const results = async (app: any) =>
  Promise.all((await toolNames(app)).map(async (name) => textOf(await app.callTool(name))));
const problemsOf = async (module: any, options = {}) => (await bootErrorOf(() => start(module, options))).problems;

describe('a module that is configured twice', () => {
  test('with exports, gives each importer its own', async () => {
    const { app, codes } = await startWatched({ imports: [using('crm', http('a')), using('billing', http('b'))] });
    expect([await results(app), codes()]).toEqual([['a', 'b'], []]);
  });

  test('without exports, shares the last, and says so', async () => {
    const { app, lines } = await startWatched({
      imports: [using('crm', openHttp('a')), using('billing', openHttp('b'))],
    });
    expect(await results(app)).toEqual(['b', 'b']);
    expect(lines()).toEqual([
      expect.stringMatching(/^crm.imports\[0\]: provides Token\(url\).*billing.imports\[0\].*`exports`/),
    ]);
  });

  test.each([
    [
      'the importer replaces the value',
      { imports: [using('crm', openHttp('a'))], providers: [{ provide: Url, useValue: 'b' }] },
    ],
    ['the importer configures it too', { imports: [using('crm', openHttp('a')), openHttp('b')] }],
    [
      'both give the same value',
      { imports: [using('crm', openHttp('b')), defineModule({ imports: [openHttp('b')] })] },
    ],
  ])('needs no warning where %s', async (_case, module) => {
    const { app, codes } = await startWatched(module);
    expect([await results(app), codes()]).toEqual([['b'], []]);
  });

  test("warns where an import's value beats its importer's", async () => {
    expect((await startWatched({ imports: [openHttp('b'), using('crm', openHttp('a'))] })).codes()).toEqual([
      'SHADOWED_PROVIDER',
    ]);
  });

  test('warns of a class that two open modules list, and would build differently', async () => {
    @Service()
    class Client {
      constructor(readonly http: Http) {}
    }
    const imports = ['a', 'b'].map((url) => defineModule({ imports: [http(url)], providers: [Client] }));
    expect((await startWatched({ imports })).codes()).toEqual(['SHADOWED_PROVIDER']);
  });
});

describe('exports', () => {
  test('never hide tools', async () => {
    const closed = defineModule({ imports: [http('a')], providers: [user('inner')], exports: [] });
    expect(await results(await start({ imports: [closed] }))).toEqual(['a']);
  });

  test('pass through open modules, and through those that export the module or the provider', async () => {
    const inner = http('b');
    const imports = [
      using('open', defineModule({ imports: [http('a')] })),
      using('module', defineModule({ imports: [inner], exports: [inner] })),
      using('provider', defineModule({ imports: [http('c')], exports: [Http] })),
      using('twice', inner, defineModule({ imports: [inner], exports: [inner] })),
    ];
    expect(await results(await start({ imports }))).toEqual(['a', 'b', 'c', 'b']);
  });

  test.each([
    ['is not exported', { imports: [defineModule({ imports: [http('a')], exports: [] })], providers: [user('x')] }],
    ['is exported to another', { imports: [http('a'), using('x')] }],
  ])('keep private a class that %s', async (_case, module) => {
    expect(await problemsOf(module)).toMatchObject([{ code: 'PRIVATE_PROVIDER', where: 'User' }]);
  });

  test('must not disagree, unless nobody asks', async () => {
    const imports = [http('a'), http('b')];
    await start({ imports });
    const message = expect.stringContaining('App.imports[0] and App.imports[1] both export');
    expect(await problemsOf({ imports, providers: [user('x')] })).toMatchObject([
      { code: 'AMBIGUOUS_PROVIDER', message },
    ]);
  });
});

describe('a service is looked for', () => {
  const own = { provide: Http, useValue: { url: 'own' } };
  const open = defineModule({ providers: [{ provide: Http, useValue: { url: 'open' } }] });
  const resolve = (token: unknown) => (token === Http ? { url: 'host' } : undefined);
  const app = (imports: any[], providers: any[], others: any[]) => ({
    imports: [...others, defineModule({ imports, providers: [user('x'), ...providers], exports: [] })],
    providers: [{ provide: Url, useValue: 'unlisted' }],
  });

  test.each([
    [
      'option',
      app([http('import')], [own], [open]),
      { providers: [{ provide: Http, useValue: { url: 'option' } }], resolve },
    ],
    ['own', app([http('import')], [own], [open]), { resolve }],
    ['import', app([http('import')], [], [open]), { resolve }],
    ['open', app([], [], [open]), { resolve }],
    ['host', app([], [], []), { resolve }],
    ['unlisted', app([], [], []), { resolve: () => undefined }],
  ])('in order, and found at: %s', async (place, module, options) => {
    expect(await results(await start(module, options))).toEqual([place]);
  });

  test.each([[undefined], [() => undefined]])(
    'and, if unlisted, built as its asker sees things',
    async (resolveOption) => {
      const built: string[] = [];
      @Service()
      class Clock {
        constructor() {
          built.push('clock');
        }
      }
      @Service()
      class Inner {
        constructor(readonly http: Http) {}
      }
      @Service()
      class Outer {
        constructor(inner: Inner, _clock: Clock) {
          built.push(inner.http.url);
        }
      }
      const asking = (url: string) =>
        defineModule({ imports: [http(url)], providers: [{ provide: url, inject: [Outer], useFactory: () => 1 }] });
      await start({ imports: [asking('a'), asking('b')] }, { resolve: resolveOption });
      expect(built).toEqual(['clock', 'a', 'b']);
    },
  );

  test('by a guard and a validator, from the module that uses them', async () => {
    @Service()
    class OnlyA {
      constructor(readonly http: Http) {}
      canActivate = () => this.http.url !== 'c';
    }
    @ValidatorConstraint()
    @Service()
    class IsUrl {
      constructor(readonly http: Http) {}
      validate = (value: string) => value === this.http.url;
    }
    class Input {
      @IsString() @Validate(IsUrl) url!: string;
    }
    const imports = ['a', 'b', 'c'].map((name) => {
      @Service()
      class Tools {
        @Tool({ name }) @UseGuards(OnlyA) check(_input: Input) {}
      }
      return defineModule({ imports: [http(name)], providers: [Tools] });
    });
    const started = await start({ imports });
    expect(await toolNames(started)).toEqual(['a', 'b']);
    const outcomes = await Promise.all(['a', 'b'].map((name) => started.callTool(name, { url: 'b' })));
    expect(outcomes.map(({ isError }) => isError)).toEqual([true, undefined]);
  });
});

test('the providers option replaces a private provider, and get finds it', async () => {
  const providers = [{ provide: Url, useValue: 'fake' }];
  const app = await start(
    { imports: [defineModule({ imports: [using('x', http('real'))], exports: [] })] },
    { providers },
  );
  expect([await results(app), app.get(Http).url]).toEqual([['fake'], 'fake']);
});

test('useExisting is another name for one instance, which starts once', async () => {
  abstract class Store {}
  @Service()
  class FileStore {
    starts = 0;
    @OnStart() start() {
      this.starts++;
    }
  }
  const app = await start([
    { provide: 'store', useExisting: Store },
    { provide: Store, useExisting: FileStore },
    FileStore,
  ]);
  expect(app.get('store')).toBe(app.get(FileStore));
  expect(app.get(Store)).toEqual({ starts: 1 });
  expect(await problemsOf([{ provide: 'a', useExisting: 'a' }])).toMatchObject([{ code: 'DEPENDENCY_CYCLE' }]);
  expect(await problemsOf([{ provide: 'a', useExisting: 'b' }])).toMatchObject([{ code: 'MISSING_PROVIDER' }]);
});

test("Logger is the app's logger", async () => {
  @Service()
  class Noisy {
    constructor(readonly logger: Logger) {}
  }
  const logger = memoryLogger();
  expect((await start([Noisy], { logger })).get(Noisy).logger).toBe(logger);
});

describe('resolve', () => {
  class Mailer {
    events: string[] = [];
    @OnStart() start() {
      this.events.push('start');
    }
    @OnStop() stop() {
      this.events.push('stop');
    }
  }
  @Service()
  class Letters {
    constructor(readonly mailer: Mailer) {}
  }
  @Service({ scope: 'request' })
  class Cards {
    constructor(readonly mailer: Mailer) {}
    @Tool() send() {
      return this.mailer.events.push('sent');
    }
  }

  test('may be async, is asked once at the start, and what it gives is neither started nor stopped', async () => {
    const mailer = new Mailer();
    const resolve = vi.fn(async () => mailer);
    createServer(moduleOf([Letters]), { resolve });
    expect(resolve).not.toHaveBeenCalled();
    const app = await start([Letters, Cards], { resolve });
    await app.callTool('send');
    await app.close();
    expect([resolve.mock.calls, mailer.events]).toEqual([[[Mailer]], ['sent']]);
  });

  test.each([
    [() => undefined, '`resolve` gave nothing'],
    [() => Promise.reject(new Error('Nest could not find it')), 'Nest could not find it'],
  ])('fails the start for what nobody has', async (resolve, cause) => {
    const message = expect.stringContaining(cause);
    expect(await problemsOf([Letters, Cards], { resolve })).toEqual([
      { code: 'MISSING_PROVIDER', where: 'Letters', message },
      { code: 'MISSING_PROVIDER', where: 'Cards', message },
    ]);
  });

  test('leaves a default in place, and still finds a cycle', async () => {
    @Service()
    class Optional {
      constructor(readonly mailer: Mailer = 'none' as never) {}
    }
    const resolve = () => undefined;
    expect((await start([Optional], { resolve })).get(Optional).mailer).toBe('none');
    @Service()
    class Egg {
      constructor(@Inject(() => Hen) readonly hen: unknown) {}
    }
    @Service()
    class Hen {
      constructor(readonly egg: Egg) {}
    }
    expect(await problemsOf([Hen], { resolve })).toMatchObject([{ code: 'DEPENDENCY_CYCLE' }]);
  });
});

describe('a constructor that is inherited', () => {
  test('from an undecorated class is warned of, with the fix', async () => {
    class Repository {
      constructor(readonly http: Http) {}
    }
    class Middle extends Repository {}
    @Service()
    class Users extends Middle {}
    expect((await startWatched([Users])).lines()).toEqual([
      expect.stringMatching(/^Users: .*Mark Repository with @Service\(\).*\[INHERITED_CONSTRUCTOR\]$/),
    ]);
  });

  test.each([EventEmitter, Readable, Error, Map])("from Node's own %o is not", async (Base: any) => {
    @Service()
    class Mine extends Base {}
    expect((await startWatched([Mine])).codes()).toEqual([]);
  });
});

test('a class module takes no guards as an option, since nothing would read them', async () => {
  @Module({ guards: [] } as never)
  class App {}
  expect(await problemsOf(App)).toMatchObject([{ code: 'BAD_OPTION', where: 'App' }]);
});

test("a failed start of an async factory's service leaves no rejection unhandled", async () => {
  class Pool {
    @OnStart()
    async open() {
      throw new Error('No database');
    }
  }
  const unhandled: unknown[] = [];
  const note = (error: unknown) => unhandled.push(error);
  process.on('unhandledRejection', note);
  await expect(start([{ provide: new Token('pool'), useFactory: async () => new Pool() }])).rejects.toThrow(
    'No database',
  );
  await new Promise(setImmediate);
  process.off('unhandledRejection', note);
  expect(unhandled).toEqual([]);
});
