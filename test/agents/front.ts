// What stands in front of the agent: `wrap COMMAND…`, `chain COMMAND…`, or the `child` proxy of that chain.
import { createConductor, createServer } from 'ferrule';
import { Coach } from './coach.js';
import { lab } from './lab.js';

const [mode, ...agent] = process.argv.slice(2);
const server = createServer(mode === 'wrap' ? lab(mode, Coach) : lab(mode));
const child = [process.execPath, ...process.execArgv, process.argv[1], 'child'];

if (mode === 'wrap') await server.wrap(agent);
else if (mode === 'chain') await createConductor({ proxies: [server, child], agent }).listen();
else await server.listen();
