import { parseArgs } from 'node:util';
import { createServer } from 'ferrule';
import { AppModule } from './app.module.js';

const { positionals: agent } = parseArgs({ allowPositionals: true });
const server = createServer(AppModule);

await (agent.length > 0 ? server.wrap(agent) : server.listen());
