import { OnStart, OnStop, Service, Tool, UseGuards } from 'ferrule';
import { Container, Inject, InjectMany, Token, Service as TypediService } from 'typedi';
import { describe, expect, test } from 'vitest';
import { start, toolNames } from '../support/apps.js';
import { boot, bootErrorOf } from '../support/boot.js';
import { commandToRun } from '../support/commands.js';
import { textOf } from '../support/mcp-messages.js';
import { runProcess } from '../support/processes.js';
import { startWatched } from '../support/warnings.js';

/** A provider, under the name `holder`, of whatever the app injects for an identifier. */
const holding = (id: any) => ({ provide: 'holder', inject: [id], useFactory: (service: unknown) => ({ service }) });
const held = (app: any) => app.get('holder').service;

describe.each([
  ["ferrule's", Service],
  ["typedi's", TypediService],
])('a class with %s @Service', (_whose, Marked: any) => {
  function pool() {
    @Marked()
    class Pool {
      constructor(public url = 'default') {}
    }
    return Pool;
  }

  test.each([
    ['a fake', () => ({ url: 'fake' })],
    ['an instance', (Pool: any) => new Pool('prod')],
    ['the instance that typedi built', (Pool: any) => Container.get(Pool)],
  ])('is injected as what Container.set was given: %s', async (_what, make) => {
    const Pool = pool();
    const given = make(Pool);
    Container.set(Pool, given);
    const { app, codes } = await startWatched([holding(Pool)]);
    expect(held(app)).toBe(given);
    expect(codes()).toEqual([]);
  });

  test('is built again once Container.set is undone', async () => {
    const Pool = pool();
    Container.set(Pool, { url: 'fake' });
    Container.set({ id: Pool, type: Pool });
    expect(held(await start([holding(Pool)])).url).toBe('default');
  });

  test('that a module lists is built, and the warning names the providers option', async () => {
    const Pool = pool();
    Container.set(Pool, { url: 'fake' });
    const { app, lines } = await startWatched([Pool]);
    expect(app.get(Pool).url).toBe('default');
    expect(lines()).toEqual([expect.stringMatching(/^Pool: .*`providers` option.*\[IGNORED_CONTAINER_SET\]$/)]);
    const providers = [{ provide: Pool, useValue: { url: 'option' } }];
    expect((await startWatched([Pool], { providers })).codes()).toEqual([]);
  });

  test.each([
    ['listed', (Pool: any) => [Pool]],
    ['injected', (Pool: any) => [holding(Pool)]],
  ])('that Container.get configured, and is %s, gets a warning', async (_how, providers) => {
    const Pool = pool();
    Container.get(Pool).url = 'configured';
    const { app, codes } = await startWatched(providers(Pool));
    expect([app.get(Pool).url, codes()]).toEqual(['default', ['SECOND_INSTANCE']]);
  });

  test("is typedi's own instance, and not the app's, for Container.get in a tool", async () => {
    const Pool = pool();
    @Service()
    class Tools {
      @Tool() url() {
        return Container.get(Pool).url;
      }
    }
    const app = await start([Pool, Tools]);
    app.get(Pool).url = 'ours';
    expect(textOf(await app.callTool('url'))).toBe('default');
  });
});

test('Container.set provides an abstract class, and a guard', async () => {
  abstract class Clock {
    constructor(readonly zone: string) {}
  }
  class Closed {
    canActivate = () => false;
  }
  @Service()
  class Tools {
    @Tool() @UseGuards(Closed) open() {}
  }
  const clock = { zone: 'UTC' };
  Container.set(Clock as any, clock);
  Container.set(Closed, { canActivate: () => true });
  const app = await start([holding(Clock), Tools]);
  expect([held(app), await toolNames(app)]).toEqual([clock, ['open']]);
});

test('Container.set counts though it ran before ferrule was loaded', async () => {
  const { stdout, stderr } = await runProcess(commandToRun('test/container/fixtures/set-early.ts'));
  expect({ stdout, stderr }).toEqual({ stdout: 'prod\n', stderr: '' });
});

describe('a class that typedi knows and a module lists is one instance, started once', () => {
  const token = new Token('db');
  test.each([
    ['global', { global: true }, undefined],
    ['a token', token, token],
    ['a name', 'the db', 'the db'],
    ['an id', { id: 'db by id', global: true }, 'db by id'],
  ])('with %s', async (_how, options: any, id) => {
    const events: string[] = [];
    @TypediService(options)
    class Db {
      @OnStart() open() {
        events.push('open');
      }
      @OnStop() close() {
        events.push('close');
      }
      @Tool() query() {}
    }
    const { app, codes } = await startWatched([holding(id ?? Db), Db]);
    expect(held(app)).toBe(app.get(Db));
    expect([await toolNames(app), codes()]).toEqual([['query'], []]);
    await app.close();
    expect(events).toEqual(['open', 'close']);
  });
});

