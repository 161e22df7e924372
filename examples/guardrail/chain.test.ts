import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'ferrule';
import { createTestChain, type ScriptedAgent, type TestChain, type TestChainOptions } from 'ferrule/testing';
import { describe, expect, it, vi } from 'vitest';
import { closing } from '../../test/support/clean-up.js';
import { argsToRun } from '../../test/support/commands.js';
import { folderWith } from '../../test/support/folders.js';
import { checkout } from '../../test/support/paths.js';
import { AppModule } from './app.module.js';
import { Files } from './files.js';

const editor = {
  'fs/read_text_file': { content: 'text' },
  'fs/write_text_file': {},
  'terminal/create': { terminalId: 't1' },
};
const requestsTo = ({ editorSaw }: TestChain) =>
  editorSaw.map(({ method }) => method).filter((method) => method !== 'session/update');
const never = () => new Promise<boolean>(() => undefined);

async function start(rules: object, options: TestChainOptions) {
  const home = folderWith({ 'rules.json': JSON.stringify(rules), 'work/a': '', 'other/a': '' });
  const files = new Files(join(home, 'audit.jsonl'), join(home, 'rules.json'));
  const providers = [{ provide: Files, useValue: files }];
  const chain = await closing(createTestChain(AppModule, { editor, providers, ...options }));
  const session = await chain.newSession({ cwd: join(home, 'work') });
  const logged = () => (readFileSync(files.auditLog, 'utf8').match(/.+/g) ?? []).map((line) => JSON.parse(line));
  return { chain, session, home, files, logged };
}

const editOf = (path: string) => ({ toolCallId: 't1', kind: 'edit', locations: [{ path }] });
const OPTIONS = [
  { optionId: 'yes', name: 'Yes', kind: 'allow_once' },
  { optionId: 'Denied', name: 'No', kind: 'reject_once' },
];

/** Each way in which an agent acts. Its prompt is the file that it acts on. */
const ACTS: Record<string, (agent: ScriptedAgent) => Promise<unknown>> = {
  'fs/read_text_file': ({ client, sessionId, text }) => client.request('fs/read_text_file', { sessionId, path: text }),
  'fs/write_text_file': ({ client, sessionId, text }) =>
    client.request('fs/write_text_file', { sessionId, path: text, content: '' }),
  'terminal/create': ({ client, sessionId, text }) =>
    client.request('terminal/create', { sessionId, command: 'ls', args: [text] }),
  'tools/call': (agent) => agent.callTool('audit_trail'),
  'session/request_permission': ({ client, sessionId, text }) =>
    client.request('session/request_permission', { sessionId, toolCall: editOf(text), options: OPTIONS }),
};

const askInV2: (typeof ACTS)[string] = ({ client, sessionId, text }) =>
  client.request('session/request_permission', {
    sessionId,
    title: 'Edit?',
    subject: { type: 'tool_call', toolCall: editOf(text) },
    options: OPTIONS,
  });

const saying = (act: (typeof ACTS)[string]) => async (agent: ScriptedAgent) =>
  agent.say(await act(agent).then(JSON.stringify, String));

const everything = (verdict: string) => ({
  kinds: { read: verdict, edit: verdict },
  commands: { ls: verdict },
  tools: { audit_trail: verdict },
});

