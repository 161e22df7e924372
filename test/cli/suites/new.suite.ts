// A new user's first minutes, from the packed tarball in an empty folder. It needs the npm registry.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { BIN, exec, folder, ROOT, start } from '../helpers.js';

const home = folder();
/** `npm run` puts this checkout's programs on the PATH, where a new user has none of them. */
const env = { PATH: process.env.PATH!.replace(/[^:]*node_modules[^:]*:/g, '') };

async function sh(cwd: string, command: string, ...args: string[]) {
  const { code, stdout, stderr } = await exec(command, args, { cwd: join(home, cwd), env });
  expect(code, `${command} ${args.join(' ')}\n${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

const packed = folder();

beforeAll(async () => {
  await sh('.', 'npm', 'pack', ROOT, '--pack-destination', packed);
});

test.each(['server', 'proxy', 'agent'])('a new %s passes its test and its check', async (name) => {
  const tarball = join(packed, readdirSync(packed)[0]!);
  await sh('.', 'npx', '--yes', '--package', tarball, 'ferrule', 'new', `my ${name}`, '--template', name);
  expect(await sh(`my ${name}`, 'npm', 'test')).toContain('passed');
  expect(await sh(`my ${name}`, 'npm', 'run', 'check')).toContain('0 errors, 0 warnings');
});

test('a project has one copy of each library', async () => {
  const copies = await sh('my server', 'npm', 'ls', '--parseable', '--all', 'typedi', 'class-transformer');
  expect(copies.trim().split('\n').sort()).toEqual(
    ['class-transformer', 'typedi'].map((name) => join(home, 'my server/node_modules', name)),
  );
});

test('the server is listed and called, by its own command and by another copy', async () => {
  expect(await sh('my server', 'npx', 'ferrule', 'list', 'app.ts')).toContain('Greet someone');
  expect(await sh('my server', 'npx', 'ferrule', 'call', 'app.ts', 'greet', 'name=Ada')).toBe('Hello, Ada!\n');
  expect(await sh('.', process.execPath, BIN, 'call', 'my server/app.ts', 'greet', 'name=Ada')).toBe('Hello, Ada!\n');
});

test('the server runs on HTTP', async () => {
  const cwd = join(home, 'my server');
  const { until } = start(join(cwd, 'node_modules/.bin/ferrule'), ['run', 'app.ts', '--port', '0'], { cwd, env });
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  const response = await fetch((await until(/(http:\S+)\n/))[1]!, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }),
  });
  expect(await response.text()).toContain('"name":"my-server"');
});

test('the agent answers, alone and inside the proxy, whose trace is drawn', async () => {
  const ask = (cwd: string, agent: string) => sh(cwd, 'npx', 'ferrule', 'ask', agent, 'Hello');
  expect(await ask('my agent', 'npx ferrule run app.ts')).toBe('Turn 1. You said: Hello\n');
  const wrapped = 'npx ferrule run app.ts --trace trace.jsonl -- npx ferrule run "../my agent/app.ts"';
  expect(await ask('my proxy', wrapped)).toBe('Turn 1. You said: Hello\n');
  expect(await sh('my proxy', 'npx', 'ferrule', 'trace', 'trace.jsonl', '-o', '-')).toContain('"client","my-proxy"');
});
