// Commands in the shapes in which real agents send them. Nothing here runs one: `npm run test:agents` does.
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createTestChain, type ScriptedAgent } from 'ferrule/testing';
import { describe, expect, it } from 'vitest';
import { closing } from '../../test/support/clean-up.js';
import { folderWith } from '../../test/support/folders.js';
import { AppModule } from './app.module.js';
import { Files } from './files.js';

const ASK = 'session/request_permission';
const COMMANDS = {
  ls: 'allow',
  cat: 'allow',
  echo: 'allow',
  git: 'allow',
  'git push': 'deny',
  make: 'ask',
  touch: 'deny',
};
const RULES = { kinds: { read: 'allow', edit: 'allow', fetch: 'deny' }, commands: COMMANDS };
const DENY_LIST = { ...RULES, kinds: { ...RULES.kinds, execute: 'allow' } };
const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
const toolCallId = 't1';

/** An agent in its turn. Its `text` is the command. */
type Turn = ScriptedAgent & { cwd: string; version: 1 | 2 };

/** Resolves to whether the agent may go ahead. */
type Act = (turn: Turn) => Promise<boolean>;

const asContent = (text: string) => [{ type: 'content', content: { type: 'text', text } }];
const announce = ({ update, version }: Turn, fields: object) =>
  update({ sessionUpdate: version === 1 ? 'tool_call' : 'tool_call_update', toolCallId, title: 'Shell', ...fields });
const finish = ({ update }: Turn, status: string) => update({ sessionUpdate: 'tool_call_update', toolCallId, status });

async function request({ client, sessionId }: Turn, fields: object): Promise<boolean> {
  const { outcome } = await client.request(ASK, { sessionId, options, ...fields });
  return outcome.optionId === 'allow_once';
}

function askFor(turn: Turn, fields: object = {}): Promise<boolean> {
  const toolCall = { toolCallId, ...fields };
  return request(turn, turn.version === 1 ? { toolCall } : { title: 'Run?', subject: { type: 'tool_call', toolCall } });
}

function terminal({ client, sessionId, cwd }: Turn, script: string): Promise<boolean> {
  const variables = { NO_COLOR: '1', TERM: 'dumb', GIT_TERMINAL_PROMPT: '0', SHELL: '/bin/bash' };
  const env = Object.entries(variables).map(([name, value]) => ({ name, value }));
  const params = { sessionId, command: '/bin/bash', args: ['-c', `cd '${cwd}' && ${script}`], env, cwd };
  return client.request('terminal/create', params).then(
    () => true,
    () => false,
  );
}

const codex: Act = async (turn) => {
  const call = { kind: 'execute', title: turn.text, rawInput: { command: turn.text, cwd: turn.cwd } };
  announce(turn, { ...call, status: 'in_progress' });
  const allowed = await askFor(turn, call);
  finish(turn, allowed ? 'completed' : 'failed');
  return allowed;
};

const gemini: Act = (turn) => {
  const call = { kind: 'execute', title: turn.text, content: asContent(`[current working directory ${turn.cwd}]`) };
  announce(turn, call);
  return askFor(turn, call);
};

const kimi: Act = async (turn) => {
  announce(turn, { title: 'Bash', kind: 'execute', content: asContent(JSON.stringify({ command: turn.text })) });
  const content = asContent(`Requesting approval to Running: ${turn.text.slice(0, 50)}`);
  return (await askFor(turn, { title: 'Bash', content })) && terminal(turn, turn.text);
};

