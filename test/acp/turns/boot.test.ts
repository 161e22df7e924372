import { Command, ConfigOption, connect, createAgent, OnRequest, OnSession, OnText, OnTurn, Service } from 'ferrule';
import { createTestChain } from 'ferrule/testing';
import { expect, test } from 'vitest';
import { boot, bootErrorOf } from '../../support/boot.js';
import { classWith, moduleOf } from '../../support/modules.js';

const service = (decorator: any) => {
  const made = classWith(decorator);
  Service()(made);
  return made;
};

function withOption(options: any, scope: any = 'session') {
  @Service({ scope })
  class Options {
    @ConfigOption(options) size = 's';
  }
  return Options;
}

const size = { name: 'Size', values: ['s'] };

test.each([
  ['BAD_NAME', 'without the slash', () => [service(Command({ name: '/go', description: 'Go' }))]],
  ['BAD_NAME', 'in one word', () => [service(Command({ name: 'go on', description: 'Go' }))]],
  ['BAD_OPTION', '`description`', () => [service(Command({} as any))]],
  ['BAD_OPTION', 'hints', () => [service(Command({ description: 'Go', hints: 'x' } as any))]],
  ['DUPLICATE_NAME', 'the command /run', () => [1, 2].map(() => service(Command({ description: 'Go' })))],
  ['BAD_OPTION', 'message, thought, terminal', () => [service(OnText({ kinds: ['messages'] } as any))]],
  ['BAD_OPTION', 'one or more', () => [service(OnText({ kinds: [] }))]],
  ['BAD_OPTION', "write '1' for 1", () => [withOption({ name: 'Size', values: [1, 2] })]],
  ['BAD_OPTION', 'twice', () => [withOption({ name: 'Size', values: ['s', 's'] })]],
  ['SCOPE_MISMATCH', "scope: 'session'", () => [withOption(size, 'app')]],
  ['DUPLICATE_NAME', 'the option "size"', () => [withOption(size), withOption(size)]],
])('%s: %s', async (code, words, providers) => {
  const { problems } = await bootErrorOf(() => boot(...providers()));
  expect(problems).toMatchObject([{ code, message: expect.stringContaining(words) }]);
});

test.each([
  ['@OnText in an agent', () => createAgent(moduleOf([service(OnText())]))],
  ['@OnTurn in a client', () => connect('agent', { module: moduleOf([service(OnTurn())]) })],
  ['@OnSession in a client', () => connect('agent', { module: moduleOf([service(OnSession())]) })],
])('%s would never run', async (_name, make) => {
  expect((await bootErrorOf(make)).problems).toMatchObject([{ code: 'WRONG_HANDLER' }]);
});

test('a decorator in the wrong place says so', () => {
  expect(() => classWith(OnTurn)).toThrow('without its parentheses');
  expect(() => classWith(ConfigOption(size))).toThrow(/propert/);
});

test('they do not count towards a class’s versions', async () => {
  @Service()
  class Mixed {
    @OnTurn()
    turn() {}

    @OnRequest('fs/read_text_file')
    read(_params: any, _ctx: any, next: any) {
      return next();
    }
  }
  await using chain = await createTestChain(moduleOf([Mixed]), { protocolVersion: 2 });
  expect(chain.client.protocolVersion).toBe(1);
});
