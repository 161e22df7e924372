import { createRequire } from 'node:module';
import { IsString } from 'class-validator';
import {
  Catalog,
  createDecorator,
  createServer,
  defineModule,
  Module,
  OnRequest,
  OnStart,
  Service,
  SessionCatalog,
  Tool,
  UseGuards,
  UseInterceptors,
} from 'ferrule';
import { openapi } from 'ferrule/openapi';
import { Container, Service as TypediService } from 'typedi';
import { describe, expect, it } from 'vitest';
import { WARNING_CODES, type WarningCode } from '../../src/common/warnings.js';
import { closing } from '../support/clean-up.js';
import { memoryLogger } from '../support/logger.js';
import { classWith, type ModuleLike, moduleOf } from '../support/modules.js';
import { startWatched } from '../support/warnings.js';

class Rule {
  canActivate = () => true;
  intercept = (_input: unknown, _ctx: unknown, next: any) => next();
}

const decorated = (type: any, ...decorators: any[]): any => Reflect.decorate(decorators, type);
const plain = (...decorators: any[]) => decorated(class Plain {}, ...decorators);
const needing = (id: any, scope?: any) => ({ provide: 'user', scope, inject: [id], useFactory: () => 1 });

/** Nest keeps a method's guards on its function, and a class's on the class. */
const nests = (key: string) => (target: any, _name?: string, descriptor?: any) =>
  void Reflect.defineMetadata(key, [Rule], descriptor?.value ?? target);

function adding(item: object, scope?: any) {
  @Service({ scope })
  class Adder {
    constructor(catalog: Catalog) {
      catalog.add({ kind: 'tool', name: 'added', handler: () => 1, ...item });
    }
  }
  return Adder;
}

function withMethod(decorator: any) {
  const type = classWith(decorator);
  return decorated(type, Module());
}

type Mistake = [what: string, where: string, module: () => ModuleLike, options?: object];

class Grouped {
  @IsString({ groups: ['create'] }) name!: string;
}

/** The library's UMD build is a whole copy of it. */
function decoratedByOtherCopy() {
  const other = createRequire(import.meta.url)('class-validator/bundles/class-validator.umd.js');
  class Foreign {
    @other.IsString() name!: string;
  }
  return Foreign;
}