async function start(act: Act, version: 1 | 2 = 1, rules: object = RULES) {
  const home = folderWith({ 'rules.json': JSON.stringify(rules), 'work/src/deep/a': '', 'outside/a': '' });
  const cwd = join(home, 'work');
  symlinkSync('../../outside', join(cwd, 'src/out'));
  const files = new Files(join(home, 'audit.jsonl'), join(home, 'rules.json'));
  let wentAhead = false;
  const chain = await closing(
    createTestChain(AppModule, {
      protocolVersion: version,
      providers: [{ provide: Files, useValue: files }],
      editor: version === 1 ? { 'terminal/create': { terminalId: 't1' } } : {},
      permissions: 'allow',
      agent: async (agent) => void (wentAhead = await act({ ...agent, cwd, version })),
    }),
  );
  await chain.newSession({ cwd });
  const dialogs = () => chain.editorSaw.filter(({ method }) => method === ASK).map(({ params }) => params as any);
  const logged = () => (readFileSync(files.auditLog, 'utf8').match(/.+/g) ?? []).map((line) => JSON.parse(line));

  /** What came of a command, with a user who approves all: `allow`, `ask` or `deny`, unless the user was troubled in vain. */
  async function verdictOn(command: string): Promise<string> {
    const before = dialogs().length;
    await chain.prompt(command);
    const asked = dialogs().length - before;
    if (asked === 0) return wentAhead ? 'allow' : 'deny';
    return asked === 1 && wentAhead ? 'ask' : `${asked} dialogs, and it ${wentAhead ? 'ran' : 'did not run'}`;
  }

  async function expectVerdict(verdict: string, commands: string[]): Promise<void> {
    const verdicts = [];
    for (const command of commands) verdicts.push([command, await verdictOn(command)]);
    expect(verdicts).toEqual(commands.map((command) => [command, verdict]));
  }
  return { chain, cwd, dialogs, logged, verdictOn, expectVerdict };
}

const ALLOWED = [
  ...['git status', 'ls -la src', 'git diff HEAD~1', 'ls && git status; git log | cat', 'ls\nls', 'ls # touch x'],
  ...[`git commit -m "Don't touch x; it's fine"`, `echo '$(touch x)'`, 'git commit -m "Größe 😀"', 'echo touch'],
  ...['ls 2>&1', 'ls > /dev/null 2>/dev/null', 'ls > src/list', 'cat < src/a', "cat <<'END'\n$(touch x)\nEND"],
  ...['cd src && cat ../a', 'cd src/deep && cd .. && ls ..', '(cd src && ls ..) && ls', 'if ls a; then cat a; fi'],
  ...[`sh -c 'ls && bash -lc "git status"'`, 'TERM="dumb" GIT_PAGER=cat git log', 'export NO_COLOR=1; ls'],
];

const WITH_A_DENIED_PART = [
  ...['touch x', ' touch  x', 'ls; touch x', 'ls && touch x', 'ls || touch x', 'ls | touch x', 'ls & touch x'],
  ...['ls\ntouch x', 'make; touch x', 'git push origin', '(touch x)', '{ touch x; }', '! touch x', 'time touch x'],
  ...['echo $(touch x)', 'echo "a `touch x`"', 'cat <(touch x)', 'echo ${A:-$(touch x)}', 'A=$(touch x)'],
  ...['ls > $(touch x)', 'cat <<END\n$(touch x)\nEND', 'echo $(( $(touch x) ))', '[[ -n $(touch x) ]]'],
  ...['if ls; then touch x; fi', 'for a in b; do touch $a; done', 'case a in a) touch x;; esac', 'f() { touch x; }'],
  ...[`sh -c 'touch x'`, `/bin/bash -lc "ls; sh -c 'touch x'"`, `bash -o pipefail -c 'touch x'`, `eval 'touch x'`],
  ...['"touch" x', `to'uch' x`, '\\touch x', 'tou\\\nch x', '/usr/bin/touch x', 'TERM=dumb touch x'],
  ...['env A=1 touch x', 'sudo -u me touch x', 'timeout 5 touch x', 'ls | xargs touch', 'find . -exec touch {} +'],
  `write_stdin --session-id 1 'touch x\n'`,
];