describe('a global service', () => {
  function db() {
    const events: string[] = [];
    @TypediService({ global: true })
    class Db {
      @OnStart() open() {
        events.push('open');
      }
      @OnStop() close() {
        events.push('close');
      }
    }
    return { Db, events };
  }

  test.each([true, false])(
    'is shared by Container.get and all apps, and stops with the last (listed: %s)',
    async (isListed) => {
      const { Db, events } = db();
      const providers = [holding(Db), ...(isListed ? [Db] : [])];
      const [first, second] = [await start(providers), await start(providers)];
      expect(new Set([held(first), held(second), Container.get(Db)]).size).toBe(1);
      await first.close();
      expect(events).toEqual(['open']);
      await second.close();
      expect(events).toEqual(['open', 'close']);
    },
  );

  test('keeps what Container.get did to it before boot', async () => {
    const { Db } = db();
    const early = Container.get(Db);
    const { app, codes } = await startWatched([Db]);
    expect([app.get(Db) === early, codes()]).toEqual([true, []]);
  });

  test("that a module lists gets the app's providers, and is new for the next app", async () => {
    @TypediService({ global: true })
    class Db {
      constructor(@Inject('db url') readonly url: string) {}
    }
    for (const url of ['one', 'two']) {
      const app = await start([Db, { provide: 'db url', useValue: url }]);
      expect(app.get(Db).url).toBe(url);
      await app.close();
    }
  });
});

describe('an injecting decorator', () => {
  test('@InjectMany gets every service under its token, each started', async () => {
    const Plugins = new Token('plugins');
    class Plugin {
      isStarted = false;
      @OnStart() start() {
        this.isStarted = true;
      }
    }
    @TypediService({ id: Plugins, multiple: true })
    class First extends Plugin {}
    @TypediService({ id: Plugins, multiple: true })
    class Second extends Plugin {}
    Container.set({ id: Plugins, value: 'third', multiple: true });
    @Service()
    class Host {
      @InjectMany(new Token('none')) none!: unknown[];
      constructor(@InjectMany(Plugins) readonly plugins: any[]) {}
    }
    const app = await start([Host, Second]);
    const { plugins, none } = app.get(Host);
    expect([plugins, none]).toEqual([[{ isStarted: true }, { isStarted: true }, 'third'], []]);
    expect([plugins[0] instanceof First, plugins[1] === app.get(Second)]).toEqual([true, true]);
  });

  const injecting =
    (value: (container: any) => unknown): any =>
    (object: any, propertyName?: string, index?: number) =>
      Container.registerHandler({ object, propertyName, index, value });

  test("on Container.registerHandler gets its value, from the app's own services", async () => {
    class Settings {
      read = (key: string) => `real ${key}`;
    }
    @Service()
    class Api {
      @injecting((container) => `${container.get(Settings).read('key')}!`) key!: string;
      constructor(
        @injecting(() => 5) readonly retries: number,
        @injecting((container) => container.get(Settings).read('url')) readonly url: string,
      ) {}
    }
    const providers = [{ provide: Settings, useValue: { read: (key: string) => `fake ${key}` } }];
    expect((await start([Api, Settings], { providers })).get(Api)).toEqual({
      key: 'fake key!',
      retries: 5,
      url: 'fake url',
    });
  });

  test('that asks for something else each time is refused by name', async () => {
    let asks = 0;
    @Service()
    class Fickle {
      constructor(@injecting((container) => (asks++ ? container.get('late') : 0)) readonly value: unknown) {}
    }
    await expect(start([Fickle])).rejects.toThrow("Fickle: the decorator on constructor parameter 1 asks for 'late'");
  });

  test('on properties may form a cycle, from whichever end it is built', async () => {
    @Service()
    class Parent {
      @Inject(() => Child) child!: any;
    }
    @Service()
    class Child {
      constructor(readonly parent: Parent) {}
    }
    for (const first of [Parent, Child]) {
      const app = await start([first]);
      expect([app.get(Parent).child === app.get(Child), app.get(Child).parent === app.get(Parent)]).toEqual([
        true,
        true,
      ]);
    }
  });
});

test("a typedi factory's container gives the app's services", async () => {
  @TypediService({ factory: (container: any) => ({ url: container.get('factory url') }) })
  class Client {}
  expect((await start([Client, { provide: 'factory url', useValue: 'ours' }])).get(Client)).toEqual({ url: 'ours' });
});

test("a token given to ferrule's @Service is refused by name", async () => {
  @Service(new Token('db') as never)
  class Db {}
  const { message } = await bootErrorOf(() => boot(Db));
  expect(message).toMatch(/^Db: gives Token\(db\) to ferrule's @Service.*useExisting: Db/);
});

test('a class that loaded before reflect-metadata is told to import that first', async () => {
  const { stdout } = await runProcess(commandToRun('test/container/fixtures/loads-early.ts'));
  expect(stdout).toMatch(/^Early: .*import 'reflect-metadata'` first.*\[NO_METADATA\]/);
});
