import * as ferrule from 'ferrule';
import { Inject, OnStart, OnStop, Service, Tool } from 'ferrule';
import { createTestApp } from 'ferrule/testing';
import { setImmediate as tick } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import ts from 'typescript';
import { describe, expect, it } from 'vitest';
import { boot, bootErrorOf } from '../support/boot.js';
import { moduleOf } from '../support/modules.js';

/** Compiles and runs a user's file with other compiler options than ours. It must export `providers`. */
function providersIn(source: string, compilerOptions: ts.CompilerOptions): unknown[] {
  const { outputText } = ts.transpileModule(`import { Inject, Service, Tool } from 'ferrule';\n${source}`, {
    compilerOptions: { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2022, ...compilerOptions },
  });
  const exports = { providers: [] };
  new Function('require', 'exports', outputText)(() => ferrule, exports);
  return exports.providers;
}

const STORE = '@Service() class Store {}';

describe('code compiled without type metadata', () => {
  it.each([
    ['a constructor', '@Service() class Notes { constructor(store: Store) { throw new Error("built"); } }'],
    ['an explicit @Inject', '@Service() class Notes { constructor(@Inject(() => Store) store: Store) {} }'],
    ['a tool', '@Service() class Notes { @Tool() list() {} }'],
  ])('fails for %s, naming the class and a runner that works', async (_what, source) => {
    const providers = providersIn(`${STORE} ${source} export const providers = [Notes];`, {
      experimentalDecorators: true,
    });
    const { problems } = await bootErrorOf(() => boot(...providers));
    expect(problems).toEqual([{ code: 'NO_METADATA', where: 'Notes', message: expect.stringMatching(/tsc.*tsx/) }]);
  });

  it('never gets the container in place of a defaulted parameter', async () => {
    const source = '@Service() class Notes { constructor(readonly limit = 5) {} } export const providers = [Notes];';
    const [Notes] = providersIn(source, { experimentalDecorators: true });
    const app = await createTestApp(moduleOf([Notes]));
    expect(await app.get(Notes as any)).toEqual({ limit: 5 });
    await app.close();
  });
});

describe('a mistake in wiring', () => {
  it.each([STORE, 'class Notes { @Tool() list() {} }'])('is found in %s under standard decorators', async (source) => {
    const { problems } = await bootErrorOf(() => providersIn(source, {}));
    expect(problems).toMatchObject([{ code: 'STANDARD_DECORATORS' }]);
    expect(problems[0]!.message).toContain('experimentalDecorators');
  });

  it('is found where a dependency is imported with `import type`', async () => {
    const source = `import type { Store } from './store.js';
      @Service() class Notes { constructor(store: Store) {} }
      export const providers = [Notes];`;
    const providers = providersIn(source, { experimentalDecorators: true, emitDecoratorMetadata: true });
    const { message } = await bootErrorOf(() => boot(...providers));
    expect(message).toMatch(/^Notes: constructor parameter 1 .* without `type`.*\[UNKNOWN_DEPENDENCY\]$/);
  });

  it('is shown with its chain where constructors form a cycle', async () => {
    @Service()
    class Orders {
      constructor(@Inject(() => Invoices) readonly invoices: unknown) {}
    }
    @Service()
    class Customers {
      constructor(readonly orders: Orders) {}
    }
    @Service()
    class Invoices {
      constructor(readonly customers: Customers) {}
    }
    const { problems } = await bootErrorOf(() => boot(Orders));
    expect(problems.map(({ code }) => code)).toEqual(['DEPENDENCY_CYCLE']);
    expect(problems[0]!.message).toContain('Orders -> Invoices -> Customers -> Orders');
  });
});

describe('@OnStart', () => {
  function appThatStarts(events: string[], failure?: Error) {
    @Service()
    class Database {
      @OnStart() async open() {
        await tick();
        events.push('database open');
      }
      @OnStop() async close() {
        await tick();
        events.push('database closed');
      }
    }
    @Service()
    class Notes {
      constructor(readonly database: Database) {}

      @OnStart() async load() {
        await tick();
        if (failure) throw failure;
        events.push('notes loaded');
      }
      @OnStop() save() {
        events.push('notes saved');
      }
      @Tool() list() {
        events.push('request');
      }
    }
    return moduleOf([Notes]);
  }

  it('is awaited before the first request, dependencies first', async () => {
    const events: string[] = [];
    const app = await createTestApp(appThatStarts(events));
    await app.callTool('list', {});
    await app.close();
    expect(events).toEqual(['database open', 'notes loaded', 'request', 'notes saved', 'database closed']);
  });

  it('stops what had started if it fails', async () => {
    const events: string[] = [];
    const server = ferrule.createServer(appThatStarts(events, new Error('no such table')));
    await expect(server.listen({ port: 0 })).rejects.toThrow('no such table');
    expect(events).toEqual(['database open', 'database closed']);
  });
});

it('retains no request-scoped service after 10,000 requests', async () => {
  const made: WeakRef<object>[] = [];
  let stopped = 0;
  @Service({ scope: 'request' })
  class Visit {
    @Tool() visit() {
      made.push(new WeakRef(this));
    }
    @OnStop() leave() {
      stopped++;
    }
  }
  const app = await createTestApp(moduleOf([Visit]));
  for (let count = 0; count < 10_000; count++) await app.callTool('visit', {});

  setFlagsFromString('--expose-gc');
  // A weak reference holds its target until the current job ends.
  await tick();
  (runInNewContext('gc') as () => void)();
  expect([made.length, stopped]).toEqual([10_000, 10_000]);
  expect(made.filter((reference) => reference.deref())).toEqual([]);
  await app.close();
});