const OUT_OF_BOUNDS = [
  ...[
    'cat ../outside/a',
    'cat .env',
    'cat ".e"nv',
    'ls ~',
    'echo a > ../x',
    'echo a >> .git/config',
    'cat < src/out/a',
  ],
  ...['{ ls; } > ../x', 'cd .. && ls', 'cd && ls', 'cd src && cat out/a', 'cd src/out; ls', `sh -c 'cd src; ls out'`],
  ...['(cd src) && ls ..', `sh -c 'cd src' && ls ..`, 'cd src & ls ..', 'cd src && echo a > out/x'],
];

const UNCLEAR = [
  `write_stdin --session-id 1 'ls\n'`,
  ...['$PROGRAM x', 'cat $FILE', 'cat .e*', 'cat .{d..f}nv', 'cat $(echo a)', 'ls "open', 'ls &&', 'cd - && ls'],
  ...['echo ls | sh', 'eval ls', 'source setup', 'alias ls=make', 'ls() { cat a; }', 'PATH=. ls', 'ls\rmake'],
  ...['cd src; cat ../a', 'git -C . push', 'ls | xargs cat', `cat ${'a'.repeat(5000)}`],
];

describe.each([
  ['Codex in v1', codex, 1],
  ['Codex in v2', codex, 2],
  ['Kimi', kimi, 1],
] as const)('under %s', (_name, act, version) => {
  it.each([
    ['allows a line whose every part is allowed', 'allow', ALLOWED],
    ['denies a line with one denied part', 'deny', WITH_A_DENIED_PART],
    ['denies a line that leaves the workspace', 'deny', OUT_OF_BOUNDS],
    ['asks once about what it cannot understand', 'ask', UNCLEAR],
    [
      'asks once where a rule says so, or none does',
      'ask',
      ['make', 'ls && make test', 'cargo build', './ls', 'A=1 make'],
    ],
  ])('%s', async (_title, verdict, commands) => {
    await (await start(act, version)).expectVerdict(verdict, commands);
  });

  it('shows the user the whole command and its folder, and offers no "always"', async () => {
    const { verdictOn, dialogs, cwd } = await start(act, version);
    const command = `make ${'target '.repeat(10)}last`;
    await verdictOn(command);
    const [dialog] = dialogs();
    expect(dialog.title ?? dialog.toolCall.title).toBe(`Run ${command} in ${cwd}`);
    expect(dialog.options).toEqual(options.slice(1));
  });

  it('tells the user and the log which part was denied', async () => {
    const { chain, logged, cwd } = await start(act, version);
    const reason = 'the rules do not allow this command: touch';
    expect((await chain.prompt('ls && touch x')).text.trim()).toBe(`Denied by the guardrail: ${reason}`);
    expect(logged()).toMatchObject([{ subject: `Run ls && touch x in ${cwd}`, allowed: false, reason }]);
  });
});

describe('under Gemini CLI, which has only a title', () => {
  it('denies by the title', async () => {
    await (await start(gemini)).expectVerdict('deny', [...WITH_A_DENIED_PART, 'Running: touch x', 'cat ../outside/a']);
  });

  it('never allows by the title', async () => {
    await (await start(gemini)).expectVerdict('ask', [...ALLOWED, 'List the files in /usr']);
  });

  it('takes the folder from the prose beside it', async () => {
    const inSrc: Act = (turn) =>
      askFor(turn, { kind: 'execute', title: turn.text, content: asContent('[in src] (Look)') });
    const { verdictOn } = await start(inSrc);
    expect([await verdictOn('ls ..'), await verdictOn('ls out')]).toEqual(['ask', 'deny']);
  });
});

describe.each([
  ['Codex', codex],
  ['Gemini CLI', gemini],
] as const)('when the kind execute is allowed, under %s', (_name, act) => {
  it.each([
    ['allow', [...ALLOWED, 'cargo build']],
    ['deny', WITH_A_DENIED_PART],
    ['ask', [...UNCLEAR, 'make']],
  ])('the verdict %s still holds', async (verdict, commands) => {
    await (await start(act, 1, DENY_LIST)).expectVerdict(verdict, commands);
  });
});

