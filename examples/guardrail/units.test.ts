import { appendFileSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Session } from 'ferrule';
import { testAcpContext, testContext } from 'ferrule/testing';
import { describe, expect, it, vi } from 'vitest';
import { folderWith } from '../../test/support/folders.js';
import { Approvals } from './approvals.js';
import { AuditLog } from './audit-log.js';
import { CommandPolicy } from './command-policy.js';
import { Files } from './files.js';
import { Guardrail } from './guardrail.js';
import { PermissionRequests } from './permission-requests.js';
import { Policy } from './policy.js';
import { Referee } from './referee.js';
import { readRules, Rules } from './rules.js';
import { ToolCalls } from './tool-calls.js';
import { TrailTool } from './trail-tool.js';
import { Witness } from './witness.js';
import { Workspace } from './workspace.js';

const SAMPLE = new URL('rules.json', import.meta.url).pathname;
const sessionId = 's1';
const OPTIONS = [
  { optionId: 'always', name: 'Always', kind: 'allow_always' },
  { optionId: 'yes', name: 'Yes', kind: 'allow_once' },
  { optionId: 'no', name: 'No', kind: 'reject_once' },
];
const selected = (optionId: string) => ({ outcome: { outcome: 'selected', optionId } });

/** The guardrail built by hand, in a workspace that has links of every sort. Nothing here runs a command. */
function setUp(overrides: Partial<Rules> = {}) {
  const home = folderWith({ 'work/src/deep/a.ts': '', 'work-too/b.ts': '', 'extra/c.ts': '', 'outside/secret': '' });
  const cwd = join(home, 'work');
  const links = {
    out: '../outside',
    dangling: '../outside/new',
    chain: 'dangling',
    inner: 'src/deep',
    meta: '.git',
    loop: 'missing/../loop',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
  const session = new Session({ id: sessionId, cwd, additionalDirectories: [join(home, 'extra')] });
  const files = new Files(join(cwd, 'audit.jsonl'), join(cwd, 'rules.json'));
  const rules = Object.assign(readRules(SAMPLE), overrides);
  const log = new AuditLog(files);
  const workspace = new Workspace(session, rules, files);
  const policy = new Policy(rules, session, workspace, new CommandPolicy(rules, workspace));
  const referee = new Referee(rules, session, log);
  const approvals = new Approvals(session);
  const witness = new Witness(session, policy, log);
  const toolCalls = new ToolCalls(session, approvals, witness);
  const guardrail = new Guardrail(policy, referee, approvals, witness);
  const requests = new PermissionRequests(policy, referee, toolCalls, approvals, witness);
  const trail = async () => (await new TrailTool(session, log).read({ limit: 20 })).decisions;
  return { cwd, session, guardrail, requests, trail, next: vi.fn(async () => ({}) as any) };
}

describe.each(['read', 'write'] as const)('%s', (method) => {
  it.each(['src/deep/a.ts', 'new/folder/x', 'src/../x', 'inner/x', '..x', '.gitignore', '../extra/c.ts'])(
    'passes %s on',
    async (path) => {
      const { guardrail, cwd, next } = setUp();
      await guardrail[method]({ sessionId, path: `${cwd}/${path}`, content: '' }, testAcpContext(), next);
      expect(next).toHaveBeenCalledOnce();
    },
  );

  it.each([
    ['../outside/secret', 'outside the workspace'],
    ['../work-too/b.ts', 'outside the workspace'],
    ['out/secret', 'outside the workspace'],
    ['out/new/file', 'outside the workspace'],
    ['dangling', 'outside the workspace'],
    ['chain', 'outside the workspace'],
    ['out/../x', 'outside the workspace'],
    ['inner/../../x', 'outside the workspace'],
    ['missing/../out/secret', 'outside the workspace'],
    ['loop', 'more than 40 links'],
    ['.git/config', 'hidden'],
    ['meta/config', 'hidden'],
    ['src/.ENV.local', 'hidden'],
    ['audit.jsonl', 'belongs to the guardrail'],
    ['rules.json', 'belongs to the guardrail'],
    ['a\0b', 'could not be decided'],
    ['a/'.repeat(3000), 'longer than 4096'],
  ])('denies and logs a path out of bounds (%#)', async (path, why) => {
    const { guardrail, cwd, next, trail } = setUp();
    const params = { sessionId, path: `${cwd}/${path}`, content: '' };
    await expect(guardrail[method](params, testAcpContext(), next)).rejects.toThrow(why);
    expect(next).not.toHaveBeenCalled();
    expect(await trail()).toMatchObject([{ allowed: false, reason: expect.stringContaining(why) }]);
  });

  it('denies a relative path, which only the editor could place', async () => {
    const { guardrail, next } = setUp();
    const params = { sessionId, path: 'src/a.ts', content: '' };
    await expect(guardrail[method](params, testAcpContext(), next)).rejects.toThrow('not an absolute path');
  });
});

describe('run', () => {
  it('hands the editor the words and the folder that it judged', async () => {
    const { guardrail, cwd, session, next } = setUp();
    const env = [{ name: 'CI', value: '1' }];
    const params = { sessionId, command: 'git  diff', args: ['HEAD~1', '--', 'src/déjà vu.ts'], env };
    await guardrail.run(params, testAcpContext({ session }), next);
    expect(next).toHaveBeenCalledWith({ ...params, command: 'git', args: ['diff', ...params.args], cwd });
  });

  it('hands the editor a script as it came', async () => {
    const { guardrail, cwd, next } = setUp();
    for (const words of [
      { command: `ls 'a  b' && ls`, args: [] },
      { command: 'sh', args: ['-c', `ls 'a  b'`] },
    ]) {
      await guardrail.run({ sessionId, cwd, ...words }, testAcpContext(), next);
      expect(next).toHaveBeenLastCalledWith({ sessionId, cwd, ...words });
    }
  });

  // The editor may join the arguments and hand them to a shell.
  const asLineAndArgument = (rests: string[], why: string) =>
    rests.flatMap((rest): [object, string][] => [
      [{ command: `ls ${rest}` }, why],
      [{ command: 'ls', args: [rest] }, why],
    ]);

  it.each<[object, string]>([
    ...asLineAndArgument(['; x', '&& x', '| x', '\nx', '$(x)', '`x`'], 'do not allow this command: x'),
    ...asLineAndArgument(['> ../x', '< out/x', '~', `'.'./x`, '.\\./x'], 'outside the workspace'),
    ...asLineAndArgument(['$HOME', 'a=~', '*', '{a..c}', '=git'], 'the user did not approve'),
    [{ command: '' }, 'do not allow this command'],
    [{ command: 'lsof' }, 'do not allow this command'],
    [{ command: './ls' }, 'do not allow this command'],
    [{ command: 'constructor' }, 'do not allow this command'],
    [{ command: 'PATH=. ls' }, 'setting PATH'],
    [{ command: 'npm', args: ['test x'] }, 'do not allow this command'],
    [{ command: 'ls', env: [{ name: 'PATH', value: '.' }] }, 'setting PATH'],
    [{ command: 'ls', env: [{ name: 'GIT_PAGER', value: 'x' }] }, 'setting GIT_PAGER'],
    [{ command: 'ls', env: [{ name: 'SHELL', value: './sh' }] }, 'setting SHELL'],
    [{ command: 'ls', env: [{ name: 'TERM', value: '../x' }] }, 'setting TERM'],
    [{ command: 'ls', env: { PATH: '.' } }, 'could not be decided'],
    [{ command: 'ls', cwd: '/' }, 'outside the workspace'],
    [{ command: 'ls', cwd: 'src' }, 'not an absolute path'],
    [{ command: 'ls ..' }, 'outside the workspace'],
    [{ command: 'ls out' }, 'outside the workspace'],
    [{ command: 'ls', args: ['src ../outside'] }, 'outside the workspace'],
    [{ command: 'git diff --output=dangling' }, 'outside the workspace'],
    [{ command: 'git diff -pO../outside/secret' }, 'outside the workspace'],
    [{ command: 'ls .git' }, 'hidden'],
  ])('denies %j', async (fields, why) => {
    const { guardrail, session, next, trail } = setUp();
    const ctx = testAcpContext({ session, confirm: false });
    await expect(guardrail.run({ sessionId, ...fields } as any, ctx, next)).rejects.toThrow(why);
    expect(next).not.toHaveBeenCalled();
    expect(await trail()).toMatchObject([{ allowed: false }]);
  });

  it('judges the folder through its links, and the arguments from that folder', async () => {
    const { guardrail, cwd, next } = setUp();
    const run = (command: string, folder: string) =>
      guardrail.run({ sessionId, command, cwd: join(cwd, folder) }, testAcpContext(), next);
    await expect(run('ls', 'out')).rejects.toThrow('outside the workspace');
    await expect(run('ls ../out', 'src')).rejects.toThrow('outside the workspace');
    await expect(run('ls ..', 'src')).resolves.toEqual({});
  });

  it.each([[['push']], [['', 'push']], [['push origin']]])('holds %j to the longer rule', async (args) => {
    const { guardrail, session, next } = setUp({ commands: { git: 'allow', 'git push': 'deny' } });
    const running = guardrail.run({ sessionId, command: 'git', args }, testAcpContext({ session }), next);
    await expect(running).rejects.toThrow('do not allow this command');
  });

  it('asks the user where a rule says so', async () => {
    const { guardrail, session, cwd, next, trail } = setUp();
    const ctx = testAcpContext({ session, confirm: true });
    await guardrail.run({ sessionId, command: 'npm test', env: [{ name: 'CI', value: '1' }] }, ctx, next);
    expect(ctx.questions).toEqual([{ kind: 'confirm', message: `Run npm test in ${cwd} with CI set` }]);
    expect(await trail()).toMatchObject([{ allowed: true, reason: 'the user approved' }]);
  });
});

describe('review', () => {
  const review = (requests: PermissionRequests, toolCall: object, ctx = testAcpContext(), options = OPTIONS) =>
    requests.review({ sessionId, toolCall: { toolCallId: 't1', ...toolCall }, options } as any, ctx);
  const editorAnswers = (reply: object) => testAcpContext({ client: { 'session/request_permission': reply } });

  it.each([
    [{ kind: 'edit', locations: [{ path: 'src/a.ts' }] }, 'yes'],
    [{ kind: 'think' }, 'yes'],
    [{ kind: 'fetch' }, 'no'],
    [{ kind: 'edit', locations: [{ path: 'src/a.ts' }, { path: 'dangling' }] }, 'no'],
    [{ kind: 'edit', locations: [{ path: 'a' }], content: [{ type: 'diff', path: '../x', newText: '' }] }, 'no'],
  ])('answers %j itself', async (toolCall, optionId) => {
    expect(await review(setUp().requests, toolCall)).toEqual(selected(optionId));
  });

  it.each([{ kind: 'execute' }, { kind: 'edit' }, { kind: 'constructor' }, {}])(
    'leaves %j to the user, who is offered no "always"',
    async (toolCall) => {
      const ctx = editorAnswers(selected('yes'));
      expect(await review(setUp().requests, toolCall, ctx)).toEqual(selected('yes'));
      expect(ctx.sent).toMatchObject([{ to: 'client', params: { options: OPTIONS.slice(1) } }]);
    },
  );

  it('leaves a choice between approvals to the user', async () => {
    const options = [...OPTIONS, { optionId: 'other', name: 'Other', kind: 'allow_once' }];
    const ctx = editorAnswers(selected('other'));
    expect(await review(setUp().requests, { kind: 'think' }, ctx, options)).toEqual(selected('other'));
  });

  it.each([selected('no'), selected('always'), {}])('takes the reply %j as a no', async (reply) => {
    const { requests, trail } = setUp();
    expect(await review(requests, { kind: 'execute' }, editorAnswers(reply))).toEqual(selected('no'));
    expect(await trail()).toMatchObject([{ allowed: false }]);
  });
});

it('serves no tool outside an ACP session, where no rule could be put to the user', async () => {
  const { guardrail, next } = setUp();
  await expect(guardrail.call({ name: 'audit_trail' }, testContext(), next)).rejects.toThrow('only in an ACP session');
});

describe('the audit log', () => {
  const session = new Session({ id: 's1', cwd: '/work' });
  const decision = { method: 'fs/read_text_file', subject: 'Read /work/a', allowed: true, reason: 'a rule' };
  const VERSION_1 =
    '{"version":1,"time":"2026-01-02T03:04:05.000Z","session":"s1","cwd":"/work",' +
    '"method":"fs/read_text_file","subject":"Read /work/a","allowed":true,"reason":"a rule"}\n';

  it('writes version 1, for its owner alone, with one line for each decision', async () => {
    const file = join(folderWith(), 'logs/audit.jsonl');
    const log = new AuditLog(new Files(file));
    await log.prepare();
    log.record(session, { ...decision, subject: 'two\nlines' });
    const expected = { ...JSON.parse(VERSION_1), time: expect.any(String), subject: 'two\nlines' };
    expect(
      readFileSync(file, 'utf8')
        .split('\n')
        .map((line) => line && JSON.parse(line)),
    ).toEqual([expected, '']);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  it('reads version 1, and counts what is torn or from a later version', async () => {
    const file = join(folderWith({ log: `${VERSION_1}${VERSION_1.replace(':1,', ':2,')}{"version":1,"ti` }), 'log');
    const log = new AuditLog(new Files(file));
    await log.prepare();
    log.record(session, { ...decision, subject: 'After the crash' });
    appendFileSync(file, VERSION_1.replace('s1', 's2') + VERSION_1.replace('"/work"', '"/other"'));
    expect(await log.trailOf(session, 5)).toMatchObject({
      decisions: [{ ...decision, time: '2026-01-02T03:04:05.000Z' }, { subject: 'After the crash' }],
      unreadableLines: 2,
    });
    expect(await log.trailOf(session, 1)).toMatchObject({ decisions: [{ subject: 'After the crash' }], total: 2 });
  });
});

describe('the rules file', () => {
  const read = (content: string | Uint8Array) => readRules(join(folderWith({ rules: content }), 'rules'));

  it('may have a byte-order mark, and keeps the defaults that it does not name', () => {
    expect(read('\ufeff{\r\n"env": ["CI"]}')).toEqual(Object.assign(new Rules(), { env: ['CI'] }));
  });

  it.each<[string | Uint8Array, string]>([
    ['{"comands":{}}', 'comands should not exist'],
    ['{"kinds":{"reed":"allow"}}', 'kinds has "reed", which is none of read,'],
    ['{"commands":{"ls":"yes"}}', 'commands gives "ls" "yes", which is none of allow, ask, deny'],
    ['{"commands":{"git\u00a0push":"deny"}}', 'one plain space'],
    ['{"commands":{"git push *":"deny"}}', '* is no wildcard'],
    ['{"commands":["ls"]}', 'commands must be an object'],
    ['{"hidden":null}', 'hidden must be an array'],
    ['{"hidden":["*.pem"]}', 'hidden must list plain names'],
    ['{"askSeconds":"60"}', 'askSeconds must be a number'],
    ['[]', 'one object'],
    ['{\n"env": [],\n}', 'line 2: JSON allows no comma after the last item'],
    ['{\r\n"env": [\r\n"CI",\r\n]}', 'line 3: JSON allows no comma after the last item'],
    ['{\n// Ours\n"env": []}', 'line 2: JSON allows no comments'],
    ['{\n"env": [] /* none */}', 'line 2: JSON allows no comments'],
    ['{\n# Ours\n"env": []}', 'line 2: JSON allows no comments'],
    ['{\n"env": []\n"hidden": []}', 'line 3: a comma is missing'],
    ["{\n'env': []}", `line 2: 'env' is not JSON. Names and texts need straight double quotes`],
    ['{\n“env”: []}', `line 2: “env” is not JSON. Names and texts need straight double quotes`],
    ['{"commands": {\n"ls": allow}}', `line 2: allow is not JSON. Names and texts need straight double quotes`],
    ['{"commands": {\n"bin\\make": "ask"}}', 'line 2: a backslash must be written twice'],
    ['{\n\u00a0"env": []}', 'line 2: only plain spaces'],
    ['{"commands": {}\n', 'line 2: a } is missing'],
    ['', 'line 1: a value is missing'],
    [Buffer.from('\ufeff{}', 'utf16le'), 'utf-8'],
  ])('is refused with its cause (%#)', (content, cause) => {
    expect(() => read(content)).toThrow(cause);
  });
});
