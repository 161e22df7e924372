import { parseArgs } from 'node:util';
import { createServer } from 'ferrule';
import { AppModule } from './app.module.js';

const { values, positionals: agent } = parseArgs({ options: { port: { type: 'string' } }, allowPositionals: true });
const server = createServer(AppModule);

if (agent.length > 0) await server.wrap(agent);
else if (values.port === undefined) await server.listen();
else console.error(`Serving ${(await server.listen({ port: Number(values.port) })).url}`);
