import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { bearer, replyOf } from './serve.js';
import { RESOURCE, startIssuer } from './issuer.js';
import { type Headers, modern, TAKES_TASKS } from './mcp-messages.js';

export function start(file: string, options = {}, env = {}) {
  const path = fileURLToPath(new URL(file, import.meta.url));
  const child = spawn(process.execPath, ['--import', 'ferrule/register', path, JSON.stringify(options)], { env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ended = Promise.all([once(child, 'exit'), text(child.stderr)]).then(([[code], stderr]) => ({ code, stderr }));
  return { child, ended, line: async (): Promise<string> => (await lines.next()).value };
}

export function post(url: string, method: string, params: object, extra?: Headers) {
  const { message, headers } = modern(method, params);
  const all = { ...headers, ...extra, 'content-type': 'application/json' };
  return fetch(url, { method: 'POST', headers: all, body: JSON.stringify(message) });
}

/** Runs copies of the tracker example on one folder, with an issuer. `asAlice` may read and write. */
export async function startTrackers(count: number, settings = {}) {
  const { issuer, sign } = await startIssuer();
  const folder = await mkdtemp(join(tmpdir(), 'tracker-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const env = { PUBLIC_URL: RESOURCE, ISSUER: issuer, PORT: '0', DATA_DIR: folder, ...settings };
  const lines = Array.from({ length: count }, () => start('../../examples/tracker/main.ts', {}, env).line());
  const urls = (await Promise.all(lines)).map((line) => line.split(' ').at(-1)!);
  const alice = bearer(await sign({ scope: 'issues:read issues:write' }));
  const asAlice = async (url: string, method: string, params: object) =>
    (await replyOf(await post(url, method, { ...params, _meta: TAKES_TASKS }, alice))).result;
  return { urls, sign, asAlice };
}
