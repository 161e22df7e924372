import { resolve } from 'node:path';
import { ask, connect, Permission } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, permission, state, V1, V2 } from '../../support/acp-messages.js';
import { memoryLogger } from '../../support/logger.js';
import { puppet, withRawAgent } from '../../support/raw-acp.js';

describe('permissions', () => {
  test.each([
    [['cancel', 'decline'], 'decline'],
    [['decline', 'cancel'], 'decline'],
    [['abort_turn', 'reject_permissions'], 'reject_permissions'],
    [['cancel'], 'cancel'],
  ])('of the refusals %j, %s is chosen', (ids, optionId) => {
    const options = ids.map((id) => ({ optionId: id, kind: 'reject_once' }));
    expect(Permission.reject({ options }).outcome).toEqual({ outcome: 'selected', optionId });
  });

  test.each([
    [['allow_always', 'reject_once'], 'only to allow it always'],
    [['allow_once', 'allow_once'], 'several options allow it'],
    [['reject_once'], 'no option that allows it'],
  ])('a yes that %j cannot carry is logged with its cause', async (kinds, cause) => {
    const logger = memoryLogger();
    const { agent } = await withRawAgent(V1, { permissions: 'allow', logger });
    await agent.request('session/request_permission', permission('s', kinds));
    expect(JSON.stringify(logger.lines)).toMatch(new RegExp(`Could not allow .*Edit.*${cause}`));
  });
});

test.each([
  ['C:\\work\\shop', 'C:\\work\\shop'],
  ['d:/work', 'd:/work'],
  ['\\\\wsl$\\Debian\\home', '\\\\wsl$\\Debian\\home'],
  ['shop', resolve('shop')],
])('the directory %s is sent as %s', async (given, sent) => {
  const agentCapabilities = { loadSession: true, sessionCapabilities: { additionalDirectories: {} } };
  const { client, agent } = await withRawAgent({ protocolVersion: 1, agentCapabilities });
  const where = { cwd: given, additionalDirectories: [given] };
  const [created, loaded] = await Promise.all([
    agent.answer('session/new', { sessionId: 'a' }),
    agent.answer('session/load', {}),
    client.newSession(where),
    client.loadSession({ sessionId: 'b', ...where }),
  ]);
  for (const params of [created, loaded]) expect(params).toMatchObject({ cwd: sent, additionalDirectories: [sent] });
});

test.each([
  ["it's here", "the ' at character 3"],
  ['node "my agent.js', 'the " at character 6'],
  [`node "it's" 'a`, "the ' at character 13"],
])('the command %s is refused for its open quote', async (command, place) => {
  await expect(connect(command)).rejects.toThrow(`The command has an open quote: ${place} is never closed.`);
});

describe("a turn's text", () => {
  const call = (sessionUpdate: string) => ({ sessionUpdate, toolCallId: 't', title: 'List' });
  const [before, after] = ['Let me look.', 'It has three files.'];
  test.each([
    ['a tool call', [chunk(before), call('tool_call'), chunk(after)]],
    ['a call that only an update announces', [chunk(before), call('tool_call_update'), chunk(after)]],
    ['a call inside one message', [chunk(before, 'a'), call('tool_call'), chunk(after, 'a')]],
    [
      'a call, but not at its later updates',
      [chunk(before), call('tool_call'), chunk('It has th'), call('tool_call_update'), chunk('ree files.')],
    ],
  ])('has a break at %s', async (_name, updates) => {
    const { agent, newSession } = await withRawAgent(V1);
    const turn = (await newSession()).session.prompt('go');
    for (const update of updates) agent.update('s', update);
    await agent.answer('session/prompt', { stopReason: 'end_turn' });
    expect(await turn.text()).toBe(`${before}\n\n${after}`);
  });

  test('is a message of its own, though a v1 agent gives no ids', async () => {
    const { agent, newSession } = await withRawAgent(V1);
    const { session } = await newSession();
    for (const text of ['one', 'two']) {
      const turn = session.prompt('go');
      agent.update('s', chunk(text));
      await Promise.all([agent.answer('session/prompt', { stopReason: 'end_turn' }), turn.result]);
    }
    expect(session.messages.map(({ content }) => content)).toMatchObject([[{ text: 'one' }], [{ text: 'two' }]]);
  });

  test('in v2 leaves out what came before `running`, which the session keeps', async () => {
    const { agent, newSession } = await withRawAgent(V2);
    const { session } = await newSession();
    const turn = session.prompt('go');
    await agent.answer('session/prompt', { messageId: 'u' });
    const earlier = [chunk('earlier', 'a'), call('tool_call_update')];
    const echo = { sessionUpdate: 'user_message', messageId: 'u', content: [] };
    const own = [echo, state('running'), chunk('ours', 'b'), state('idle')];
    for (const update of [...earlier, ...own]) agent.update('s', update);
    const seen = [];
    for await (const update of turn) seen.push(update);
    expect([seen, session.updates, await turn.text()]).toEqual([own, earlier, 'ours']);
  });
});

describe('ask', () => {
  async function asking(greeting: any) {
    const { command, end } = await puppet();
    const answer = ask(command, 'hi', { protocolVersion: greeting.protocolVersion, limits: { shutdownMs: 200 } });
    answer.catch(() => undefined);
    const agent = await end();
    await agent.answer('initialize', greeting);
    return { answer, agent };
  }

  test('refuses a v2 agent that has no sessions', async () => {
    const { answer, agent } = await asking({ ...V2, capabilities: {} });
    await expect(answer).rejects.toThrow('The agent does not support session/new');
    expect(agent.seen.map(({ method }) => method)).toEqual(['initialize']);
  });

  test.each([V1, V2])('closes its v$protocolVersion session, and keeps its answer if that hangs', async (greeting) => {
    const { answer, agent } = await asking(greeting);
    await agent.answer('session/new', { sessionId: 's' });
    const { id } = await agent.next('session/prompt');
    const updates = greeting === V1 ? [chunk('done')] : [state('running'), chunk('done', 'a'), state('idle')];
    for (const update of updates) agent.update('s', update);
    agent.send({ id, result: greeting === V1 ? { stopReason: 'end_turn' } : { messageId: 'u' } });
    expect((await agent.next('session/close')).params).toEqual({ sessionId: 's' });
    expect(await answer).toBe('done');
  });
});
