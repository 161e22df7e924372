// One turn of a real agent against the scripted model. run.mjs starts it, inside isolate.sh.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { ask, connect } from 'ferrule';
import { agents } from './agents.mjs';
import { lab } from './lab.js';
import { mockModel } from './mock-model.mjs';

if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('Needs a loopback-only namespace: use run.mjs');

const { peers, node22, name, mode, version } = JSON.parse(process.argv[2]);
const home = process.env.HOME!;
const cwd = join(home, 'project');
const PROMPT = 'Use the echo tools.';

await once(mockModel.listen(0, '127.0.0.1'), 'listening');
const { args, files, env, native } = agents[name](`http://127.0.0.1:${mockModel.address().port}`);
mkdirSync(cwd);
for (const [path, content] of Object.entries<string>(files)) {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), content);
}

const agentWords = [...(native ? [] : [node22]), join(peers, name, 'node_modules', args[0]), ...args.slice(1)];
const front = (kind: string) => [
  process.execPath,
  ...['--import', import.meta.resolve('ferrule/register'), fileURLToPath(new URL('front.ts', import.meta.url))],
  ...[kind, ...agentWords],
];
const start = ([command, ...words]: string[]) => ({ command, args: words, env, cwd });

async function throughFront(): Promise<string> {
  const client = await connect(start(front(mode)), { protocolVersion: version, permissions: 'allow' });
  assert.equal(client.protocolVersion, version);
  const turn = (await client.newSession({ cwd })).prompt(PROMPT);
  assert.equal((await turn.result).stopReason, 'end_turn');
  await client.close();
  return turn.text();
}

async function byAsk(): Promise<string> {
  const trace = join(home, 'trace.jsonl');
  const options = { module: lab('ask'), protocolVersion: version, permissions: 'allow' as const, cwd, trace };
  const text = await ask(start(agentWords), PROMPT, options);
  const lines = readFileSync(trace, 'utf8').trim().split('\n');
  const setUp = lines.map((line) => JSON.parse(line)).findLast(({ method }) => method === 'session/new');
  assert.equal(setUp.params.mcpServers[0].type, name === 'codex' ? 'acp' : 'http');
  return text;
}

async function byAcpx(): Promise<string> {
  const agent = front('chain')
    .map((word) => JSON.stringify(word))
    .join(' ');
  const flags = ['--agent', agent, '--approve-all', '--no-fs', '--no-terminal', '--format', 'json'];
  const acpx = join(peers, 'acpx/node_modules/acpx/dist/cli.js');
  const options = { cwd, env: { ...process.env, ...env } };
  const { stdout } = await promisify(execFile)(node22, [acpx, ...flags, 'exec', PROMPT], options);
  const wire = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.ok(
    wire.some(({ result }) => result?.stopReason === 'end_turn'),
    stdout,
  );
  const chunks = wire.filter(({ params }) => params?.update?.sessionUpdate === 'agent_message_chunk');
  return chunks.map(({ params }) => params.update.content.text).join('');
}

const text = await (mode === 'ask' ? byAsk : mode === 'acpx' ? byAcpx : throughFront)();
const tools = mode === 'ask' || mode === 'wrap' ? [mode] : ['chain', 'child'];
const processes = tools.map((tool) => new RegExp(`ECHO-ping-${tool}-(\\d+)`).exec(text)?.[1]);
assert.ok(processes.every(Boolean), `Some tool did not answer: ${text}`);
assert.equal(new Set(processes).size, tools.length);
console.log(text.slice(text.indexOf('The tools said')));
mockModel.close().closeAllConnections();
