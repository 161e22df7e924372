import { IsArray, IsInt, IsOptional, IsString, ValidateNested } from 'class-validator';
import {
  Complete,
  type Context,
  createDecorator,
  createServer,
  Describe,
  Inject,
  ListResources,
  Module,
  OnNotification,
  OnRequest,
  Resource,
  Service,
  Session,
  Token,
  Tool,
  UseGuards,
} from 'ferrule';
import { openapi } from 'ferrule/openapi';
import { skills } from 'ferrule/skills';
import { createTestApp } from 'ferrule/testing';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { BOOT_CODES, type BootCode } from '../../src/api/boot-error.js';
import { WARNING_CODES } from '../../src/common/warnings.js';
import { boot, bootErrorOf } from '../support/boot.js';
import { classWith, moduleOf } from '../support/modules.js';
import { inCheckout } from '../support/paths.js';

/** Boots a tool whose input has one field, of this reflected type and with these decorators. */
function bootField(reflected: unknown, ...decorators: any[]) {
  class Input {}
  Reflect.decorate([...decorators, Reflect.metadata('design:type', reflected)], Input.prototype, 'field');
  return boot(classWith(Tool({ input: Input })));
}

class Open {
  canActivate = () => true;
}

const needing = (id: any) => ({ provide: 'user', inject: [id], useFactory: () => 1 });

class NoteId {
  @IsString() id!: string;
}

type Mistake = [where: string, provoke: () => unknown];

const MISTAKES: Record<BootCode, Mistake[]> = {
  NOT_A_MODULE: [
    ['The root module', () => createServer(Open)],
    [
      'App.imports[0]',
      () => {
        @Module({ imports: [undefined as never] })
        class App {}
        createServer(App);
      },
    ],
  ],
  BAD_PROVIDER: [
    ['App.providers[0]', () => boot({ provide: 'name' })],
    ['App.providers[0]', () => boot(moduleOf([]))],
    ['Subject.run', () => boot(classWith(Tool(), UseGuards(new Open() as never)))],
  ],
  BAD_OPTION: [
    ['Open', () => boot({ provide: Open, useClass: Open, scope: 'forever' })],
    ['options.allowedOrigins', () => createServer(moduleOf([]), { allowedOrigins: '*' as never })],
    ['Subject.run', () => boot(classWith(Tool({ timeoutMs: -1 })))],
    ['Subject.run', () => boot(classWith(Tool({ questions: 'wait', task: 'optional' })))],
    ['Subject.run', () => boot(classWith(Tool({ questions: 'replay' as never })))],
    ['Subject.run', () => boot(classWith(Tool({ groups: ['create'] })))],
    ['App', () => createServer(moduleOf({ extensions: { 'test/on': true as never } }))],
    ['options.resolve', () => createServer(moduleOf([]), { resolve: {} as never })],
    ['Subject.run', () => boot(classWith(OnRequest('ping', { protocol: 'http' as never })))],
  ],
  NO_METADATA: [
    [
      'Unmarked',
      () => {
        class Unmarked {
          constructor(readonly open: Open) {}
        }
        boot(Unmarked);
      },
    ],
  ],
  STANDARD_DECORATORS: [
    ['run', () => (Tool() as any)(() => 'ok', { kind: 'method', name: 'run' })],
    ['query', () => (Describe('Words') as any)(undefined, { kind: 'field', name: 'query' })],
  ],
  MISPLACED_DECORATOR: [
    ['Subject.run', () => boot(classWith(UseGuards(Open)))],
    [
      'Static.run',
      () => {
        class Static {
          @Tool() static run() {}
        }
        boot(Static);
      },
    ],
  ],
  UNKNOWN_DEPENDENCY: [
    [
      'Client',
      () => {
        @Service()
        class Client {
          constructor(readonly url: string) {}
        }
        boot(Client);
      },
    ],
  ],
  MISSING_PROVIDER: [
    ["'pool'", () => boot({ provide: 'pool', useFactory: () => 1, inject: [Open] })],
    [
      'Client',
      () => {
        @Service()
        class Client {
          constructor(@Inject(new Token('url')) readonly url: string) {}
        }
        boot(Client);
      },
    ],
  ],
  PRIVATE_PROVIDER: [
    [
      "'user'",
      () =>
        createServer(moduleOf({ imports: [moduleOf({ providers: [Open], exports: [] })], providers: [needing(Open)] })),
    ],
  ],
  AMBIGUOUS_PROVIDER: [
    [
      "'user'",
      () => {
        const imports = [1, 2].map(() => moduleOf({ providers: [Open], exports: [Open] }));
        createServer(moduleOf({ imports, providers: [needing(Open)] }));
      },
    ],
  ],
  BAD_EXPORT: [
    ['App.exports[0]', () => createServer(moduleOf({ exports: [Open] }))],
    ['App.exports[0]', () => createServer(moduleOf({ exports: [moduleOf([])] }))],
    ['App.exports[0]', () => createServer(moduleOf({ exports: [undefined as never] }))],
  ],
  AMBIGUOUS_VALUE: [
    [
      'Subject.run',
      () => {
        const [Level, shared] = [createDecorator<number>(), moduleOf([classWith(Tool())])];
        const imports = [1, 2].map((level) => Reflect.decorate([Level(level)], moduleOf({ imports: [shared] })) as any);
        createServer(moduleOf({ imports }));
      },
    ],
  ],
  UNLISTED_CLASS: [
    ['Subject', () => boot({ provide: 'tools', useValue: new (classWith(Tool()))() })],
    [
      'Subject',
      () => {
        const Subject = classWith(Tool());
        Service()(Subject);
        boot({ provide: 'user', useFactory: () => 1, inject: [Subject] });
      },
    ],
  ],
  DEPENDENCY_CYCLE: [["'self'", () => boot({ provide: 'self', useFactory: () => 1, inject: ['self'] })]],
  SCOPE_MISMATCH: [
    [
      'Cache',
      () => {
        @Service()
        class Cache {
          constructor(readonly session: Session) {}
        }
        boot(Cache);
      },
    ],
  ],
  BAD_NAME: [
    ['Subject.run', () => boot(classWith(Tool({ name: 'bad name' })))],
    ['Subject.run', () => boot(classWith(Tool({ name: 'x'.repeat(129) })))],
  ],
  DUPLICATE_NAME: [
    ['Subject.run', () => boot(classWith(Tool()), classWith(Tool()))],
    ['Subject.run', () => boot(classWith(Resource('note://a')), classWith(Resource('note://a')))],
  ],
  UNKNOWN_NAME: [
    ['Subject.run', () => boot(classWith(Complete('missing', 'id')))],
    ['Subject.run', () => boot(classWith(ListResources('note://{id}')))],
    ['options.tools.only', () => createServer(moduleOf([classWith(Tool())]), { tools: { only: ['ran'] } })],
  ],
  BAD_TEMPLATE: [
    ['Subject.run', () => boot(classWith(Resource('note://{id')))],
    ['Subject.run', () => boot(classWith(Resource('note://all', { input: NoteId })))],
  ],
  BAD_HEADER: [['Subject.run', () => bootField(String, IsString(), Describe('Where', { 'x-mcp-header': 'a b' }))]],
  UNKNOWN_INPUT: [
    [
      'Notes.list',
      () => {
        class Notes {
          @Tool() list(ctx: Context) {
            return ctx.method;
          }
        }
        boot(Notes);
      },
    ],
  ],
  PROTOCOL_NEEDED: [
    ['Subject.run', () => boot(classWith(OnRequest('initialize')))],
    ['Subject.run', () => boot(classWith(OnRequest('tools/lsit' as never)))],
  ],
  WRONG_HANDLER: [
    ['Subject.run', () => boot(classWith(OnNotification('tools/call' as never)))],
    ['Subject.run', () => boot(classWith(OnRequest('session/prompt', { from: 'agent' })))],
  ],
  NO_ACP_VERSION: [
    [
      'Subject',
      () => boot(classWith(OnRequest('session/prompt')), classWith(OnRequest('session/prompt', { protocol: 'acp2' }))),
    ],
  ],
  SCOPES_WITHOUT_AUTH: [['Subject.run', () => boot(classWith(Tool({ scopes: ['notes'] }))).listen({ port: 0 })]],
  UNTYPED_FIELD: [['Input.field', () => bootField(Object, IsOptional())]],
  UNTYPED_ARRAY: [['Input.field', () => bootField(Array, IsArray())]],
  MISSING_TYPE: [['Input.field', () => bootField(NoteId, ValidateNested())]],
  CONFLICTING_RULES: [['Input.field', () => bootField(String, IsString(), IsInt())]],
  INPUT_NOT_OBJECT: [['Subject.run', () => boot(classWith(Tool({ input: { type: 'string' } })))]],
  BAD_DOCUMENT: [
    [
      inCheckout('none.yaml'),
      () => createTestApp(moduleOf({ imports: [openapi({ document: inCheckout('none.yaml') })] })),
    ],
  ],
  BAD_SKILL: [[inCheckout('no-skills'), () => skills(inCheckout('no-skills'))]],
  BAD_SCHEMA: [['Subject.run', () => boot(classWith(Tool({ output: { type: 'text' } })))]],
};

