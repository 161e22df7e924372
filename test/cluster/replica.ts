// One replica of the workshop, as a process. Its arguments are its name and the URL of Redis.
import { createServer } from 'ferrule';
import { redisBackend } from 'ferrule/redis';
import { Bench, WorkshopModule, workshopOptions } from '../support/fixtures/workshop.js';

const [name, redisUrl] = process.argv.slice(2) as [string, string];
const bench = Object.assign(new Bench(), { name });
const server = createServer(WorkshopModule, {
  ...workshopOptions(bench, (message) => console.log(message)),
  backend: redisBackend(redisUrl),
});
process.stdin.on('data', () => bench.gate.resolve());
// With no call to process.exit, this shows that closing leaves nothing open.
process.stdin.on('end', () => void server.close());
console.log((await server.listen({ port: 0 })).url);
