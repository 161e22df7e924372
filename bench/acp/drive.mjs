// Streams 200,000 updates through a proxy, checks their order, and prints the proxy's cost.
//   node acp/drive.mjs <proxy command...>      The agent's command is added at the end.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { cpuMicros } from '../process-use.mjs';

const UPDATES = 200_000;
const [command, ...args] = process.argv.slice(2);
const proxy = spawn(command, [...args, process.execPath, `${import.meta.dirname}/agent.mjs`], {
  stdio: ['pipe', 'pipe', 'inherit'],
});

function fail(reason) {
  console.error(`drive: ${reason}`);
  proxy.kill();
  process.exit(1);
}
const deadline = setTimeout(() => fail('timed out'), 120_000);

let seen = 0;
let nextId = 0;
let onReply;
let onUpdate;
createInterface({ input: proxy.stdout }).on('line', (line) => {
  const { method, params, result, error } = JSON.parse(line);
  if (error) fail(line);
  if (!method) return onReply(result);
  if (params.update.content.text !== `token ${seen++}`) fail('updates are out of order');
  onUpdate();
});
const request = (method, params) =>
  new Promise((resolve) => {
    onReply = resolve;
    proxy.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++nextId, method, params })}\n`);
  });

/** Resolves to the number of updates that the prompt's reply overtook. */
async function prompt(sessionId, count) {
  seen = 0;
  const allSeen = new Promise((resolve) => (onUpdate = () => seen === count && resolve()));
  await request('session/prompt', { sessionId, prompt: [{ type: 'text', text: String(count) }] });
  const overtaken = count - seen;
  await allSeen;
  return overtaken;
}

await request('initialize', { protocolVersion: 1, clientCapabilities: {} });
const { sessionId } = await request('session/new', { cwd: import.meta.dirname, mcpServers: [] });
await prompt(sessionId, 50_000);
const [cpuBefore, start] = [cpuMicros(proxy.pid), performance.now()];
const overtaken = await prompt(sessionId, UPDATES);
console.log(
  JSON.stringify({
    updatesPerSecond: Math.round((UPDATES / (performance.now() - start)) * 1000),
    proxyCpuUsPerUpdate: Number(((cpuMicros(proxy.pid) - cpuBefore) / UPDATES).toFixed(2)),
    overtaken,
  }),
);
clearTimeout(deadline);
proxy.stdin.end();
