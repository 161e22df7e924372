import { setImmediate } from 'node:timers/promises';
import { ask, createAgent, OnNotification, OnRequest, Service } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, permission, state, V1, V2 } from '../../support/acp-messages.js';
import { memoryLogger } from '../../support/logger.js';
import { namedModule } from '../../support/modules.js';
import { openClient, withRawAgent } from '../../support/raw-acp.js';
import { gate } from '../../support/waiting.js';
import { named } from '../fixtures/modules.js';

const flush = (agent: any) => agent.request('_flush', {});
const sent = (agent: any, method: string) => agent.seen.filter((message: any) => message.method === method);

describe('capabilities', () => {
  test("ours follow from the module's handlers", async () => {
    @Service()
    class Editor {
      @OnRequest('fs/read_text_file')
      @OnRequest('terminal/create')
      @OnRequest('terminal/output')
      @OnRequest('terminal/release')
      @OnRequest('terminal/wait_for_exit')
      @OnRequest('terminal/kill')
      answer(_params: any, ctx: any): any {
        return { content: ctx.method };
      }
    }
    const { initialize, agent } = await withRawAgent(V1, { module: namedModule('editor', Editor) });
    expect(initialize.clientCapabilities).toEqual({ fs: { readTextFile: true, writeTextFile: false }, terminal: true });
    const { result } = await agent.request('terminal/kill', { sessionId: 's', terminalId: 't' });
    expect(result).toEqual({ content: 'terminal/kill' });
    expect((await agent.request('fs/write_text_file', {})).error.code).toBe(-32601);
  });

  test('what the agent lacks is refused before it is sent', async () => {
    const { client, agent } = await withRawAgent({ protocolVersion: 1 });
    for (const call of ['loadSession', 'resumeSession', 'forkSession'] as const)
      await expect(client[call]({ sessionId: 's' })).rejects.toThrow('does not support session/');
    await expect(client.newSession({ additionalDirectories: ['/b'] })).rejects.toThrow('additionalDirectories');
    const mcpServers = [{ type: 'http' as const, name: 'x', url: 'http://127.0.0.1/', headers: [] }];
    await expect(client.newSession({ mcpServers })).rejects.toThrow('MCP servers over http');
    await flush(agent);
    expect(agent.seen.filter(({ method }) => method)).toHaveLength(1);
  });

  test.each([
    ['authenticate', V1],
    ['auth/login', V2],
  ])('signing in is %s', async (method, greeting) => {
    const { client, agent } = await withRawAgent(greeting);
    const [, params] = await Promise.all([client.authenticate('key'), agent.answer(method, {})]);
    expect(params).toEqual({ methodId: 'key' });
  });
});

describe('permissions', () => {
  test.each([
    [undefined, undefined, 'reject_once 2'],
    ['allow', undefined, 'allow_once 1'],
    [() => 'yes', undefined, 'reject_once 2'],
    ['reject', ['allow_once', 'allow_always'], undefined],
    ['allow', ['allow_always', 'reject_once'], undefined],
    ['allow', ['allow_once', 'allow_once', 'reject_once'], undefined],
  ])('%s, offered %j, chooses %s', async (permissions: any, kinds, optionId) => {
    const { agent } = await withRawAgent(V1, { permissions });
    const { result } = await agent.request('session/request_permission', permission('s', kinds));
    expect(result.outcome).toEqual(optionId ? { outcome: 'selected', optionId } : { outcome: 'cancelled' });
  });

  test.each([V1, V2])(
    'v$protocolVersion: cancelling answers the open request, and one that crossed it',
    async (greeting) => {
      const dialog = gate();
      const permissions = () => (dialog.open(), new Promise<boolean>(() => undefined));
      const { agent, newSession } = await withRawAgent(greeting, { permissions });
      const turn = (await newSession()).session.prompt('go');
      if (greeting === V2) await agent.answer('session/prompt', { messageId: 'u' });
      if (greeting === V2) agent.update('s', state('running'));
      const asking = agent.request('session/request_permission', permission('s'));
      await dialog;
      turn.cancel();
      for (const reply of [asking, agent.request('session/request_permission', permission('s'))])
        expect((await reply).result).toEqual({ outcome: { outcome: 'cancelled' } });
    },
  );
});

