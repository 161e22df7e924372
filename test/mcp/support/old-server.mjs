// A server of the older era that is written by hand. With `strict`, it exits unless `initialize` comes first.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const write = (message) => console.log(JSON.stringify({ ...message, jsonrpc: '2.0' }));
const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });
const TOOLS = {
  pids: () => text([process.pid, spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)']).pid]),
  env: () => text(process.env),
  huge: () => text('x'.repeat(100_000)),
};
const METHODS = {
  initialize: () => ({
    protocolVersion: '2025-06-18',
    capabilities: { tools: {}, resources: {} },
    serverInfo: { name: 'old', version: '1' },
  }),
  'tools/list': () => ({ tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: 'object' } })) }),
  'tools/call': ({ name }) => TOOLS[name](),
};

console.log('A banner that is no message');
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === 'server/discover' && process.argv.includes('strict')) process.exit(1);
  if (METHODS[method]) write({ result: METHODS[method](params), id });
  else if (id !== undefined) write({ error: { code: -32601, message: 'Method not found' }, id });
}
