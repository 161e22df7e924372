// `npm run dev`: builds the view and runs the server, each again after an edit, and shows both in the MCP Inspector.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { build, type Rolldown } from 'vite';

/** The tool that the link opens. */
const TOOL = 'board';
const CACHE = 'node_modules/.cache/inspector';
const { PORT = '3000' } = process.env;
const children: ChildProcess[] = [];

const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
if (major < 22 || (major === 22 && minor < 19)) {
  console.error(`The MCP Inspector needs Node 22.19 or later, and this is ${process.version}.`);
  process.exit(1);
}

process.on('exit', () => children.forEach((child) => child.kill()));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit());

/** Starts a package's program, and resolves to the first URL that it prints after `words`. */
function start(program: string, args: string[], words: string, env?: object): Promise<string> {
  const child = spawn(process.execPath, [`node_modules/${program}`, ...args], { env: { ...process.env, ...env } });
  children.push(child);
  child.on('exit', (code) => process.exit(code ?? 1));
  child.stderr.pipe(process.stderr);
  return new Promise((resolve) => {
    const look = (output: Buffer) => {
      const [, url] = new RegExp(`${words}\\s+(http[^\\s?]+)`).exec(output.toString()) ?? [];
      if (url) resolve(url);
    };
    child.stdout.on('data', look);
    child.stderr.on('data', look);
  });
}

const watcher = (await build({ build: { watch: {} } })) as Rolldown.RolldownWatcher;
await new Promise<void>((built) => {
  watcher.on('event', ({ code }) => {
    if (code !== 'BUNDLE_END') return;
    console.error('Built the view.');
    built();
  });
});

const url = await start('ferrule/dist/cli/bin.js', ['run', 'app.ts', '--watch', '--port', PORT], 'Serving MCP at');

// The link connects to the entry of this name. MCP 2026 has no session for a restart of the server to end.
mkdirSync(CACHE, { recursive: true });
const mcpServers = { 'deep-link': { type: 'streamable-http', url, protocolEra: 'modern' } };
writeFileSync(`${CACHE}/mcp.json`, JSON.stringify({ mcpServers }));
const token = randomUUID();
const inspector = await start(
  '@modelcontextprotocol/inspector/clients/launcher/build/index.js',
  ['--web', '--catalog', `${CACHE}/mcp.json`],
  'running at:',
  { MCP_INSPECTOR_API_TOKEN: token, MCP_AUTO_OPEN_ENABLED: 'false', MCP_INSPECTOR_SECRET_STORE: 'memory' },
);

const query = { MCP_INSPECTOR_API_TOKEN: token, serverUrl: url, autoConnect: token, openApp: TOOL, autoOpen: token };
console.error(`\nOpen the view at ${inspector}/?${new URLSearchParams(query).toString()}\n`);