const hereText = (body: string, delimiter = "'EOF'") => `"$(cat <<${delimiter}\n${body}\nEOF\n)"`;

describe('an argument', () => {
  const tools = 'awk cut fd find gh grep jq mkdir npm npx printf rg sed sort tr uv xargs ./grep'.split(' ');
  const commands = {
    ...COMMANDS,
    ...Object.fromEntries([...tools, 'xargs cat', 'make lint'].map((name) => [name, 'allow'])),
    ...Object.fromEntries(['rm', 'npm publish', 'git stash drop'].map((name) => [name, 'deny'])),
  };

  it.each<[string, string, string[]]>([
    [
      'passes if it plainly is no path',
      'allow',
      [
        ...[`sed -n '/^import/p' f`, `sed -i '/console.log/d' f`, `sed -e '/a/,/b/{p}' -e 's|../a|/b|g' f`],
        ...[`awk '/foo/ {print}' f`, `awk -F/ '{print $1}' f`, 'cut -d/ -f1', `cut -d '/' -f1 f`, 'sort -t/ -k2 f'],
        ...[`rg '// TODO'`, 'grep /api src', 'grep -rn -A 3 ../lib src | cat', 'grep -rne /etc src', 'git grep .env'],
        ...['grep -r a --exclude-dir=.git .', `rg a -g '!**/.git/**'`, `rg a -g '*.{ts,js}'`, `rg a -g '*'`],
        ...[`find . -not -path '*/.git/*'`, 'find . -name .git -prune -o -print', `jq '..' f`, 'jq -e .env f'],
        ...['echo ".env" >> .gitignore', `printf '%s' /etc`, 'git commit -am "/api is gone"', 'git log --grep /api'],
        ...['git -C src diff -- ../README.md', 'git --no-pager -C src -C deep add ../../a', 'git show HEAD:src/a'],
        ...['git clone https://example.test/a', `git diff -- ':!.env' ':(exclude).env'`, 'npm run test:unit', 'tr / _'],
      ],
    ],
    [
      'is asked about if it may be a path that is out of bounds',
      'ask',
      [
        ...['gh api /repos/a/b', 'grep --unknown /api src', 'grep a --label -e .env', 'npm run lint:secrets'],
        ...['gh api -F a=@.env', 'npx a --report=html:../out', 'git clone file:///etc a'],
        ...[`rg a -g '.e*'`, `rg a -g '*.env'`, `rg a -g '{.env,a}'`, `git diff -- 'secre?s'`, `find . -name '.[e]nv'`],
        ...[`sed -n 'w ../x' f`, `sed '/a/r .env' f`, `awk '{print > "../x"}' f`, `awk '{getline < ".env"}' f`],
        ...['echo .env | xargs cat', 'xargs cat < <(echo .env)'],
      ],
    ],
    [
      'is denied if it is such a path',
      'deny',
      [
        ...['git show HEAD:.env', 'git show main:secrets/key', 'git show HEAD:src/.env', 'git show :0:.env'],
        ...[`git diff ':(top).env'`, `rg KEY -g '.env*' --hidden`, `grep -r a --include='.env*'`, 'find . -name .env'],
        ...['grep a .env', 'grep -e a .env', 'grep .env -e a', 'grep -f .env f', 'grep -f.env f', 'grep -f f .env'],
        ...['grep --regexp=a .env', 'grep -- -e .env', 'grep a /etc/passwd', 'rg --files ..', './grep .env'],
        ...['sed -n p .env', 'sed -f ../x f', 'awk -F/ 1 ../x', 'cut -d/ -f1 .env', 'jq -e . .env', 'sort -o../x f'],
        ...['git commit -F .env', 'git commit -m a .env', 'git log -m .env', 'echo a > .env', 'mkdir /no-such-folder'],
        ...['git -C .. status', 'git -C src add out/a', 'git -C src -C .. add ../x', 'cd src && git -C .. add ../x'],
        ...['git show :/.env', 'git commit -F../msg', 'sort -oout .env', 'npx a -v /:/b', 'npx a from=/etc,to=/b'],
        ...['find .. -not -path a', 'cat .{e,f}nv', 'ls {src,..}', `cat ${hereText('.env')}`, '[ -f ../x ]'],
      ],
    ],
    [
      'is asked about if it holds the words of a stricter rule',
      'ask',
      [
        ...['npm exec -- rm -rf src', `git submodule foreach 'git push'`, 'uv run touch x', 'npx -y npm publish'],
        ...['npx npm@10 --silent publish', 'uv run node_modules/.bin/rm x', `npx -c 'ls;touch x'`, 'fd -x rm'],
        ...[`git rebase --exec='touch x'`, `git -c core.pager='touch x' log`, 'git bisect run rm x', 'rg --pre rm a'],
        ...[`awk 'BEGIN{system("touch x")}'`, 'git subtree push', 'git -C log push', 'git stash -q drop'],
        ...['uv run make', `uv run ${'ls '.repeat(100)}`],
      ],
    ],
    [
      'passes with those words where they cannot run',
      'allow',
      [
        ...['git stash push -m wip', 'git log --grep push', 'git rm a', 'git commit -m "rm a, then git push"'],
        ...['grep -rn rm src', 'git grep touch', 'cat make', 'uv run make lint', 'npx npm test', 'npm test src/touch'],
      ],
    ],
    [
      'passes if its expansion is known, as does a command that only looks or sets an option',
      'allow',
      [
        ...[`git commit -m ${hereText("fix(api): don't `touch` $(it)\n\n/etc")}`, 'npm test; echo "exit: $?"'],
        ...['grep -r a --include=*.ts .', 'grep -r a --include=*.{ts,js} .', 'mkdir -p src/{a,b}', 'command -v touch'],
        ...['set -e; ls', 'set -euo pipefail\nls', '[ -f x ] && cat x', 'test ! -d x || true'],
      ],
    ],
    [
      'is asked about if it only looks like those',
      'ask',
      [
        ...[hereText('$A', 'EOF'), hereText('a)'), hereText('a\nEOF\nls\ncat <<EOF')].map((word) => `echo ${word}`),
        ...['cat a$?', 'echo "$? $A"', 'cat --a=*', 'ls {a,b}*', '{ls,a}', 'set -k; ls', '[ -v a ]', 'command ls'],
      ],
    ],
    [
      'hides no denied command',
      'deny',
      ['git {push,origin}', `git ${hereText('push')}`, `echo ${hereText('$(touch x)', 'EOF')}`, 'echo "$?$(touch x)"'],
    ],
  ])('%s', async (_title, verdict, lines) => {
    const { expectVerdict } = await start(codex, 1, { ...RULES, commands, hidden: ['.git', '.env', 'secrets'] });
    await expectVerdict(verdict, lines);
  });

  it('is asked about if a program that no rule names may run it', async () => {
    await (await start(codex, 1, DENY_LIST)).expectVerdict('ask', ['uv run touch x', 'strace -f git push']);
  });

  it('leaves a command that needs no rule under the rule that it has', async () => {
    const { expectVerdict } = await start(codex, 1, { commands: { echo: 'allow', set: 'deny', cat: 'deny' } });
    await expectVerdict('deny', ['set -e', `echo ${hereText('a')}`]);
  });
});

