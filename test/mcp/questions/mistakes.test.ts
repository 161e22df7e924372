import { type Context } from 'ferrule';
import { expect, test } from 'vitest';
import { commandToRun } from '../../support/commands.js';
import { ERAS, textOf } from '../../support/mcp-messages.js';
import { runProcess } from '../../support/processes.js';
import { resultOf } from '../result-of.js';

test.each(ERAS)('one key for two questions is an error in %s', async (protocolVersion) => {
  const twice = async (ctx: Context) => (await ctx.confirm('A?', { key: 'k' })) && ctx.confirm('B?', { key: 'k' });
  expect(textOf(await resultOf(twice, { protocolVersion, confirm: true }))).toContain('have the key "k"');
});

test('a question that is never awaited does not end the process, though any other rejection does', async () => {
  const run = (...args: string[]) => runProcess(commandToRun('test/mcp/questions/fixtures/unawaited.ts', ...args));
  expect(await run()).toEqual({ code: 0, stdout: '[true,true]\n', stderr: '' });
  expect(await run('stray')).toMatchObject({ code: 1, stderr: expect.stringContaining('a fault of its own') });
});