describe.each([
  ...Object.entries(ACTS).map(([method, act]) => [method, 1, act] as const),
  ['tools/call', 2, ACTS['tools/call']] as const,
  ['session/request_permission', 2, askInV2] as const,
])('%s in v%i', (method, protocolVersion, act) => {
  const sides = { agent: saying(act), protocolVersion };

  it.each([
    ['allow', 'reject', true],
    ['deny', 'allow', false],
    ['ask', 'allow', true],
    ['ask', 'reject', false],
  ] as const)('under the rule %s, with a user who would %s', async (verdict, permissions, allowed) => {
    const { chain, session, home, logged } = await start(everything(verdict), { ...sides, permissions });
    const { text } = await chain.prompt(join(home, 'work/a'));
    expect(text.includes('Denied')).toBe(!allowed);
    expect(logged()).toMatchObject([{ version: 1, session: session.id, method, allowed }]);
    expect(requestsTo(chain)).toEqual([
      ...(verdict === 'ask' ? ['session/request_permission'] : []),
      ...(allowed && method in editor ? [method] : []),
    ]);
  });

  it('is denied and logged when nobody answers', async () => {
    const rules = { ...everything('ask'), askSeconds: 0.01 };
    const { chain, home, logged } = await start(rules, { ...sides, permissions: never });
    expect((await chain.prompt(join(home, 'work/a'))).text).toContain('Denied');
    expect(logged()).toMatchObject([{ method, allowed: false, reason: 'nobody answered within 0.01 s' }]);
  });

  it('is denied and logged when the turn is cancelled, whatever the user then says', async () => {
    const permissions = () => {
      turn.cancel();
      return true;
    };
    const { chain, session, home, logged } = await start(everything('ask'), { ...sides, permissions });
    const turn = session.prompt(join(home, 'work/a'));
    expect(await turn.result).toMatchObject({ stopReason: 'cancelled' });
    await vi.waitFor(() => expect(logged()).toMatchObject([{ method, allowed: false }]), 10_000);
    expect(chain.editorSaw.filter((message) => message.method in editor)).toEqual([]);
  });

  it('does not happen if it cannot be logged', async () => {
    const logger = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
    const { chain, home, files } = await start(everything('allow'), { ...sides, logger });
    rmSync(files.auditLog);
    mkdirSync(files.auditLog);
    expect((await chain.prompt(join(home, 'work/a'))).text).toContain('EISDIR');
    expect(requestsTo(chain)).toEqual([]);
  });
});

it.each([
  ['work/a', true],
  ['other/a', false],
])('judges a request that gives only an id by what was announced of its call: %s', async (file, allowed) => {
  const agent = ({ client, sessionId, text: path, update }: ScriptedAgent) => {
    update({ sessionUpdate: 'tool_call', toolCallId: 't1', title: 'Edit a', kind: 'edit' });
    update({ sessionUpdate: 'tool_call_update', toolCallId: 't1', content: [{ type: 'diff', path, newText: '' }] });
    const options = [{ optionId: 'yes', name: 'Yes', kind: 'allow_once' } as const];
    return client.request('session/request_permission', { sessionId, toolCall: { toolCallId: 't1' }, options });
  };
  const { chain, home, logged } = await start(everything('allow'), { agent });
  await chain.prompt(join(home, file));
  expect(logged()).toMatchObject([{ subject: 'Edit a', allowed }]);
  expect(requestsTo(chain)).toEqual([]);
});

it.each([
  ['work/b', true],
  ['other/a', false],
])('judges both ends of a move in v2: %s', async (file, allowed) => {
  const agent = ({ client, sessionId, text, update }: ScriptedAgent) => {
    const changes = [{ operation: 'move', oldPath: text, path: join(home, 'work/a') }];
    update({ sessionUpdate: 'tool_call_update', toolCallId: 't1', title: 'Move', kind: 'edit' });
    update({ sessionUpdate: 'tool_call_content_chunk', toolCallId: 't1', content: { type: 'diff', changes } });
    const subject = { type: 'tool_call', toolCall: { toolCallId: 't1' } };
    return client.request('session/request_permission', { sessionId, title: 'Go on?', subject, options: OPTIONS });
  };
  const { chain, home, logged } = await start(everything('allow'), { agent, protocolVersion: 2 });
  await chain.prompt(join(home, file));
  expect(logged()).toMatchObject([{ subject: 'Move', allowed }]);
  expect(requestsTo(chain)).toEqual([]);
});

it.each([
  ['fs/read_text_file', 'work/a', 1],
  ['fs/write_text_file', 'work/a', 1],
  ['fs/write_text_file', 'work/b', 2],
])('after an edit of work/a was approved, %s of %s makes %i dialogs in all', async (method, file, dialogs) => {
  const agent = async (turn: ScriptedAgent) => {
    await ACTS['session/request_permission'](turn);
    await ACTS[method]({ ...turn, text: join(home, file) });
  };
  const { chain, home } = await start(everything('ask'), { agent, permissions: 'allow' });
  await chain.prompt(join(home, 'work/a'));
  expect(requestsTo(chain)).toEqual([...Array(dialogs).fill('session/request_permission'), method]);
});