describe('turns', () => {
  test('a replay passes slow handlers, in order, before the load resolves', async () => {
    @Service()
    class Slow {
      @OnNotification('session/update')
      async look({ update }: any) {
        for (let left = 3 - Number(update.content.text); left > 0; left--) await setImmediate();
      }
    }
    const { client, agent } = await withRawAgent(V1, { module: namedModule('editor', Slow) });
    const loading = client.loadSession({ sessionId: 's' }).then(({ updates }) => [...updates]);
    const { id } = await agent.next('session/load');
    for (const text of '012') agent.update('s', chunk(text));
    agent.send({ id, result: {} });
    expect(await loading).toEqual([...'012'].map((text) => chunk(text)));
  });

  test('a cancelled turn keeps its late updates, since the next prompt waits for its end', async () => {
    const { agent, newSession } = await withRawAgent(V1);
    const { session } = await newSession();
    const first = session.prompt('one');
    first.cancel();
    const second = session.prompt('two');
    await agent.next('session/cancel');
    await flush(agent);
    expect(sent(agent, 'session/prompt')).toHaveLength(1);
    agent.update('s', chunk('late'));
    await agent.answer('session/prompt', { stopReason: 'cancelled' });
    await agent.answer('session/prompt', { stopReason: 'end_turn' });
    agent.update('s', chunk('after the reply'));
    await flush(agent);
    expect([await first.text(), await second.text()]).toEqual(['late', '']);
    expect(session.updates).toEqual([chunk('after the reply')]);
  });

  test.each(['before', 'after'])('v2: busy may come %s the reply, and a repeated idle ends nothing', async (when) => {
    const { agent, newSession } = await withRawAgent(V2);
    const turn = (await newSession()).session.prompt('go');
    const accept = () => agent.answer('session/prompt', { messageId: 'u' });
    if (when === 'after') await accept();
    for (const update of [state('idle', { stopReason: 'refusal' }), state('requires_action'), chunk('done', 'a')])
      agent.update('s', update);
    agent.update('s', state('idle', { stopReason: 'max_tokens' }));
    if (when === 'before') await accept();
    expect([await turn.result, await turn.text()]).toEqual([{ stopReason: 'max_tokens' }, 'done']);
  });

  test('v2: a prompt waits for work that it did not begin', async () => {
    const { agent, newSession } = await withRawAgent(V2);
    const { session } = await newSession();
    agent.update('s', state('running'));
    await flush(agent);
    const turn = session.prompt('go');
    for (const update of [chunk('earlier work', 'a'), state('idle')]) agent.update('s', update);
    await agent.answer('session/prompt', { messageId: 'u' });
    for (const update of [state('running'), chunk('ours', 'b'), state('idle')]) agent.update('s', update);
    expect(await turn.text()).toBe('ours');
  });

  test('v2: messages append, keep, clear and replace, in order of first appearance', async () => {
    const { agent, newSession } = await withRawAgent(V2);
    const { session } = await newSession();
    const whole = (messageId: string, content?: unknown) => ({ sessionUpdate: 'agent_message', messageId, content });
    const block = (text: string) => [{ type: 'text', text }];
    for (const id of 'abcd') agent.update('s', chunk(id, id));
    for (const update of [whole('d', block('new')), whole('c', []), whole('b', null), whole('a'), chunk('!', 'a')])
      agent.update('s', update);
    await flush(agent);
    expect(session.messages.map(({ content }) => content)).toEqual([block('a!'), [], [], block('new')]);
  });

  test('ask gives the text, rejects any other ending, and stops on its signal', async () => {
    const logger = memoryLogger();
    const agent = createAgent(named('lab'), { logger });
    expect(await ask(agent, 'hi')).toBe('echo: hi');
    await expect(ask(agent, 'fail')).rejects.toThrow('the model is down');
    const controller = new AbortController();
    const permissions = () => (controller.abort(new Error('enough')), true);
    await expect(ask(agent, 'confirm', { signal: controller.signal, permissions })).rejects.toThrow('enough');

    @Service()
    class Refusing {
      @OnRequest('session/prompt')
      prompt() {
        return { stopReason: 'refusal' as const };
      }
    }
    await expect(ask(createAgent(namedModule('no', Refusing)), 'hi')).rejects.toThrow('The turn ended with refusal');
  });
});

describe('loaders of one session', () => {
  const sessionId = 's';

  test('share one resume and one log, and the last to leave closes it', async () => {
    const { client, agent } = await withRawAgent(V2);
    const loading = Promise.all([client.loadSession({ sessionId }), client.loadSession({ sessionId })]);
    const { id } = await agent.next('session/resume');
    agent.update('s', chunk('history', 'a'));
    agent.send({ id, result: {} });
    const [one, two] = await loading;
    expect([one.updates, two.updates]).toEqual([[chunk('history', 'a')], [chunk('history', 'a')]]);
    await Promise.all([one.close(), one.close()]);
    await flush(agent);
    expect([sent(agent, 'session/resume').length, sent(agent, 'session/close').length]).toEqual([1, 0]);
    await Promise.all([two.close(), agent.answer('session/close', {})]);
  });

  test('if all leave, the resume finishes and closes; a newcomer waits for that and replays afresh', async () => {
    const { client, agent } = await withRawAgent(V2);
    const controller = new AbortController();
    const leaving = client.loadSession({ sessionId, signal: controller.signal });
    const { id } = await agent.next('session/resume');
    controller.abort(new Error('left'));
    await expect(leaving).rejects.toThrow('left');
    const newcomer = client.loadSession({ sessionId });
    agent.update('s', chunk('stale', 'a'));
    agent.send({ id, result: {} });
    await agent.answer('session/close', {});
    await agent.answer('session/resume', {});
    expect((await newcomer).updates).toEqual([]);
  });

  test('a failed resume can be tried again, and a failed close blocks the session', async () => {
    const { client, agent } = await withRawAgent(V2);
    const fail = async (method: string) =>
      agent.send({ id: (await agent.next(method)).id, error: { code: 1, message: method } });
    await Promise.all([expect(client.loadSession({ sessionId })).rejects.toThrow('resume'), fail('session/resume')]);
    const [session] = await Promise.all([client.loadSession({ sessionId }), agent.answer('session/resume', {})]);
    await Promise.all([expect(session.close()).rejects.toThrow('close'), fail('session/close')]);
    await expect(client.loadSession({ sessionId })).rejects.toThrow('close');
  });
});

test('a misspelt `permissions` is an error', async () => {
  const connecting = openClient(createAgent(named('lab')), { permissions: 'alow' as never });
  await expect(connecting).rejects.toThrow("options.permissions: must be 'allow', 'reject' or a function.");
});
