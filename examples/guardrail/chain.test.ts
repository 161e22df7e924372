import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'ferrule';
import { createTestChain, type ScriptedAgent, type TestChainOptions } from 'ferrule/testing';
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

/** Each way in which an agent acts. Its prompt is the file that it acts on. */
const ACTS: Record<string, (agent: ScriptedAgent) => Promise<unknown>> = {
  'fs/read_text_file': ({ client, sessionId, text }) => client.request('fs/read_text_file', { sessionId, path: text }),
  'fs/write_text_file': ({ client, sessionId, text }) =>
    client.request('fs/write_text_file', { sessionId, path: text, content: '' }),
  'terminal/create': ({ client, sessionId, text }) =>
    client.request('terminal/create', { sessionId, command: 'ls', args: [text] }),
  'tools/call': (agent) => agent.callTool('audit_trail'),
  'session/request_permission': ({ client, sessionId, text }) =>
    client.request('session/request_permission', {
      sessionId,
      toolCall: { toolCallId: 't1', kind: 'edit', locations: [{ path: text }] },
      options: [
        { optionId: 'yes', name: 'Yes', kind: 'allow_once' },
        { optionId: 'Denied', name: 'No', kind: 'reject_once' },
      ],
    }),
};

const saying = (act: (typeof ACTS)[string]) => async (agent: ScriptedAgent) =>
  agent.say(await act(agent).then(JSON.stringify, String));

const everything = (verdict: string) => ({
  kinds: { read: verdict, edit: verdict },
  commands: { ls: verdict },
  tools: { audit_trail: verdict },
});

describe.each(Object.keys(ACTS))('%s', (method) => {
  const agent = saying(ACTS[method]);

  it.each([
    ['allow', 'reject', true],
    ['deny', 'allow', false],
    ['ask', 'allow', true],
    ['ask', 'reject', false],
  ] as const)('under the rule %s, with a user who would %s', async (verdict, permissions, allowed) => {
    const { chain, session, home, logged } = await start(everything(verdict), { agent, permissions });
    const { text } = await chain.prompt(join(home, 'work/a'));
    expect(text.includes('Denied')).toBe(!allowed);
    expect(logged()).toMatchObject([{ version: 1, session: session.id, method, allowed }]);
    expect(chain.editorSaw.map((message) => message.method)).toEqual([
      ...(verdict === 'ask' ? ['session/request_permission'] : []),
      ...(allowed && method in editor ? [method] : []),
      'session/update',
    ]);
  });

  it('is denied and logged when nobody answers', async () => {
    const rules = { ...everything('ask'), askSeconds: 0.01 };
    const { chain, home, logged } = await start(rules, { agent, permissions: never });
    expect((await chain.prompt(join(home, 'work/a'))).text).toContain('Denied');
    expect(logged()).toMatchObject([{ method, allowed: false, reason: 'nobody answered within 0.01 s' }]);
  });

  it('is denied and logged when the turn is cancelled, whatever the user then says', async () => {
    const permissions = () => {
      turn.cancel();
      return true;
    };
    const { chain, session, home, logged } = await start(everything('ask'), { agent, permissions });
    const turn = session.prompt(join(home, 'work/a'));
    expect(await turn.result).toMatchObject({ stopReason: 'cancelled' });
    await vi.waitFor(() => expect(logged()).toMatchObject([{ method, allowed: false }]), 10_000);
    expect(chain.editorSaw.filter((message) => message.method in editor)).toEqual([]);
  });

  it('does not happen if it cannot be logged', async () => {
    const logger = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
    const { chain, home, files } = await start(everything('allow'), { agent, logger });
    rmSync(files.auditLog);
    mkdirSync(files.auditLog);
    expect((await chain.prompt(join(home, 'work/a'))).text).toContain('EISDIR');
    expect(chain.editorSaw.map((message) => message.method)).toEqual(['session/update']);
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
  expect(chain.editorSaw.map(({ method }) => method)).toEqual(['session/update', 'session/update']);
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
