// The official MCP Inspector needs Node 22.19. Under an older one, NODE22 names a binary that will do.
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { BIN, exec, ferrule, folder, start, template } from '../helpers.js';

const VERSION = '2.12.0';
const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'ferrule', `inspector-${VERSION}`);
const inspector = join(cache, 'node_modules/.bin/mcp-inspector');
const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
const node = major > 22 || (major === 22 && minor >= 19) ? process.execPath : process.env.NODE22;

beforeAll(async () => {
  if (!node) throw new Error('The Inspector needs Node 22.19 or later. Set NODE22 to the path of such a binary.');
  if (existsSync(inspector)) return;
  mkdirSync(cache, { recursive: true });
  const args = ['install', '--prefix', cache, '--ignore-scripts', `@modelcontextprotocol/inspector@${VERSION}`];
  expect(await exec('npm', args, { cwd: cache })).toMatchObject({ code: 0 });
});

async function expectListAndCall(server: string[]) {
  const env = { HOME: folder(), PATH: dirname(node!) + delimiter + process.env.PATH };
  const inspect = async (...args: string[]) => {
    const { code, stdout, stderr } = await exec(node!, [inspector, '--cli', ...server, '--method', ...args], { env });
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  expect((await inspect('tools/list')).tools).toMatchObject([{ name: 'greet', inputSchema: { required: ['name'] } }]);
  const { content } = await inspect('tools/call', '--tool-name', 'greet', '--tool-arg', 'name=Ada');
  expect(content).toEqual([{ type: 'text', text: 'Hello, Ada!' }]);
}

test('lists and calls a tool through `ferrule run`', () =>
  expectListAndCall([process.execPath, BIN, 'run', template('server')]));

test('lists and calls a tool through `ferrule run --port`', async () => {
  const { until } = start(process.execPath, [BIN, 'run', template('server'), '--port', '0']);
  await expectListAndCall([(await until(/(http:\S+)\n/))[1]!, '--transport', 'http']);
});

test('starts the server from the settings that `ferrule config` prints', async () => {
  const { stdout } = await ferrule(['config', template('server'), '--for', 'claude-desktop']);
  await expectListAndCall(['--config', join(folder({ 'mcp.json': stdout }), 'mcp.json'), '--server', 'my-app']);
});
