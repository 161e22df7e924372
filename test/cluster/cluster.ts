import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { until } from '../support/workshop-clients.js';
import { end, redisServer } from './redis-server.js';

/** A Redis that lasts as long as the test. */
export async function startRedis(...flags: string[]) {
  const redis = await redisServer(...flags);
  onTestFinished(redis.remove);
  return redis;
}

/** A replica in a process of its own. */
export async function startReplica(name: string, redisUrl: string) {
  const script = fileURLToPath(new URL('replica.ts', import.meta.url));
  const child = spawn(process.execPath, ['--import', 'ferrule/register', script, name, redisUrl]);
  onTestFinished(() => end(child));
  const logged: string[] = [];
  let stderr = '';
  child.stderr.on('data', (text) => (stderr += text));
  createInterface(child.stdout).on('line', (line) => logged.push(line));
  const url = await until(() => {
    const found = logged.find((line) => line.startsWith('http://'));
    if (!found) throw new Error(`${name} has not started: ${stderr}`);
    return found;
  });
  return {
    url,
    logged,
    stderr: () => stderr,
    openGate: () => child.stdin.write('open\n'),
    signal: (signal: NodeJS.Signals) => child.kill(signal),
    kill: () => end(child),
    /** Resolves to the exit code. */
    close: async () => (child.stdin.end(), (await once(child, 'exit'))[0]),
  };
}

/** A proxy that sends each request to the next replica in turn, and notes which got what. */
export async function roundRobin(urls: string[]) {
  const seen: { replica: number; verb?: string; message: any }[] = [];
  const proxy = createServer(async (incoming, outgoing) => {
    const body = Buffer.concat(await incoming.toArray());
    const replica = seen.length % urls.length;
    seen.push({ replica, verb: incoming.method, message: JSON.parse(String(body) || '{}') });
    const forwarded = request(urls[replica]!, { method: incoming.method, headers: incoming.headers }, (response) => {
      outgoing.writeHead(response.statusCode!, response.headers).flushHeaders();
      response.on('error', () => outgoing.destroy()).pipe(outgoing);
    });
    forwarded.on('error', () => outgoing.destroy()).end(body);
    outgoing.on('close', () => outgoing.writableEnded || forwarded.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`, seen };
}
