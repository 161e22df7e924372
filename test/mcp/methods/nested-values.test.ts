import { IsBoolean, IsOptional, IsString } from 'class-validator';
import { Catalog, type Context, NoInput, Prompt, Service, Tool } from 'ferrule';
import { expect, test } from 'vitest';
import { start } from '../../support/apps.js';
import { commandToRun } from '../../support/commands.js';
import { ERAS, textOf } from '../../support/mcp-messages.js';
import { runProcess } from '../../support/processes.js';

async function resultOf(body: (ctx: Context) => unknown, options = {}) {
  @Service()
  class Subject {
    @Tool() run(_: NoInput, ctx: Context) {
      return body(ctx);
    }
  }
  return (await start([Subject], options)).callTool('run');
}

test('collections inside a result keep their items', async () => {
  const { structuredContent } = await resultOf(() => ({ byId: new Map([['a', new Set([1n])]]), none: {} }));
  expect(structuredContent).toEqual({ byId: { a: ['1'] }, none: {} });
});

test.each([
  ['a promise', () => ({ rows: Promise.resolve([]) })],
  ['an iterator', () => ({ rows: [1].values() })],
  [
    'an iterator',
    async function* () {
      yield 1;
    },
  ],
])('%s in a result is an error, and no empty object', async (what, body) => {
  expect(textOf(await resultOf(body))).toContain(`cannot be serialised: it holds ${what}`);
});

test('a blank argument of a prompt is absent, unless it is required', async () => {
  class Form {
    @IsString() topic!: string;
    @IsOptional() @IsBoolean() brief?: boolean;
    @IsString() tone: string = 'plain';
  }
  @Service()
  class Subject {
    @Prompt() write(form: Form) {
      return JSON.stringify(form);
    }
  }
  const { messages } = await (await start([Subject])).getPrompt('write', { topic: '', brief: '', tone: '' });
  expect(JSON.parse((messages[0]!.content as any).text)).toEqual({ topic: '', tone: 'plain' });
});

test('a template that is added without an input gives its variables', async () => {
  @Service()
  class Admin {
    constructor(readonly catalog: Catalog) {}
  }
  const app = await start([Admin]);
  app.get(Admin).catalog.add({ kind: 'resource', name: 'd', uri: 'd://{id}', handler: ({ id }: any) => id });
  expect((await app.readResource('d://7')).contents).toMatchObject([{ text: '7' }]);
});

test.each(ERAS)('one key for two questions is an error in %s', async (protocolVersion) => {
  const twice = async (ctx: Context) => (await ctx.confirm('A?', { key: 'k' })) && ctx.confirm('B?', { key: 'k' });
  expect(textOf(await resultOf(twice, { protocolVersion, confirm: true }))).toContain('have the key "k"');
});

test('a question that is never awaited does not end the process, though any other rejection does', async () => {
  const run = (...args: string[]) => runProcess(commandToRun('test/mcp/questions/fixtures/unawaited.ts', ...args));
  expect(await run()).toEqual({ code: 0, stdout: '[true,true]\n', stderr: '' });
  expect(await run('stray')).toMatchObject({ code: 1, stderr: expect.stringContaining('a fault of its own') });
});
