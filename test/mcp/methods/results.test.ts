import { IsString } from 'class-validator';
import { Content, Prompt, RpcError, Service, Tool, ToolError } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { start } from '../../support/apps.js';
import { memoryLogger } from '../../support/logger.js';
import { ERAS, MODERN, textOf } from '../../support/mcp-messages.js';

class User {
  @IsString() name!: string;
}

describe.each(ERAS)('in %s', (protocolVersion) => {
  /** An app whose tools and prompt all run `body`. */
  function returning(body: () => unknown, options = {}) {
    @Service()
    class Returns {
      @Tool()
      @Tool({ name: 'user', output: User })
      @Prompt()
      plain() {
        return body();
      }
    }
    return start([Returns], { protocolVersion, ...options });
  }
  const resultOf = async (value: unknown, tool = 'plain') => {
    const { resultType, _meta, ...result } = await (await returning(() => value)).callTool(tool);
    return result as any;
  };
  const text = (value: string) => [{ type: 'text', text: value }];

  test.each([
    ['a string', 'Hi', { content: text('Hi') }],
    ['nothing', undefined, { content: [] }],
    ['null', null, { content: [] }],
    ['a bigint', { n: 10n }, { content: text('{"n":"10"}'), structuredContent: { n: '10' } }],
    [
      'a look-alike of a result',
      { content: [] },
      { content: text('{"content":[]}'), structuredContent: { content: [] } },
    ],
    ['a Map', new Map([['a', 1]]), { content: text('{"a":1}'), structuredContent: { a: 1 } }],
    ['a mixed list', ['Hi', Content.text('you'), { n: 1 }], { content: ['Hi', 'you', '{"n":1}'].flatMap(text) }],
    ['a whole result', Content.result({ isError: true }), { content: [], isError: true }],
  ])('a tool returns %s', async (_what, value, result) => {
    expect(await resultOf(value)).toEqual(result);
  });

  test.each([[[1, 2]], [0], [false]])('%j is wrapped only for a client that needs an object', async (value) => {
    const structuredContent = protocolVersion === MODERN ? value : { result: value };
    expect(await resultOf(value)).toEqual({ content: text(JSON.stringify(value)), structuredContent });
  });

  test('only the fields of the output class leave', async () => {
    const entity = { name: 'Ada', passwordHash: 'x' };
    const cut = { content: text('{"name":"Ada"}'), structuredContent: { name: 'Ada' } };
    expect(await resultOf(entity, 'user')).toEqual(cut);
    expect(await resultOf(Content.result({ structuredContent: entity }), 'user')).toEqual(cut);
    expect(await resultOf({ name: 7 }, 'user')).toMatchObject({ isError: true });
  });

  test('a value that JSON cannot hold is an error that names the method', async () => {
    const loop: any = {};
    loop.self = loop;
    expect(textOf(await resultOf(loop))).toContain('Returns.plain returned a value that cannot be serialised');
  });

  test.each([
    [new Error('Disk full'), false, 'Disk full'],
    [new Error('Disk full'), true, 'Internal error'],
    [new ToolError('Try later'), true, 'Try later'],
    ['a string', false, 'a string'],
  ])('%s with maskErrors %s reaches the model as "%s"', async (thrown, maskErrors, told) => {
    const logger = memoryLogger();
    const app = await returning(() => Promise.reject(thrown), { maskErrors, logger });
    expect(await app.callTool('plain')).toMatchObject({ isError: true, content: text(told) });
    await expect(app.getPrompt('plain')).rejects.toMatchObject({ code: -32603, message: told });
    expect(logger.lines).toHaveLength(thrown instanceof ToolError ? 0 : 2);
  });

  test('an RpcError stays a protocol error', async () => {
    const app = await returning(() => Promise.reject(new RpcError(-31000, 'Quota', { left: 0 })));
    await expect(app.callTool('plain')).rejects.toMatchObject({ code: -31000, message: 'Quota', data: { left: 0 } });
  });

  test('a prompt gives one message for each block', async () => {
    const turns = ['Hi', { role: 'assistant', content: ['Look', Content.image('AQID', 'image/png')] }];
    expect((await (await returning(() => turns)).getPrompt('plain')).messages).toMatchObject([
      { role: 'user', content: { text: 'Hi' } },
      { role: 'assistant', content: { text: 'Look' } },
      { role: 'assistant', content: { type: 'image' } },
    ]);
    await expect((await returning(() => 7)).getPrompt('plain')).rejects.toThrow('Returns.plain must return text');
  });
});
