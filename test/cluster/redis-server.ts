import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { endProcess } from '../support/processes.js';

if (spawnSync('redis-server', ['--version']).error) {
  throw new Error(
    'These tests need redis-server on the PATH. Get it with `apt-get install redis-server`, `brew install redis`, ' +
      'or `micromamba install -c conda-forge redis-server`.',
  );
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A real Redis on a free loopback port, which can be stopped and started again. */
export async function redisServer(...flags: string[]) {
  const port = await freePort();
  const dir = mkdtempSync(join(tmpdir(), 'ferrule-redis-'));
  let child: ChildProcess | undefined;
  const start = () =>
    new Promise<void>((resolve, reject) => {
      let log = '';
      child = spawn('redis-server', ['--bind', '127.0.0.1', '--port', `${port}`, '--dir', dir, '--save', '', ...flags]);
      child.stdout!.on('data', (text) => (log += text).includes('Ready to accept connections') && resolve());
      child.on('exit', () => reject(new Error(`redis-server ended:\n${log}`)));
    });
  await start();
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    start,
    stop: () => endProcess(child, 'SIGTERM'),
    signal: (signal: NodeJS.Signals) => child!.kill(signal),
    async remove() {
      await endProcess(child);
      rmSync(dir, { recursive: true });
    },
  };
}
