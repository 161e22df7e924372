import { parseArgs } from 'node:util';
import { createServer } from 'ferrule';
import { AppModule } from './app.module.js';

const { positionals: agent } = parseArgs({ allowPositionals: true });
const server = createServer(AppModule);

try {
  await (agent.length > 0 ? server.wrap(agent) : server.listen());
} catch (error) {
  // An editor shows only the last lines of what a failed agent printed, so a stack would hide the cause.
  console.error((error as Error).message);
  process.exitCode = 1;
}
