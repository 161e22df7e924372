import {
  Command,
  createAgent,
  createConductor,
  createServer,
  NoInput,
  OnRequest,
  OnSession,
  OnText,
  OnTurn,
  Permission,
  Service,
  Tool,
} from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, V1 } from '../../support/acp-messages.js';
import { memoryLogger } from '../../support/logger.js';
import { textOf } from '../../support/mcp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { openClient, withRawAgent } from '../../support/raw-acp.js';
import { askPermission, proxied, stopped } from '../../support/turns.js';
import { gate, until } from '../../support/waiting.js';

@Service()
class Delegator {
  @Command({ description: 'Hand a task to a sub-session' })
  async delegate(task: string, ctx: any) {
    const helper = await ctx.newSession();
    return `helper: ${await helper.prompt(task).text()}`;
  }

  @Command({ description: 'Open a sub-session in a folder' })
  async open(cwd: string, ctx: any) {
    await ctx.newSession({ cwd });
  }
}

describe.each([1, 2] as const)('in v%i', (protocolVersion) => {
  const protocol = protocolVersion === 1 ? 'acp' : 'acp2';

  test('the editor never hears of it, and the decorators for turns do not run for it', async () => {
    const ran: string[] = [];
    @Service()
    class Hooks {
      @OnSession()
      session() {
        ran.push('session');
      }

      @OnTurn()
      turn(_prompt: any, _ctx: any, next: any) {
        ran.push('turn');
        return next();
      }
    }
    const chain = await proxied([Delegator, Hooks], { protocolVersion });
    expect((await chain.prompt('/delegate /delegate again')).text).toBe('helper: /delegate again');
    expect([ran, chain.lines]).toEqual([['session'], []]);
    expect(JSON.stringify(chain.editorSaw)).not.toContain('session-2');
    await expect(chain.client.loadSession({ sessionId: 'session-2' })).rejects.toThrow('Session not found');
  });

  test('the module’s rules and tools cover it, with its parent’s services', async () => {
    @Service({ scope: 'session' })
    class Rules {
      calls = 0;

      @Tool({ description: 'Count' })
      count() {
        return ++this.calls;
      }

      @OnRequest('session/request_permission', { protocol })
      review(params: any, _ctx: any, next: any) {
        return JSON.stringify(params).includes('"delete"') ? Permission.reject(params) : next();
      }

      @OnText()
      async *shout(chunks: AsyncIterable<string>) {
        for await (const text of chunks) yield text.toUpperCase();
      }
    }
    const agent = async (turn: any) =>
      turn.say(
        `${textOf(await turn.callTool('count'))} ${await askPermission(turn, { kind: 'delete' })} ${await askPermission(turn)}`,
      );
    const chain = await proxied([Delegator, Rules], { protocolVersion, agent, permissions: 'allow' });
    expect((await chain.prompt('go')).text).toBe('1 NO YES');
    expect((await chain.prompt('/delegate go')).text).toBe('helper: 2 NO YES');
    expect(new Set(chain.editorSaw.map(({ params }: any) => params.sessionId))).toEqual(new Set(['session-1']));
  });

  test('the editor is shown the tool call that it asks about', async () => {
    const agent = async (turn: any) => {
      const sessionUpdate = protocolVersion === 1 ? 'tool_call' : 'tool_call_update';
      turn.update({ sessionUpdate, toolCallId: 't', title: 'Edit a.ts', kind: 'edit' });
      turn.say(await askPermission(turn));
    };
    const permissions = ({ toolCall }: any) => toolCall.title === 'Edit a.ts';
    const chain = await proxied([Delegator], { protocolVersion, agent, permissions });
    expect((await chain.prompt('/delegate go')).text).toBe('helper: yes');
  });

  test('Stop stops it, and withdraws its dialog', async () => {
    const [isAsked, events] = [gate(), [] as unknown[]];
    const agent = async (turn: any) => events.push(await askPermission(turn), await stopped(turn.signal));
    const permissions = () => (isAsked.open(), new Promise<never>(() => undefined));
    const chain = await proxied([Delegator], { protocolVersion, agent, permissions });
    const turn = (await chain.newSession()).prompt('/delegate work');
    await isAsked;
    turn.cancel();
    expect((await turn.result).stopReason).toBe('cancelled');
    await until(() => events.length);
    expect(events[0]).toBe('cancelled');
    expect(chain.sentOn('session/cancel').map(({ sessionId }) => sessionId)).toEqual(['session-1', 'session-2']);
  });

  test('one that a tool has opened is stopped too, and takes no prompt after Stop', async () => {
    const [isWorking, outcome] = [gate(), gate<unknown>()];
    @Service()
    class ToolDelegator {
      @Tool({ description: 'Delegate' })
      async delegate(_input: NoInput, ctx: any) {
        const helper = await ctx.acp.newSession();
        const { stopReason } = await helper.prompt('work').result;
        outcome.open([stopReason, await (async () => helper.prompt('write a file'))().catch(({ code }) => code)]);
      }
    }
    const agent = ({ text, callTool, signal }: any) =>
      text === 'go' ? callTool('delegate') : (isWorking.open(), stopped(signal));
    const chain = await proxied([ToolDelegator], { protocolVersion, agent });
    const turn = (await chain.newSession()).prompt('go');
    await isWorking;
    turn.cancel();
    expect([await outcome, chain.heard()]).toEqual([
      ['cancelled', -32800],
      ['go', 'work'],
    ]);
  });

  test('it is closed with its parent', async () => {
    const chain = await proxied([Delegator], { protocolVersion });
    const session = await chain.newSession();
    await chain.prompt('/delegate go');
    await session.close();
    expect(chain.sentOn('session/close').map(({ sessionId }) => sessionId)).toEqual(['session-1', 'session-2']);
  });

  test.each([
    ['.', '/work/shop'],
    ['lib', '/work/shop/lib'],
    ['/data/sets', '/data/sets'],
    ['..', undefined],
    ['/work/shop-2', undefined],
  ])('the folder %s lies within the workspace, or is refused', async (cwd, sent) => {
    const chain = await proxied([Delegator], { protocolVersion });
    await chain.newSession({ cwd: '/work/shop', additionalDirectories: ['/data'] });
    const failure = await chain.prompt(`/open ${cwd}`).then(() => undefined, String);
    expect([chain.sentOn('session/new')[1]?.cwd, failure]).toEqual([
      sent,
      sent ? undefined : expect.stringContaining('lies outside'),
    ]);
  });

  test('an agent has none to open', async () => {
    const session = await (
      await openClient(createAgent(moduleOf([Delegator]), { logger: memoryLogger() }), { protocolVersion })
    ).newSession();
    await expect(session.prompt('/delegate go').result).rejects.toThrow('use connect(agent)');
  });
});

