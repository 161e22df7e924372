import { testAcpContext } from 'ferrule/testing';
import { expect, test } from 'vitest';

test('a context records endTurn, and checks its reason', () => {
  const ctx = testAcpContext();
  ctx.endTurn('max_tokens');
  ctx.endTurn();
  expect(() => ctx.endTurn('done' as any)).toThrow('takes one of');
  expect(ctx.stopReasons).toEqual(['max_tokens', 'end_turn']);
});

test.each(['acp', 'acp2'] as const)('a context in %s opens a sub-session on a scripted agent', async (protocol) => {
  const ctx = testAcpContext({ protocol, subSession: ({ say, text }) => say(`Checked ${text}`) });
  await using session = await ctx.newSession();
  expect(await session.prompt('it').text()).toBe('Checked it');
  await expect(ctx.newSession({ cwd: '..' })).rejects.toThrow('lies outside');
  await expect(testAcpContext().newSession()).rejects.toThrow('subSession');
});
