// Records test/cli/traces/codex.jsonl.gz: Codex behind test/cli/fixtures/redact.ts, for over 5,000 messages.
// Run it after `npm run test:agents` has installed the peers:
//   sh test/agents/isolate.sh node --import ferrule/register test/agents/record-trace.ts \
//     '{ "name": "codex", "peers": "PEERS", "node22": "NODE22" }'
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { createConductor } from 'ferrule';
import { askAboutOrders } from '../cli/traces/orders.js';
import { inCheckout } from '../support/paths.js';
import { cwd, home, stage } from './stage.js';

let [orders, answered] = [0, 0];
const start = await stage(({ tools }) => {
  const tool = tools.find(({ name }) => name?.includes('lookUp'));
  if (tool && orders < answered + 10) return { tool, args: { order: `A-${++orders}` } };
  return { text: `I have looked up ${(answered = orders)} orders.` };
});

const trace = join(home, 'trace.jsonl');
const proxy = [process.execPath, inCheckout('dist/cli/bin.js'), 'run', inCheckout('test/cli/fixtures/redact.ts')];
await askAboutOrders(createConductor({ proxies: [proxy], agent: start(), trace }), cwd);

const text = readFileSync(trace, 'utf8').replaceAll(home, '/home/user');
writeFileSync(inCheckout('test/cli/traces/codex.jsonl.gz'), gzipSync(text, { level: 9 }));
