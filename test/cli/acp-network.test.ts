import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ask } from 'ferrule';
import { expect, test } from 'vitest';
import { BIN, ferrule, line, project, start, template } from './helpers.js';

const TOKEN = 'a-token-of-some-length';
const ANSWER = 'Turn 1. You said: hi';
const SERVING = /Serving ACP at (\S+)\n/;
const SHOWN = /Authorization: (Bearer \S+)\n/;
const agentSource = readFileSync(template('agent'), 'utf8').replace("import 'reflect-metadata';", '');
const serve = (args: string[], options?: object) => start(process.execPath, [BIN, ...args, '--port', '0'], options);

test('run --port serves an agent with a token that it makes, and ask reaches it', async () => {
  const { child, until, ended } = serve(['run', template('agent')]);
  const [[, url], [header]] = [await until(SERVING), await until(SHOWN)];
  const asked = await ferrule(['ask', url!, 'hi', '-H', header.trim(), '--cwd', '/only/over/there']);
  expect(asked).toEqual({ code: 0, stdout: `${ANSWER}\n`, stderr: '' });
  const refused = await ferrule(['ask', url!.replace('http', 'ws'), 'hi']);
  expect([refused.code === 0, refused.stderr]).toEqual([false, expect.stringContaining('send a bearer token')]);
  child.kill();
  expect(await ended).toMatchObject({ code: 0 });
});

test('a proxy and a conductor take FERRULE_TOKEN, which their agent never sees, and a URL as their agent', async () => {
  const cwd = project({ 'app.ts': agentSource.replace('You said', '${process.env.FERRULE_TOKEN}') });
  const env = { FERRULE_TOKEN: TOKEN };
  const inner = serve(['conductor', 'agent', line('run', 'app.ts')], { cwd, env });
  const headers = { authorization: `Bearer ${TOKEN}` };
  const url = (await inner.until(SERVING))[1];
  const agent = JSON.stringify({ url, headers: { authorization: 'Bearer ${FERRULE_TOKEN}' } });
  const outer = start(process.execPath, [BIN, 'run', template('proxy'), '--port', '0', '--', agent], { env });
  expect(await ask({ url: (await outer.until(SERVING))[1]!, headers }, 'hi')).toBe('Turn 1. undefined: hi');
  expect(inner.output('stderr') + outer.output('stderr')).not.toContain('Bearer');
});

test('a module cannot copy FERRULE_TOKEN as it loads, and may set it then', async () => {
  const copying = `const env = { ...process.env };\n${agentSource.replace('You said', '${env.FERRULE_TOKEN}')}`;
  const setting = `process.env.FERRULE_TOKEN = '${TOKEN}';\n${copying.replace('${env', '${process.env')}`;
  const cwd = project({ 'copying.ts': copying, 'setting.ts': setting });
  for (const [file, env] of Object.entries({ 'copying.ts': { FERRULE_TOKEN: TOKEN }, 'setting.ts': {} })) {
    const [, url] = await serve(['run', file], { cwd, env }).until(SERVING);
    expect(await ask({ url: url!, headers: { authorization: `Bearer ${TOKEN}` } }, 'hi')).toBe('Turn 1. undefined: hi');
  }
});

test('a proxy without its agent says that FERRULE_TOKEN does not guard it', async () => {
  const { until, output } = serve(['run', template('proxy')], { env: { FERRULE_TOKEN: TOKEN } });
  await until(/Serving MCP/);
  expect(output('stderr')).toContain('FERRULE_TOKEN guards only ACP');
});

test('JSON that is not valid is not quoted, since it may hold a token', async () => {
  const { stderr } = await ferrule(['ask', '{ "url": "ws://127.0.0.1/acp", "headers": { "key": secret } }', 'hi']);
  expect(stderr).toContain('begins as JSON, but is not: Unexpected token');
  expect(stderr).not.toContain('secret');
});

test("an agent's file may export `auth`", async () => {
  const options =
    "export const options = { auth: { verify: (token: string) => token === 'own' && { subject: 'a' } } };";
  const cwd = project({ 'app.ts': `${agentSource}\n${options}` });
  const { until, output } = serve(['run', 'app.ts'], { cwd });
  expect(await ask({ url: (await until(SERVING))[1]!, headers: { authorization: 'Bearer own' } }, 'hi')).toBe(ANSWER);
  expect(output('stderr')).not.toContain('Bearer');
  const both = await serve(['run', 'app.ts'], { cwd, env: { FERRULE_TOKEN: TOKEN } }).ended;
  expect(both).toMatchObject({ code: 2, stderr: expect.stringContaining('would be ignored') });
});

test('--watch keeps its token', async () => {
  const cwd = project({ 'app.ts': agentSource });
  const { child, until, ended } = serve(['run', 'app.ts', '--watch'], { cwd });
  const [, authorization] = await until(SHOWN);
  writeFileSync(join(cwd, 'app.ts'), agentSource.replace('You said', 'I heard'));
  const [, url] = await until(/Restarting[^]*Serving ACP at (\S+)\n/);
  expect(await ask({ url: url!, headers: { authorization: authorization! } }, 'hi')).toMatch(/I heard: hi/);
  child.kill();
  await ended;
});

test.each([
  [['run', template('agent'), '--port', '0'], 'FERRULE_TOKEN needs 16 characters'],
  [['conductor', '--host', '127.0.0.1', 'agent', 'node'], 'Give --port as well'],
  [['ask', 'node', 'hi', '-H', 'a: b'], '--header is for an agent that is a URL'],
  [['ask', '{"url":"ws://127.0.0.1/acp","headers":{"a":"${FERRULE_TOKEN}"}}', 'hi'], 'FERRULE_TOKEN, which is empty'],
  [['config', template('agent'), '--for', 'zed', '--port', '1'], 'Leave --port out'],
])('%j says what is wrong', async (args, cause) => {
  const { code, stderr } = await ferrule(args, { env: { FERRULE_TOKEN: '' } });
  expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
});