describe.each(BOOT_CODES)('%s', (code) => {
  it('has a test', () => expect(MISTAKES[code]).toBeDefined());

  it.each(MISTAKES[code] ?? [])('is reported alone, at %s', async (where, provoke) => {
    const error = await bootErrorOf(provoke);
    expect(error.problems).toEqual([{ code, where, message: expect.stringMatching(/\w/) }]);
    expect(error.message).toBe(`${where}: ${error.problems[0]!.message} [${code}]`);
  });
});

it("reports all of a module's mistakes together", async () => {
  class Search {
    @IsArray() tags!: string[];
  }
  @Service()
  class Notes {
    constructor(
      readonly session: Session,
      readonly open: Open,
    ) {}

    @Tool({ name: 'bad name' }) search(input: Search) {
      return input.tags;
    }
    @Tool() count(word: string) {
      return word.length;
    }
  }
  const { problems } = await bootErrorOf(() => boot(Notes, 'stray', classWith(OnRequest('initialize'))));
  expect(problems.map(({ code }) => code).sort()).toEqual([
    'BAD_NAME',
    'BAD_PROVIDER',
    'MISSING_PROVIDER',
    'PROTOCOL_NEEDED',
    'SCOPE_MISMATCH',
    'UNKNOWN_INPUT',
    'UNTYPED_ARRAY',
  ]);
});

it('serves tool names that only some clients refuse', () => {
  expect(() => boot(classWith(Tool({ name: 'issues.create' }), Tool({ name: 'x'.repeat(60) })))).not.toThrow();
});

it('has one entry with a fix in docs/errors.md for each code, and no other', () => {
  const entries = readFileSync(inCheckout('docs/errors.md'), 'utf8').split('\n### ').slice(1);
  expect(entries.map((entry) => entry.split('\n')[0]).sort()).toEqual([...BOOT_CODES, ...WARNING_CODES].sort());
  for (const entry of entries) expect(entry).toMatch(/\nFix: \S/);
});
