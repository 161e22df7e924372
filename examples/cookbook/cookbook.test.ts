import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ask, connect, createAgent, createConductor, Module, OnRequest, Service } from 'ferrule';
import { createTestChain, type TestChainOptions } from 'ferrule/testing';
import { expect, onTestFinished, test } from 'vitest';
import { closing } from '../../test/support/clean-up.js';
import { argsWithLoader, commandToRun } from '../../test/support/commands.js';
import { textOf } from '../../test/support/mcp-messages.js';
import { runProcess } from '../../test/support/processes.js';
import { MeterModule } from './custom-message-handlers.js';
import { CounterModule, incrementOnly, withoutReset } from './filtering-tools.js';
import { BoardModule } from './global-mcp-server.js';
import { WorkspaceModule } from './per-session-mcp-server.js';

const path = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const command = (name: string) => commandToRun(`examples/cookbook/${name}.ts`);
const parrot = command('building-an-agent');

async function printed(name: string, argument: string) {
  const { code, stdout, stderr } = await runProcess([...command(name), argument, ...parrot]);
  expect(code, stderr).toBe(0);
  return stdout.trim().split('\n');
}

const chainOf = (module: any, options: TestChainOptions) => closing(createTestChain(module, options));

test.each([
  ['one-shot-prompt', 'hello', ['You said: hello']],
  ['v2-one-shot-prompt', 'hello', ['v2 end_turn', 'user: hello', 'agent: You said: hello']],
  ['connecting-as-client', 'hello!', ['asked: Shout back?', expect.stringContaining('I will keep quiet.')]],
  ['ordered-dispatch', 'old', ['agent_message_chunk', 'replay_complete', 'state_update', 'loaded']],
  ['session-coordination', 'old', ['messages: 1 and 1', 'You said: still open']],
])('%s', async (name, argument, lines) => {
  expect(await printed(name, argument)).toEqual(lines);
});

test('global-mcp-server', async () => {
  const chain = await chainOf(BoardModule, {
    agent: async ({ say, callTool, text }) => say(textOf(await callTool('pin', { text }))),
  });
  await chain.prompt('one');
  await chain.newSession();
  expect((await chain.prompt('two')).text).toBe('one\ntwo');
});

test('per-session-mcp-server', async () => {
  const chain = await chainOf(WorkspaceModule, {
    async agent({ say, update, callTool }) {
      update({ sessionUpdate: 'tool_call', toolCallId: 't', title: 'status' });
      say(textOf(await callTool('status')));
    },
  });
  for (const cwd of ['/a', '/b']) {
    await chain.newSession({ cwd });
    expect(JSON.parse((await chain.prompt('go')).text)).toEqual({ cwd, toolCalls: 1 });
  }
});

test.each([
  [withoutReset, 'list', 'increment freeze'],
  [incrementOnly, 'list', 'increment'],
  [{}, 'freeze', 'reset freeze'],
])('filtering-tools: %j, %s', async (options, prompt, names) => {
  const chain = await chainOf(CounterModule, {
    ...options,
    async agent({ say, text, callTool, listTools }) {
      if (text === 'freeze') await callTool('freeze');
      say((await listTools()).map(({ name }) => name).join(' '));
    },
  });
  expect((await chain.prompt(prompt)).text.split(' ').sort()).toEqual(names.split(' ').sort());
});

test('custom-message-handlers', async () => {
  const chain = await chainOf(MeterModule, {
    agent: ({ update }) => update({ sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: 'hm' } }),
  });
  await chain.prompt('go');
  expect(chain.editorSaw).toEqual([]);
  expect(await chain.client.request('_meter/count', { method: 'session/prompt' })).toEqual({ count: 1 });
  await expect(chain.client.request('_meter/count', {} as any)).rejects.toMatchObject({ code: -32602 });
});

test('reusable-components', async () => {
  let servers: any[] = [];
  @Service()
  class Listing {
    @OnRequest('session/new')
    open(params: any, _ctx: any, next: any) {
      servers = params.mcpServers;
      return next();
    }
    @OnRequest('session/prompt')
    prompt() {
      return { stopReason: 'end_turn' as const };
    }
  }
  @Module({ providers: [Listing] })
  class AgentModule {}
  await ask(createConductor({ proxies: [command('reusable-components')], agent: createAgent(AgentModule) }), 'go');
  expect(servers).toMatchObject([{ name: 'toolbox' }]);
});

test('running-proxies-with-conductor, and building-an-agent', async () => {
  // It starts a TypeScript file that lies beside it.
  const conductor = [process.execPath, ...argsWithLoader('examples/cookbook/running-proxies-with-conductor.ts')];
  const client = await connect([...conductor, ...parrot], { permissions: 'allow' });
  onTestFinished(() => client.close());
  expect(await (await client.newSession()).prompt('hello!').text()).toBe('You said: hello!');
  expect(await client.request('_meter/count', { method: 'session/new' })).toEqual({ count: 1 });
});

test('the page links to every example', () => {
  const linked = readFileSync(path('../../docs/cookbook.md'), 'utf8').match(
    /(?<=examples\/cookbook\/)[\w-]+\.ts(?=\))/g,
  );
  const examples = readdirSync(path('.')).filter((name) => !name.endsWith('.test.ts'));
  expect([...new Set(linked)].sort()).toEqual(examples.sort());
});
