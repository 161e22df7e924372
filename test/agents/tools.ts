// An agent calls the tools of each module in front of it, and repeats their answers.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ask, connect } from 'ferrule';
import { lab } from './lab.js';
import { cwd, home, mode, name, node22, peers, stage, version, wordsToRun } from './stage.js';

const PROMPT = 'Use the echo tools.';
const called = new Set<string>();

const agentBehind = await stage(({ tools, request }) => {
  const tool = tools.find((each) => each.name?.includes('lab_echo') && !called.has(each.name));
  if (tool) {
    called.add(tool.name);
    return { tool, args: { word: 'ping' } };
  }
  const answers = new Set(request.match(/ECHO-ping-[a-z]+-\d+/g));
  return { text: answers.size > 0 ? `The tools said ${[...answers].join(' and ')}` : 'No tool answered' };
});
const behindChain = agentBehind([...wordsToRun('front.ts'), 'chain']);

async function throughChain(): Promise<string> {
  const client = await connect(behindChain, { protocolVersion: version, permissions: 'allow' });
  assert.equal(client.protocolVersion, version);
  const turn = (await client.newSession({ cwd })).prompt(PROMPT);
  assert.equal((await turn.result).stopReason, 'end_turn');
  await client.close();
  return turn.text();
}

async function byAsk(): Promise<string> {
  const trace = join(home, 'trace.jsonl');
  const options = { module: lab('ask'), protocolVersion: version, permissions: 'allow' as const, cwd, trace };
  const text = await ask(agentBehind(), PROMPT, options);
  const lines = readFileSync(trace, 'utf8').trim().split('\n');
  const setUp = lines.map((line) => JSON.parse(line)).findLast(({ method }) => method === 'session/new');
  assert.equal(setUp.params.mcpServers[0].type, name === 'codex' ? 'acp' : 'http');
  return text;
}

async function byAcpx(): Promise<string> {
  const { command, args, env } = behindChain;
  const agent = [command, ...args].map((word) => JSON.stringify(word)).join(' ');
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

const text = await (mode === 'ask' ? byAsk : mode === 'acpx' ? byAcpx : throughChain)();
const tools = mode === 'ask' ? [mode] : ['chain', 'child'];
const processes = tools.map((tool) => new RegExp(`ECHO-ping-${tool}-(\\d+)`).exec(text)?.[1]);
assert.ok(processes.every(Boolean), `Some tool did not answer: ${text}`);
assert.equal(new Set(processes).size, tools.length);
console.log(text.slice(text.indexOf('The tools said')));