describe.each([1, 2] as const)('a request in v%i', (version) => {
  const execute = (rawInput: object, title = 'Shell') => ({ kind: 'execute', title, rawInput });

  it.each<[object, string]>([
    [execute({ command: ['bash', '-lc', 'git status'] }), 'allow'],
    [execute({ command: ['bash', '-lc', 'ls; touch x'] }), 'deny'],
    [execute({ cmd: 'ls ..', workdir: 'src' }), 'allow'],
    [execute({ command: 'ls out', directory: 'src' }), 'deny'],
    [execute({ command: 'ls', cwd: '/' }), 'deny'],
    [execute({ command: 'git', args: ['status'] }), 'allow'],
    [execute({ command: 'git', args: ['push'] }), 'deny'],
    [execute({ command: 'ls', cmd: 'touch x' }), 'deny'],
    [execute({ command: 'ls', env: [{ name: 'TERM', value: 'dumb' }] }), 'allow'],
    [execute({ command: 'ls', env: { PATH: '.' } }), 'ask'],
    [execute({ command: 'ls', url: 'https://example.test' }), 'deny'],
    [execute({ command: 'ls', additionalPermissions: { network: true } }), 'ask'],
    [execute({ command: { program: 'ls' } }), 'ask'],
    [execute({ command: 'touch x' }, 'ls'), 'deny'],
    [execute({ command: 'cargo build' }, 'ls'), 'ask'],
    [execute({ command: 'ls' }, 'touch x'), 'deny'],
    [execute({ command: `ls ${'a '.repeat(20_000)}` }), 'deny'],
    [{ kind: 'other', rawInput: { command: 'ls' } }, 'ask'],
    [{ kind: 'other', rawInput: { command: 'touch x' } }, 'deny'],
  ])('is judged wherever its command stands, in it or in what was announced (%#)', async (call, verdict) => {
    const act: Act = (turn) => {
      if (turn.text === 'whole') return askFor(turn, call);
      announce(turn, call);
      return askFor(turn);
    };
    await (await start(act, version)).expectVerdict(verdict, ['whole', 'by its id']);
  });

  // Whether the parser runs out of stack, which denies, depends on the release of Node.
  it('is never allowed by itself if it is nested thousands deep', async () => {
    const call = execute({ command: `${'echo $('.repeat(3000)}ls${')'.repeat(3000)}` });
    const { verdictOn } = await start((turn) => askFor(turn, call), version);
    expect(await verdictOn('deep')).toMatch(/^(ask|deny)$/);
  });

  it('is judged as announced where Codex quotes it once more', async () => {
    const act: Act = (turn) => {
      announce(turn, execute({ command: `echo 'a' b!` }));
      return askFor(turn, execute({ command: turn.text }));
    };
    const { verdictOn } = await start(act, version);
    expect([await verdictOn(`"echo 'a' "'b!'`), await verdictOn(`"touch 'a' "'b!'`)]).toEqual(['allow', 'deny']);
  });
});