const MISTAKES: Record<WarningCode, Mistake[]> = {
  IGNORED_DECORATOR: [
    ['a tool on a module', 'Subject.run', () => withMethod(Tool())],
    ['a hook on a module', 'Subject.run', () => withMethod(OnStart())],
    ['guards on a class with nothing to guard', 'Plain', () => [plain(UseGuards(Rule))]],
    ['a custom decorator on such a class', 'Plain', () => [needing(plain(Service(), createDecorator()()))]],
    [
      'guards on a module that is only imported',
      'App.imports[0]',
      () => ({ imports: [defineModule({ guards: [Rule] })], providers: [classWith(Tool())] }),
    ],
    [
      'interceptors on a module of handlers',
      'App',
      () => decorated(moduleOf([classWith(OnRequest('ping'))]), UseInterceptors(Rule)),
    ],
    ['a custom decorator on a method that nothing calls', 'Subject.run', () => [classWith(createDecorator()())]],
    ['guards on an input class', 'Plain', () => [classWith(Tool({ input: plain(UseGuards(Rule)) }))]],
    ['guards on a hook', 'Subject', () => [classWith(OnStart(), UseGuards(Rule))]],
    [
      'guards on a hook beside a tool',
      'Tools.run',
      () => {
        class Tools extends classWith(OnStart(), UseGuards(Rule)) {
          @Tool() other() {}
        }
        return [Tools];
      },
    ],
    [
      'interceptors on a class of handlers',
      'Subject',
      () => [decorated(classWith(OnRequest('ping')), UseInterceptors(Rule))],
    ],
    [
      "a decorator's interceptor on a handler",
      'Subject.run',
      () => [classWith(OnRequest('ping'), createDecorator({ module: defineModule({ interceptors: [Rule] }) })())],
    ],
    [
      "a tool on a factory's result",
      'Subject',
      () => [{ provide: 'tools', useFactory: () => new (classWith(Tool()))() }],
    ],
    [
      'guards on a subclass that stands in as a value',
      'Sub',
      () => {
        const Base = classWith(Tool());
        return [{ provide: Base, useValue: new (decorated(class Sub extends Base {}, UseGuards(Rule)))() }];
      },
    ],
    [
      'a hook on a transient service',
      'Subject.run',
      () => [decorated(classWith(OnStart()), TypediService({ transient: true }))],
    ],
  ],
  IGNORED_OPTION: [
    ['a scope on a value', 'App.providers[0]', () => [{ provide: 'one', useValue: 1, scope: 'request' }]],
    ['inject on a class', 'App.providers[0]', () => [{ provide: Rule, useClass: Rule, inject: [] }]],
    ['a prefix with no tool', 'Plain', () => [plain(Service({ prefix: 'x_' }))]],
  ],
  FOREIGN_DECORATOR: [
    ["Nest's guard on a tool", 'Subject.run', () => [classWith(Tool(), nests('__guards__'))]],
    ["Nest's guard on its class", 'Subject.run', () => [decorated(classWith(Tool()), nests('__guards__'))]],
    ["Nest's guard on its module", 'Subject.run', () => decorated(moduleOf([classWith(Tool())]), nests('__guards__'))],
    [
      "Nest's guard under a root guard of ours",
      'Subject.run',
      () => defineModule({ guards: [Rule], providers: [classWith(Tool(), nests('__guards__'))] }),
    ],
    ["Nest's global guard", 'APP_GUARD', () => [{ provide: 'APP_GUARD', useClass: Rule }]],
    [
      "Nest's hook",
      'Db.onModuleInit',
      () => [
        class Db {
          onModuleInit() {}
        },
      ],
    ],
    ["Nest's interceptor", 'Subject.run', () => [classWith(Tool(), nests('__interceptors__'))]],
  ],
  SHADOWED_PROVIDER: [
    [
      'two values',
      'App.imports[0]',
      () => ({ imports: [1, 2].map((useValue) => defineModule({ providers: [{ provide: 'n', useValue }] })) }),
    ],
  ],
  INHERITED_CONSTRUCTOR: [
    [
      'an undecorated parent',
      'Child',
      () => {
        class Parent {
          constructor(readonly rule: Rule) {}
        }
        return [class Child extends Parent {}];
      },
    ],
  ],
  IGNORED_CONTAINER_SET: [
    [
      'a listed value',
      "'listed twice'",
      () => (Container.set('listed twice', 1), [{ provide: 'listed twice', useValue: 2 }]),
    ],
  ],
  SECOND_INSTANCE: [['an eager service', 'Plain', () => [plain(TypediService({ eager: true }))]]],
  RESOLVE_FAILED: [
    [
      'a host that throws for a guard',
      'Rule',
      () => [classWith(Tool(), UseGuards(Rule))],
      { resolve: () => Promise.reject(new Error('Unknown')) },
    ],
  ],
  GUARDED_SHARED_HANDLER: ['tools/list', '*'].map((method) => [
    `a handler of ${method}`,
    'Subject.run',
    () => ({ imports: [defineModule({ guards: [Rule], imports: [moduleOf([classWith(OnRequest(method as any))])] })] }),
    { protocolVersion: '2026-07-28' },
  ]),
  RULE_IN_ONE_VERSION: [
    [
      'a permission rule in v1 alone',
      'Subject.run',
      () => [classWith(OnRequest('session/request_permission'), OnRequest('session/new', { protocol: 'acp2' }) as any)],
    ],
  ],
  SESSION_ITEM_IN_CATALOG: [
    ['a session service', 'Adder', () => [adding({}, 'session')], { protocolVersion: '2025-11-25' }],
  ],
  UNCHECKABLE_SCOPES: [],
  UNCLEAR_TYPE: [['an output class with no field', 'Blank', () => [classWith(Tool({ output: class Blank {} }))]]],
  MIXED_GROUPS: [['a rule in a group', 'Subject.run', () => [classWith(Tool({ input: Grouped }))]]],
  SECOND_COPY: [
    ['a rule of another class-validator', 'Foreign', () => [classWith(Tool({ input: decoratedByOtherCopy() }))]],
  ],
  MINIFIED_NAME: [],
  PLAIN_RESULT: [],
  SKIPPED_OPERATION: [
    [
      'a reference that leads nowhere',
      'OpenApi',
      () => {
        const paths = { '/pets': { get: { parameters: [{ $ref: '#/nowhere' }] } } };
        return { imports: [openapi({ document: { openapi: '3.1.0', paths }, baseUrl: 'http://127.0.0.1' })] };
      },
    ],
  ],
  UNMATCHED_FILTER: [
    [
      'a name beside session items',
      'options.tools.except',
      () => [needing(SessionCatalog, 'session')],
      { tools: { except: ['delte_*'], only: ['*'] } },
    ],
  ],
};

/** These show only while the app serves, or in a bundle, and have tests of their own. */
const LATER: WarningCode[] = ['UNCHECKABLE_SCOPES', 'PLAIN_RESULT', 'MINIFIED_NAME'];

describe.each(WARNING_CODES.filter((code) => !LATER.includes(code)))('%s', (code) => {
  it('has a test', () => expect(MISTAKES[code]).not.toEqual([]));

  it.each(MISTAKES[code])('is logged once, and alone, for %s', async (_what, where, module, options) => {
    const { lines } = await startWatched(module(), options);
    expect(lines().map((line) => /^(.*?): .+ \[(\w+)\]$/.exec(line)?.slice(1))).toEqual([[where, code]]);
  });
});

it('UNCHECKABLE_SCOPES is logged for an item that is added to a server without auth', async () => {
  const logger = memoryLogger();
  await closing(createServer(moduleOf([adding({ scopes: ['admin'] })]), { logger })).listen({ port: 0 });
  expect(logger.lines).toEqual([expect.stringMatching(/^Catalog.add\(added\): .*`auth`.*\[UNCHECKABLE_SCOPES\]$/)]);
});

it.each<[string, () => ModuleLike]>([
  ["Nest's guard beside one of ours", () => [classWith(Tool(), nests('__guards__'), UseGuards(Rule))]],
  [
    "a shared handler under the root's guards",
    () => defineModule({ guards: [Rule], imports: [moduleOf([classWith(OnRequest('tools/list'))])] }),
  ],
  [
    'a custom method in a guarded module',
    () => ({
      imports: [
        defineModule({ guards: [Rule], providers: [classWith(OnRequest('x/y' as any, { protocol: 'mcp' } as any))] }),
      ],
    }),
  ],
])('gives no warning for %s', async (_what, module) => {
  expect((await startWatched(module())).codes()).toEqual([]);
});
