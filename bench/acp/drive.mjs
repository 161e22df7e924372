// Prompts an agent through a proxy, and checks that all its text comes, in order and before the reply.
import { createInterface } from 'node:readline';
import { cpuMicros } from '../process-use.mjs';
import { launch } from '../programs.mjs';

/** Measures one running proxy. The agent's command is added to its arguments. */
export async function driveTurns({ args, shouts }, pace) {
  const { child } = launch([...args, process.execPath, 'acp/agent.mjs']);
  const word = shouts ? 'TOKEN' : 'token';
  let [seen, lastId] = [0, 0];
  let onReply, onUpdate;
  createInterface({ input: child.stdout }).on('line', (line) => {
    const { method, params, result, error } = JSON.parse(line);
    if (error || (method && params.update.content.text !== `${word} ${seen++}`))
      throw new Error(`${args.join(' ')} sent a wrong message: ${line}`);
    if (method) onUpdate();
    else onReply(result);
  });
  const request = (method, params) =>
    new Promise((resolve) => {
      onReply = (result) => resolve({ ...result, seen });
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++lastId, method, params })}\n`);
    });

  await request('initialize', { protocolVersion: 1, clientCapabilities: {} });
  const { sessionId } = await request('session/new', { cwd: import.meta.dirname, mcpServers: [] });

  async function prompt(updates) {
    seen = 0;
    const allSeen = new Promise((resolve) => (onUpdate = () => seen === updates && resolve()));
    const reply = await request('session/prompt', { sessionId, prompt: [{ type: 'text', text: String(updates) }] });
    // The official SDK keeps no order between a reply and the notifications before it.
    if (reply.seen < updates && !args.includes('acp/sdk.mjs'))
      throw new Error(`${args.join(' ')} let a reply overtake its updates`);
    await allSeen;
  }

  async function run({ updates }, seconds) {
    const [before, end] = [cpuMicros(child.pid), performance.now() + seconds * pace * 1000];
    let turns = 0;
    for (; turns === 0 || performance.now() < end; turns++) await prompt(updates);
    const perTurn = (cpuMicros(child.pid) - before) / turns;
    return { perTurn, perUpdate: perTurn / updates };
  }

  return { warmUp: (trial) => run(trial, 2), measure: (trial) => run(trial, 0.5) };
}
