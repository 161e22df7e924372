// A neutral MCP load driver. Every reply is checked, and a wrong one ends the job.
//
// A server is told BENCH_TRANSPORT, BENCH_PORT and BENCH_TOOLS in its environment, and serves stdio or
// http://127.0.0.1:$BENCH_PORT/mcp. With BENCH_ISSUER it checks tokens, and with BENCH_ROWS it offers the tools that
// return rows. BENCH_API is the address of the REST API.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuMicros, rssMiB } from '../process-use.mjs';
import { launch } from '../programs.mjs';
import { median } from '../statistics.mjs';
import { freePort, httpChannel, stdioChannel } from './channels.mjs';
import { api, issuer } from './services.mjs';
import { LEGACY, workloadsFor } from './workloads.mjs';

/** Starts a server, and resolves when it has listed its tools. */
async function connect({ args, transport = 'stdio', era = LEGACY, tools = 3, signedIn, hasRows, hasApi }) {
  const port = transport === 'http' ? await freePort() : 0;
  const { url, tokens } = signedIn ? await issuer() : {};
  const env = { BENCH_TRANSPORT: transport, BENCH_PORT: port, BENCH_TOOLS: tools, BENCH_ROWS: hasRows };
  Object.assign(env, { BENCH_ISSUER: url, BENCH_API: hasApi && (await api()) });
  const workloads = workloadsFor(era, tools);
  const pending = new Map();
  let [lastId, turn] = [0, 0];

  function receive(json) {
    const message = JSON.parse(json);
    if (message.method === 'ping') return JSON.stringify({ jsonrpc: '2.0', id: message.id, result: {} });
    if (message.method !== undefined) return undefined;
    const { check, resolve } = pending.get(message.id) ?? {};
    if (message.jsonrpc !== '2.0' || !check?.(message))
      throw new Error(`${args.join(' ')} gave a wrong reply: ${json.slice(0, 400)}`);
    pending.delete(message.id);
    resolve();
  }

  async function call(channel, workload) {
    const [id, request] = [++lastId, workloads[workload]];
    const replied = new Promise((resolve) => pending.set(id, { resolve, check: request.check }));
    await channel.send(request.body(id), request);
    await replied;
  }

  async function handshake(channel) {
    if (era !== LEGACY) return;
    channel.session.id = undefined;
    await call(channel, 'initialize');
    await channel.send('{"jsonrpc":"2.0","method":"notifications/initialized"}');
  }

  const spawnedAt = performance.now();
  const program = launch(args, env);
  const pipe = port ? void program.child.stdout.resume() : stdioChannel(program.child, receive);
  const shared = { port, era, session: {}, nextToken: tokens && (() => tokens[turn++ % tokens.length]) };
  const open = async (settings) => pipe ?? httpChannel({ ...shared, ...settings }, receive);

  let first;
  while (!(first = await open().catch(() => undefined))) await sleep(10);
  await handshake(first);
  await call(first, 'list');
  const startMs = performance.now() - spawnedAt;
  first.close();
  return { ...program, startMs, open, call, handshake };
}

/** Keeps each channel busy for at least this many calls and this long. Gives the time of each call, in µs. */
async function repeat(channels, action, { calls = 0, seconds = 0 }) {
  const latencies = [];
  const stop = performance.now() + seconds * 1000;
  let started = 0;
  await Promise.all(
    channels.map(async (channel) => {
      for (let now = performance.now(); started++ < calls || now < stop;) {
        const before = now;
        await action(channel);
        now = performance.now();
        latencies.push((now - before) * 1000);
      }
    }),
  );
  return latencies;
}

/** Sockets are opened for each use, since a server closes those that stand idle during the others' turns. */
async function withChannels(count, open, use) {
  const channels = await Promise.all(Array.from({ length: count }, () => open()));
  const outcome = await use(channels);
  for (const channel of channels) channel.close();
  return outcome;
}

/** A server that does not check has not earned its figure. */
async function checkRefusals({ open, call }, { args, signedIn, checksOrders }) {
  if (checksOrders) await withChannels(1, open, ([channel]) => call(channel, 'badOrder'));
  if (!signedIn) return;
  const { forged } = await issuer();
  const outcome = await call(await open({ nextToken: () => forged }), 'echo').catch((error) => error.message);
  if (!outcome?.startsWith('HTTP/1.1 401')) throw new Error(`${args.join(' ')} did not refuse a forged token`);
}

/** Measures calls to one running server. */
export async function driveCalls(settings, pace) {
  const server = await connect(settings);
  const { pid } = server.child;
  await checkRefusals(server, settings);
  const load = ({ workload, inFlight = 16 }, use) =>
    withChannels(inFlight, server.open, (channels) =>
      use((length) => repeat(channels, (channel) => server.call(channel, workload), length)),
    );
  return {
    warmUp: (trial) => load(trial, (run) => run({ calls: (trial.warmUp ?? 8000) * pace, seconds: pace })),
    measure: (trial) =>
      load(trial, async (run) => {
        await run({ seconds: 0.1 * pace });
        const before = cpuMicros(pid);
        const latencies = Float64Array.from(await run({ seconds: 0.5 * pace })).sort();
        const cpu = (cpuMicros(pid) - before) / latencies.length;
        const [p50, p99] = [0.5, 0.99].map((share) => latencies[Math.floor(latencies.length * share)]);
        return { cpu, p50, p99, resident: rssMiB(pid) };
      }),
  };
}

/** Measures the time from spawning a server to its first listing. */
export function driveStarts(settings) {
  async function measure({ starts }) {
    const times = [];
    while (times.length < starts) {
      const server = await connect(settings);
      times.push(server.startMs);
      await server.stop();
    }
    return { start: median(times) };
  }
  return { warmUp: () => measure({ starts: 1 }), measure };
}

/** Measures how the live heap grows with sessions that are opened and left idle. */
export async function driveSessions(settings, pace) {
  const server = await connect({
    ...settings,
    args: ['--expose-gc', '--import', './heap-probe.mjs', ...settings.args],
  });
  const openSessions = (calls) =>
    withChannels(
      16,
      () => server.open({ session: {} }),
      (channels) => repeat(channels, server.handshake, { calls }),
    );
  async function liveHeap() {
    server.child.kill('SIGUSR2');
    for (;;) {
      const found = /live heap (\d+)\n/.exec(await once(server.child.stderr, 'data'));
      if (found) return Number(found[1]);
    }
  }
  return {
    warmUp: () => openSessions(500 * pace),
    async measure() {
      const before = await liveHeap();
      const { length } = await openSessions(1000 * pace);
      return { heap: ((await liveHeap()) - before) / length / 1024 };
    },
  };
}
