// Usage: running-proxies-with-conductor.ts AGENT…
// An editor starts this as its agent. One proxy runs in this process, and one in a child.
import { fileURLToPath } from 'node:url';
import { createConductor, createServer } from 'ferrule';
import { MeterModule } from './custom-message-handlers.js';

const toolbox = fileURLToPath(new URL('reusable-components.ts', import.meta.url));

await createConductor({
  proxies: [
    createServer(MeterModule),
    [process.execPath, '--import', import.meta.resolve('ferrule/register'), toolbox],
  ],
  agent: process.argv.slice(2),
}).listen();
