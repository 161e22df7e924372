import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { onTestFinished } from 'vitest';
import { commandToRun } from '../support/commands.js';
import { urlOf } from '../support/loopback.js';
import { endProcess, startProcess } from '../support/processes.js';
import { eventually } from '../support/waiting.js';
import { redisServer } from './redis-server.js';

/** A Redis that lasts as long as the test. */
export async function startRedis(...flags: string[]) {
  const redis = await redisServer(...flags);
  onTestFinished(redis.remove);
  return redis;
}

/** A replica in a process of its own. */
export async function startReplica(name: string, redisUrl: string) {
  const { child, lines, output } = startProcess(commandToRun('test/cluster/replica.ts', name, redisUrl));
  const logged: string[] = [];
  lines().on('line', (line) => logged.push(line));
  const url = await eventually(() => {
    const found = logged.find((line) => line.startsWith('http://'));
    if (!found) throw new Error(`${name} has not started: ${output('stderr')}`);
    return found;
  });
  return {
    url,
    logged,
    stderr: () => output('stderr'),
    openGate: () => child.stdin.write('open\n'),
    signal: (signal: NodeJS.Signals) => child.kill(signal),
    kill: () => endProcess(child),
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
  return { url: await urlOf(proxy.listen(0, '127.0.0.1')), seen };
}