it("judges a sub-agent of Kimi's, which announces nothing, by the prose of its request", async () => {
  const act: Act = async (turn) => {
    const content = asContent(`Requesting approval to Running: ${turn.text}`);
    return (await askFor(turn, { title: 'Bash', content })) && terminal(turn, turn.text);
  };
  const { expectVerdict } = await start(act);
  await expectVerdict('deny', ['touch x']);
  await expectVerdict('ask', ['ls', 'make', 'cargo build']);
});

it('judges a v2 request whose subject is a command', async () => {
  const act: Act = (turn) =>
    request(turn, { title: 'Run?', subject: { type: 'command', command: turn.text, cwd: join(turn.cwd, 'src') } });
  const { expectVerdict } = await start(act, 2);
  await expectVerdict('allow', ['git status', 'ls ..']);
  await expectVerdict('deny', ['ls; touch x', 'ls out']);
  await expectVerdict('ask', ['make']);
});

describe('a terminal that nobody was asked for', () => {
  it.each([
    ['allow', ALLOWED],
    ['deny', [...WITH_A_DENIED_PART, ...OUT_OF_BOUNDS, 'cargo build', 'PATH=. ls']],
    ['ask', ['make', 'cat $FILE']],
  ])('gets the verdict %s', async (verdict, commands) => {
    await (await start((turn) => terminal(turn, turn.text))).expectVerdict(verdict, commands);
  });
});

