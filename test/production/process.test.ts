import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { bearer, openSocket, replyOf } from './harness.js';
import { RESOURCE, startIssuer } from './issuer.js';
import { type Headers, modern, TAKES_TASKS } from './wire.js';

const patiently = { timeout: 20_000 };

function start(file: string, options = {}, env = {}) {
  const path = fileURLToPath(new URL(file, import.meta.url));
  const child = spawn(process.execPath, ['--import', 'ferrule/register', path, JSON.stringify(options)], { env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ended = Promise.all([once(child, 'exit'), text(child.stderr)]).then(([[code], stderr]) => ({ code, stderr }));
  return { child, ended, line: async (): Promise<string> => (await lines.next()).value };
}

function post(url: string, method: string, params: object, extra?: Headers) {
  const { message, headers } = modern(method, params);
  const all = { ...headers, ...extra, 'content-type': 'application/json' };
  return fetch(url, { method: 'POST', headers: all, body: JSON.stringify(message) });
}

test('on SIGTERM health fails, new work is refused, open work ends, and then the services stop', async () => {
  const { child, line, ended } = start('child.ts', { port: 0, limits: { shutdownMs: 60_000 } });
  const url = await line();
  const health = () => fetch(new URL('/health', url)).then(async (got) => [got.status, await got.json()]);
  expect(await health()).toEqual([200, { status: 'ok' }]);
  const socket = await openSocket(url);
  const listening = await post(url, 'subscriptions/listen', { notifications: { toolsListChanged: true } });
  const open = await post(url, 'tools/call', { name: 'wait', _meta: { progressToken: 1 } });

  child.kill('SIGTERM');
  expect((await replyOf(listening)).result).toBeDefined();
  expect(await health()).toEqual([503, { status: 'draining' }]);
  const refused = await post(url, 'tools/call', { name: 'take' });
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '1']);
  expect((await socket.call('take')).error.message).toBe('The server is shutting down');
  await expect(openSocket(url)).rejects.toMatchObject({ status: 503 });

  child.stdin.write('go');
  expect((await replyOf(open)).result.content[0].text).toBe('released');
  expect((await socket.closed).code).toBe(1001);
  expect(await ended).toEqual({ code: 0, stderr: 'stopped\n' });
});

test('on stdio each limit holds, and SIGTERM ends what outlasts shutdownMs', async () => {
  const limits = { messageBytes: 1000, inputDepth: 3, requestsInFlight: 2, shutdownMs: 10 };
  const { child, line, ended } = start('child.ts', { limits });
  const send = (name: string, args = {}, bytes = 0) =>
    child.stdin.write(`${JSON.stringify(modern('tools/call', { name, arguments: args }).message).padEnd(bytes)}\n`);
  const answerTo = (...request: Parameters<typeof send>) => (send(...request), line());
  expect(await answerTo('take', { a: { b: {} } }, 1000)).toContain('taken');
  expect(await answerTo('take', {}, 1001)).toContain('limits.messageBytes');
  expect(await answerTo('take', { a: { b: { c: {} } } })).toContain('limits.inputDepth');
  send('hang');
  send('hang');
  expect(await answerTo('take')).toContain('limits.requestsInFlight');
  child.kill('SIGTERM');
  for (const reply of [await line(), await line()]) expect(reply).toContain('limits.shutdownMs is 10');
  expect((await ended).code).toBe(0);
});

test('the tracker example runs as its page says, with a real issuer and a task', async () => {
  const { issuer, sign } = await startIssuer();
  const folder = await mkdtemp(join(tmpdir(), 'tracker-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const env = { PUBLIC_URL: RESOURCE, ISSUER: issuer, PORT: '0', DATA_DIR: folder };
  const url = (await start('../../examples/tracker/main.ts', {}, env).line()).split(' ').at(-1)!;
  const alice = bearer(await sign({ scope: 'issues:read issues:write' }));
  const file = { name: 'file', arguments: { title: 'First' } };
  expect((await post(url, 'tools/call', file)).status).toBe(401);
  expect((await post(url, 'tools/call', file, bearer(await sign({ scope: 'issues:read' })))).status).toBe(403);
  expect((await post(url, 'tools/call', file, alice)).status).toBe(200);

  const request = async (method: string, params: object) =>
    (await replyOf(await post(url, method, { ...params, _meta: TAKES_TASKS }, alice))).result;
  const { taskId } = await request('tools/call', { name: 'report' });
  await expect
    .poll(async () => (await request('tasks/get', { taskId })).result?.structuredContent, patiently)
    .toEqual({ authors: [{ author: 'alice', open: 1, closed: 0 }] });
});