test('it gets its parent’s mode and options, hides what comes early or late, and is left out of the list', async () => {
  const proxies = [createServer(moduleOf([Delegator]))];
  const { agent, client } = await withRawAgent(V1, {
    around: (command) => createConductor({ proxies, agent: command }),
  });
  const setUp = (sessionId: string, currentModeId: string, currentValue: string) => ({
    sessionId,
    modes: { currentModeId, availableModes: [] },
    configOptions: [{ id: 'model', name: 'Model', type: 'select', currentValue, options: [] }],
  });
  const [session] = await Promise.all([
    client.newSession(),
    agent.answer('session/new', setUp('s', 'read-only', 'big')),
  ]);
  const turn = session.prompt('/delegate go');
  const { id } = await agent.next('session/new');
  agent.update('sub', chunk('early'));
  agent.send({ id, result: setUp('sub', 'auto', 'small') });
  expect([
    await agent.answer('session/set_config_option', { configOptions: [] }),
    await agent.answer('session/set_mode', {}),
  ]).toEqual([
    { sessionId: 'sub', configId: 'model', value: 'big' },
    { sessionId: 'sub', modeId: 'read-only' },
  ]);
  await agent.answer('session/prompt', { stopReason: 'end_turn' });
  expect(await turn.text()).toBe('helper: ');

  const sessions = ['s', 'sub'].map((sessionId) => ({ sessionId, cwd: '/' }));
  const [listed] = await Promise.all([client.request('session/list', {}), agent.answer('session/list', { sessions })]);
  expect(listed.sessions).toEqual([sessions[0]]);
  await Promise.all([session.close(), agent.answer('session/close', {}).then(() => agent.answer('session/close', {}))]);
  expect((await agent.request('fs/read_text_file', { sessionId: 'sub', path: '/a' })).error.message).toBe(
    'Session not found: sub',
  );
});
