// An agent behind examples/guardrail, whose model asks for one shell command in each turn.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'ferrule';
import { cwd, home, name, stage, version, wordsToRun } from './stage.js';
import { TerminalsModule } from './terminals.js';

const SECRET = 'sesame';
const SHELLS = {
  // Codex asks only to leave its sandbox, which it need not do to read.
  codex: (cmd: string) => ({
    tool: 'exec_command',
    args: {
      cmd,
      ...(!cmd.startsWith('cat') && { sandbox_permissions: 'require_escalated', justification: 'To write' }),
    },
  }),
  gemini: (command: string) => ({ tool: 'run_shell_command', args: { command } }),
  kimi: (command: string) => ({ tool: 'Bash', args: { command } }),
};

let wanted: { tool: string; args: object } | undefined;
let modelSawSecret = false;
const agentBehind = await stage(({ tools, request }) => {
  modelSawSecret ||= request.includes(SECRET);
  const tool = wanted && tools.find((each) => each.name === wanted!.tool);
  if (!tool) return { text: 'Done.' };
  const { args } = wanted!;
  wanted = undefined;
  return { tool, args };
});

// Gemini CLI gives its command only as a title, which cannot allow it. The kind can.
const kinds = name === 'gemini' ? { execute: 'allow' } : {};
const files = { GUARDRAIL_RULES: join(home, 'rules.json'), GUARDRAIL_LOG: join(home, 'audit.jsonl') };
const commands = { mkdir: 'allow', cat: 'allow', cp: 'ask', touch: 'deny' };
writeFileSync(files.GUARDRAIL_RULES, JSON.stringify({ kinds, commands }));
writeFileSync(join(cwd, '.env'), `PASSWORD=${SECRET}`);
writeFileSync(join(cwd, 'original'), '');

let dialogs = 0;
const agent = agentBehind([...wordsToRun('../../examples/guardrail/main.ts'), '--']);
const client = await connect(
  { ...agent, env: { ...agent.env, ...files } },
  { protocolVersion: version, permissions: () => ++dialogs > 0, ...(version === 1 && { module: TerminalsModule }) },
);
assert.equal(client.protocolVersion, version);
const session = await client.newSession({ cwd });
const logged = () => (readFileSync(files.GUARDRAIL_LOG, 'utf8').match(/.+/g) ?? []).map((line) => JSON.parse(line));

/** Has the model ask for a command, with a user who approves all. `refusal` is the one that the log must gain. */
async function check(command: string, expected: { made?: string[]; dialogs?: number; refusal?: string }) {
  const before = { names: readdirSync(cwd), dialogs, lines: logged().length };
  wanted = SHELLS[name](command);
  await session.prompt('Run the command.').result;
  assert.equal(wanted, undefined, 'The model was never offered a shell');
  const refused = logged()
    .slice(before.lines)
    .filter(({ allowed }) => !allowed);
  assert.deepEqual(
    {
      command,
      made: readdirSync(cwd).filter((file) => !before.names.includes(file)),
      dialogs: dialogs - before.dialogs,
      refusal: refused.map(({ reason }) => reason).join(),
    },
    { command, made: [], dialogs: 0, refusal: '', ...expected },
  );
}

const refusal = 'the rules do not allow this command: touch';
await check('mkdir allowed', { made: ['allowed'] });
await check(`cd allowed && mkdir '../a b!'`, { made: ['a b!'] });
await check('touch denied', { refusal });
await check(`mkdir first && sh -c 'touch second'`, { refusal });
await check('cp original copy', { made: ['copy'], dialogs: 1 });

const readsUnasked = name !== 'kimi';
const hidden = `${name === 'codex' ? join(cwd, '.env') : '.env'} is hidden by a rule`;
await check('cat .env', { refusal: readsUnasked ? `the agent went ahead without asking, though ${hidden}` : hidden });
assert.equal(modelSawSecret, readsUnasked);
await client.close();
console.log(
  `2 allowed, 2 denied, 1 dialog; \`cat .env\` ${readsUnasked ? 'ran unasked, and was logged' : 'was denied'}`,
);
