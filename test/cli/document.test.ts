import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { unzipSync } from 'fflate';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { recordingApi } from '../features/openapi/api.js';
import { toolNames } from '../support/apps.js';
import { LEGACY } from '../support/mcp-messages.js';
import { officialClient } from '../support/official-client.js';
import { eventually } from '../support/waiting.js';
import { BIN, ferrule, fixture, folder } from './helpers.js';

const orders = (name: string) => `
get: { operationId: ${name}, summary: Find an order, parameters: [{ in: path, name: id, description: Its id }] }
delete: { operationId: ${'cancel_'.repeat(9)}, parameters: [{ in: path, name: id, description: Its id }] }`;

const shop = () =>
  folder({
    'api/my shop.yaml': "openapi: 3.1.0\npaths: { '/orders/{id}': { $ref: ../parts/orders.yml } }",
    'parts/orders.yml': orders('find'),
    'package.json': '{}',
  });

const SHOP = 'api/my shop.yaml';
const KEY = ['-H', 'X-Key: key ${SHOP_KEY}'];
const env = { SHOP_KEY: 's3cret' };
const NOWHERE = ['--base-url', 'http://127.0.0.1'];
const shopApi = () =>
  recordingApi((_, response) => response.setHeader('content-type', 'application/json').end('{"a":1}'));

const clientOf = (args: string[], cwd: string) =>
  officialClient(new StdioClientTransport({ command: process.execPath, args, cwd, env, stderr: 'ignore' }), LEGACY);

test('list, call and check take a document, in a folder without a project', async () => {
  const [cwd, { origin, requests }] = [shop(), await shopApi()];
  const listed = await ferrule(['list', SHOP, '--base-url', origin, '--except', 'DELETE *'], { cwd });
  expect(listed.stdout).toMatch(/^TOOL.*\nfind +id: string +Find an order\n$/);

  const called = await ferrule(['call', SHOP, 'find', 'id=007', '--base-url', origin, ...KEY], { cwd, env });
  expect([called.code, JSON.parse(called.stdout)]).toEqual([0, { a: 1 }]);

  const checked = await ferrule(['check', SHOP, '--base-url', origin, '--strict', '--json'], { cwd });
  expect(JSON.parse(checked.stdout)).toMatchObject({
    errors: [],
    warnings: [],
    notes: [],
    tools: [{ name: 'find' }, {}],
  });
  expect(requests).toMatchObject([{ url: '/orders/007', headers: { 'x-key': 'key s3cret' } }]);
});

test('a document may be a URL', async () => {
  const document = JSON.stringify({ openapi: '3.0.0', paths: { '/a': { get: {} } } });
  const { origin, requests } = await recordingApi((_, response) => response.end(document));
  expect((await ferrule(['call', `${origin}/docs`, 'get_a'])).code).toBe(0);
  expect(requests.map(({ url }) => url)).toEqual(['/docs', '/a']);
});

test('the settings that config prints serve it from any folder, and hold no secret', async () => {
  const { origin, requests } = await shopApi();
  const flags = ['--base-url', origin, '--only', 'find', ...KEY];
  const { stdout } = await ferrule(['config', SHOP, '--for', 'cursor', ...flags], { cwd: shop() });
  const client = await clientOf(JSON.parse(stdout).mcpServers.my_shop.args, folder());
  expect((await client.listTools()).tools).toMatchObject([{ name: 'find' }]);
  await client.callTool({ name: 'find', arguments: { id: '1' } });
  expect(requests).toMatchObject([{ url: '/orders/1', headers: { 'x-key': 'key s3cret' } }]);
});

test('--watch follows the files that it refers to', async () => {
  const cwd = shop();
  const client = await clientOf([BIN, 'run', SHOP, '--watch', ...NOWHERE, '--only', 'GET *'], cwd);
  const names = () => toolNames({ listTools: async () => (await client.listTools()).tools });
  expect(await names()).toEqual(['find']);
  writeFileSync(join(cwd, 'parts/orders.yml'), orders('look'));
  await eventually(async () => expect(await names()).toEqual(['look']));
});

test('build takes its files along, and leaves secrets to the environment', async () => {
  const [cwd, out, { origin, requests }] = [shop(), folder(), await shopApi()];
  const built = await ferrule(['build', SHOP, '-o', join(out, 'shop.mjs'), '--mcpb', '--base-url', origin, ...KEY], {
    cwd,
  });
  expect([built.code, built.stderr]).toEqual([0, '']);
  expect(Object.keys(unzipSync(readFileSync(join(out, 'shop.mcpb'))))).toContain('server/parts/orders.yml');
  rmSync(join(cwd, 'parts'), { recursive: true });
  await (await clientOf([join(out, 'shop.mjs')], cwd)).callTool({ name: 'find', arguments: { id: '1' } });
  expect(requests).toMatchObject([{ url: '/orders/1', headers: { 'x-key': 'key s3cret' } }]);
});

test.each([
  [['list', SHOP], 'Give `baseUrl`, or --base-url'],
  [['list', 'package.json'], 'has no `openapi` or `swagger` field'],
  [['list', 'none.yaml'], 'none.yaml does not exist'],
  [['list', SHOP, ...NOWHERE, '--only', 'fnid'], 'names "fnid", which no operation fits'],
  [['list', SHOP, ...KEY], 'needs the environment variable SHOP_KEY'],
  [['list', SHOP, '-H', 'Bearer s3cret'], '--header takes a name, a colon and a value'],
  [['list', SHOP, '-H', 'a: s3cret', '-H', 'A: 2'], '--header gives A twice'],
  [['run', fixture('coder.ts'), '--except', 'a'], '--except is for an OpenAPI document'],
  [['run', 'http://127.0.0.1/api.json', '--watch'], 'cannot follow a URL'],
  [['config', SHOP, '--for', 'zed', '--port', '1', ...NOWHERE], 'Give --base-url to run'],
])('%j says why it cannot run', async (args, cause) => {
  const { code, stderr } = await ferrule(args, { cwd: shop() });
  expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
  expect(stderr).not.toContain('s3cret');
});

test('build refuses to part files that refer to each other', async () => {
  const cwd = folder({ 'a/api.yaml': 'openapi: 3.1.0\npaths: { /a: { $ref: ../b.yaml } }', 'b.yaml': 'get: {}' });
  const { code, stderr } = await ferrule(['build', 'api.yaml', ...NOWHERE], { cwd: join(cwd, 'a') });
  expect([code, stderr]).toEqual([2, expect.stringContaining('Build from a folder that holds both')]);
});