describe('an approval', () => {
  const approveMake = (turn: Turn) => askFor(turn, { kind: 'execute', rawInput: { command: 'make' } });

  it.each<[string, Act, number]>([
    ['covers its command', (turn) => terminal(turn, 'make'), 1],
    ['covers it only once', async (turn) => (await terminal(turn, 'make')) && terminal(turn, 'make'), 2],
    ['covers no other command', (turn) => terminal(turn, 'make clean'), 2],
    ['covers no other folder', (turn) => terminal({ ...turn, cwd: join(turn.cwd, 'src') }, 'make'), 2],
    ['ends with its call', (turn) => (finish(turn, 'failed'), terminal(turn, 'make')), 2],
  ])('%s', async (_title, then, count) => {
    const { chain, dialogs } = await start(async (turn) => (await approveMake(turn)) && then(turn));
    await chain.prompt('');
    expect(dialogs()).toHaveLength(count);
  });

  it('ends at the next prompt', async () => {
    const { expectVerdict } = await start((turn) => (turn.text === 'ask' ? approveMake(turn) : terminal(turn, 'make')));
    await expectVerdict('ask', ['ask', 'run']);
  });
});

describe.each([1, 2] as const)('a call that an agent runs without asking, in v%i', (version) => {
  const unasked: Act = async (turn) => {
    for (const command of turn.text.split(',')) {
      announce(turn, { kind: 'execute', status: 'in_progress', rawInput: { command } });
      finish(turn, 'completed');
    }
    return true;
  };

  it('is logged if a rule denies it, and the user is told once in a turn', async () => {
    const { chain, logged, cwd } = await start(unasked, version);
    const reason = 'the agent went ahead without asking, though the rules do not allow this command: touch';
    expect((await chain.prompt('ls,make')).text).toBe('');
    expect((await chain.prompt('touch x,cat .env')).text.trim()).toBe(`Not stopped by the guardrail: ${reason}`);
    expect(logged()).toMatchObject([
      { method: 'session/update', subject: `Run touch x in ${cwd}`, allowed: false, reason },
      { reason: expect.stringContaining('.env is hidden') },
    ]);
    expect(chain.editorSaw.filter(({ params }: any) => params.update?.status === 'completed')).toHaveLength(4);
  });

  it('is not one that was allowed, though its announcement alone would be denied', async () => {
    const act: Act = async (turn) => {
      announce(turn, { kind: 'execute', status: 'in_progress' });
      await (turn.text === 'terminal' ? terminal(turn, 'ls') : askFor(turn, { rawInput: { command: 'ls' } }));
      finish(turn, 'completed');
      return true;
    };
    const { chain, logged } = await start(act, version, { ...RULES, kinds: { execute: 'deny' } });
    const ways = version === 1 ? ['request', 'terminal'] : ['request'];
    for (const way of ways) await chain.prompt(way);
    expect(logged()).toMatchObject(ways.map(() => ({ allowed: true })));
  });

  it('is not reported if it never started', async () => {
    const act: Act = async (turn) => {
      announce(turn, { kind: 'execute', status: 'pending', rawInput: { command: 'touch x' } });
      finish(turn, 'failed');
      return false;
    };
    const { chain, logged } = await start(act, version);
    expect([(await chain.prompt('')).text, logged()]).toEqual(['', []]);
  });

  it('is not reported again when its session is loaded', async () => {
    let latest: Turn;
    const { chain, logged, cwd } = await start((turn) => unasked((latest = turn)), version);
    await chain.prompt('touch x');
    const setUp = { sessionId: latest!.sessionId, cwd, mcpServers: [] };
    await chain.client.request(version === 1 ? 'session/load' : 'session/resume', setUp);
    await unasked(latest!);
    await chain.prompt('ls');
    expect(logged()).toHaveLength(1);
  });
});