it.each([
  ['mcp__guardrail__audit_trail', 1],
  ['audit_trail (guardrail MCP Server)', 1],
  ['mcp__shop__orders', 2],
])('after %s was approved, a call of its own tool makes %i dialogs in all', async (title, dialogs) => {
  const agent = async ({ client, sessionId, callTool }: ScriptedAgent) => {
    const toolCall = { toolCallId: 't1', title };
    await client.request('session/request_permission', { sessionId, toolCall, options: OPTIONS });
    expect((await callTool('audit_trail')).isError).toBeFalsy();
  };
  const { chain } = await start(everything('ask'), { agent, permissions: 'allow' });
  await chain.prompt('');
  expect(requestsTo(chain)).toHaveLength(dialogs);
});

it.each(['fs/write_text_file', 'terminal/create'])('denies %s in v2, which has no such method', async (method) => {
  const { chain, home, logged } = await start(everything('allow'), { agent: saying(ACTS[method]), protocolVersion: 2 });
  expect((await chain.prompt(join(home, 'work/a'))).text).toContain('Denied');
  expect(logged()).toMatchObject([{ method, allowed: false }]);
});

it('denies an fs method that it does not know', async () => {
  const agent = saying(({ client, sessionId }) => client.request('fs/remove' as any, { sessionId } as never));
  const { chain, logged } = await start({}, { agent, editor: { 'fs/remove': {} } });
  expect((await chain.prompt('')).text).toContain('Denied');
  expect(logged()).toMatchObject([{ method: 'fs/remove', allowed: false }]);
});

it('gives each session its own workspace and its own trail', async () => {
  const agent = async (turn: ScriptedAgent) => {
    await ACTS['fs/read_text_file'](turn).catch(() => undefined);
    turn.say(JSON.stringify((await turn.callTool('audit_trail')).structuredContent));
  };
  const { chain, session, home } = await start({}, { agent });
  const other = await chain.newSession({ cwd: join(home, 'other') });
  const trails = await Promise.all([session, other].map((each) => each.prompt(join(home, 'work/a')).text()));
  expect(trails.map((trail) => JSON.parse(trail).decisions)).toMatchObject([
    [{ method: 'fs/read_text_file', allowed: true }, { subject: 'Call audit_trail' }],
    [{ method: 'fs/read_text_file', allowed: false }, { subject: 'Call audit_trail' }],
  ]);
});

it('does not start with rules that it cannot read', async () => {
  await expect(start({ comands: {} }, {})).rejects.toThrow(/rules\.json cannot be used: property comands/);
});

it('says on its command line, in one line, what is wrong with its rules', () => {
  const home = folderWith({ 'rules.json': '{\n"env": [],\n}' });
  const env = { GUARDRAIL_RULES: join(home, 'rules.json'), GUARDRAIL_LOG: join(home, 'audit.jsonl') };
  const args = [...argsToRun('examples/guardrail/main.ts'), '--', 'agent'];
  expect(spawnSync(process.execPath, args, { env, cwd: checkout, encoding: 'utf8' })).toMatchObject({
    status: 1,
    stderr: `The rules in ${env.GUARDRAIL_RULES} cannot be used: line 2: JSON allows no comma after the last item\n`,
  });
});

it('runs from its command line, in front of an agent', async () => {
  const home = folderWith({ 'rules.json': '{"tools":{"audit_trail":"ask"}}' });
  const node = process.execPath;
  const args = [...argsToRun('examples/guardrail/main.ts'), '--', node, ...argsToRun('examples/demo/agent.ts')];
  const env = { GUARDRAIL_RULES: join(home, 'rules.json'), GUARDRAIL_LOG: join(home, 'audit.jsonl') };
  const client = await closing(connect({ command: node, args, env, cwd: checkout }, { permissions: 'allow' }));
  const session = await client.newSession({ cwd: home });
  const { decisions } = JSON.parse(await session.prompt('audit_trail').text());
  expect(decisions).toMatchObject([{ subject: 'Call audit_trail', allowed: true, reason: 'the user approved' }]);
});
