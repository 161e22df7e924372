import { type AcpContext, createAgent, OnRequest, Service } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, prompt, V2 } from '../../support/acp-messages.js';
import { memoryLogger } from '../../support/logger.js';
import { namedModule } from '../../support/modules.js';
import { drive, openClient } from '../../support/raw-acp.js';
import { gate } from '../../support/waiting.js';
import { program } from '../commands.js';
import { Lab, named } from '../fixtures/modules.js';

const logger = memoryLogger();
const summary = ({ method, params, result }: any) =>
  method ? (params.update.content?.text ?? params.update.state ?? params.update.sessionUpdate) : result;

describe.each([1, 2] as const)('an agent in v%i', (protocolVersion) => {
  const lab = () => openClient(createAgent(named('lab'), { logger }), { protocolVersion, permissions: 'allow' });

  test('flushes a cancelled turn and ends it as cancelled', async () => {
    const turn = (await (await lab()).newSession()).prompt('wait');
    for await (const update of turn) if (update.sessionUpdate === 'agent_message_chunk') turn.cancel();
    expect([await turn.result, await turn.text()]).toEqual([{ stopReason: 'cancelled' }, 'waiting, stopped']);
  });

  test('fails a turn that throws, and goes on', async () => {
    const session = await (await lab()).newSession();
    await expect(session.prompt('fail').result).rejects.toThrow('the model is down');
    expect(await session.prompt('hi').text()).toBe('echo: hi');
  });

  test('lets a prompt right behind a cancellation ask its questions', async () => {
    const client = await lab();
    const session = await client.newSession();
    const [waiting, answer] = [gate(), gate<string>()];
    session.onUpdate(({ content }: any) => {
      if (content?.text === 'waiting') waiting.open();
      if (content?.text?.startsWith('confirmed')) answer.open(content.text);
    });
    const first = client.request('session/prompt', prompt(session.id, 'wait') as any);
    await waiting;
    void client.notify('session/cancel', { sessionId: session.id });
    // In v1 the two prompts run side by side, and the client would take the question for the cancelled turn's.
    if (protocolVersion === 1) await first;
    await client.request('session/prompt', prompt(session.id, 'confirm') as any);
    expect(await answer).toBe('confirmed: true');
  });

  test('reports interrupted work before it answers session/close', async () => {
    const editor = drive(program({ agent: 'lab' }));
    await editor.request('initialize', { protocolVersion, info: V2.info });
    const { sessionId } = (await editor.request('session/new', { cwd: '/', mcpServers: [] })).result;
    void editor.request('session/prompt', prompt(sessionId, 'wait'));
    await editor.next(({ params }) => params?.update.content?.text === 'waiting');
    await editor.request('session/close', { sessionId });
    expect(editor.seen.slice(2).map(summary)).toEqual(
      protocolVersion === 1
        ? ['waiting', ', stopped', { stopReason: 'cancelled' }, {}]
        : [{ messageId: expect.any(String) }, 'user_message', 'running', 'waiting', ', stopped', 'idle', {}],
    );
  });
});

test('a handler that ignores its cancellation is silenced, and cannot speak in the next turn', async () => {
  const [started, release, spoke] = [gate(), gate(), gate()];
  @Service()
  class Deaf {
    @OnRequest('session/prompt')
    async prompt(_params: any, ctx: any) {
      started.open();
      await release;
      await ctx.say('late');
      spoke.open();
      return { stopReason: 'end_turn' as const };
    }
  }
  const session = await (await openClient(createAgent(namedModule('deaf', Deaf)))).newSession();
  const turn = session.prompt('go');
  await started;
  turn.cancel();
  expect(await turn.result).toEqual({ stopReason: 'cancelled' });
  release.open();
  await spoke;
  expect(session.messages).toEqual([]);
});

test('updates made during session/new are held until its reply has gone', async () => {
  const editor = drive(program({ agent: 'greeter' }));
  await editor.request('initialize', { protocolVersion: 1 });
  const { result } = await editor.request('session/new', { cwd: '/', mcpServers: [] });
  expect((await editor.next('session/update')).params).toEqual({ ...result, update: chunk('welcome') });
  expect(editor.seen.slice(1).map(summary)).toEqual([result, 'welcome']);
});

describe('v2', () => {
  test('a retry under one idempotency key runs once, and a bad key is refused', async () => {
    const session = await (await openClient(createAgent(named('lab')), { protocolVersion: 2 })).newSession();
    const say = (idempotencyKey: unknown) => session.prompt('hi', { idempotencyKey }).text();
    expect([await say('k'), await say('k')]).toEqual(['echo: hi', '']);
    expect(session.messages.map(({ role }) => role)).toEqual(['user', 'agent']);
    for (const key of ['', 'k'.repeat(256), 7]) await expect(say(key)).rejects.toMatchObject({ code: -32602 });
  });

  test('a resume gives history, its end, the state, and then the reply', async () => {
    @Service()
    class History {
      @OnRequest('session/resume', { protocol: 'acp2' })
      async resume({ replayFrom }: any, ctx: any, next: any) {
        if (replayFrom) await ctx.say('history');
        return next();
      }
    }
    const client = await openClient(createAgent(namedModule('lab', Lab, History)), { protocolVersion: 2 });
    const kinds = ({ updates }: any) => updates.map(({ sessionUpdate }: any) => sessionUpdate);
    expect(kinds(await client.loadSession({ sessionId: 'a' }))).toEqual([
      'agent_message_chunk',
      'replay_complete',
      'state_update',
    ]);
    expect(kinds(await client.resumeSession({ sessionId: 'b' }))).toEqual(['state_update']);
    const custom: any = { sessionId: 'c', cwd: '/', replayFrom: { type: '_yesterday' } };
    await expect(client.request('session/resume', custom)).rejects.toMatchObject({ code: -32602 });
  });
});

test('a cancelled turn can still kill and release its terminal', async () => {
  const [waiting, heard] = [gate(), [] as string[]];
  @Service()
  class Runner {
    @OnRequest('session/prompt')
    async prompt({ sessionId }: any, { client }: AcpContext) {
      const terminal = { sessionId, terminalId: 't' };
      try {
        await client.request('terminal/wait_for_exit', terminal);
      } finally {
        await client.request('terminal/kill', terminal);
        await client.request('terminal/release', terminal);
      }
      return { stopReason: 'end_turn' as const };
    }
  }
  @Service()
  class Editor {
    @OnRequest('terminal/wait_for_exit')
    wait() {
      waiting.open();
      return new Promise<never>(() => undefined);
    }

    @OnRequest('terminal/kill')
    @OnRequest('terminal/release')
    end(_: unknown, { method }: AcpContext) {
      heard.push(method);
      return {};
    }
  }
  const client = await openClient(createAgent(namedModule('agent', Runner)), { module: namedModule('editor', Editor) });
  const turn = (await client.newSession()).prompt('Run');
  await waiting;
  turn.cancel();
  expect(await turn.result).toMatchObject({ stopReason: 'cancelled' });
  expect(heard).toEqual(['terminal/kill', 'terminal/release']);
});
