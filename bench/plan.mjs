// What is measured, for whom, and against which targets.
import { driveTurns } from './acp/drive.mjs';
import { driveCalls, driveSessions, driveStarts } from './mcp/drive.mjs';
import { LEGACY, MODERN } from './mcp/workloads.mjs';
import { buildFiles, BUILT, OUR_PROGRAMS } from './prepare.mjs';

export const OURS = 'ferrule';
export const FLOOR = 'floor';
const SDK2 = 'SDK v2';
const NEST = 'MCP-Nest';
const ROWS = 'for 200 rows';
const SMALL = 'for small calls';

/** A job may run ferrule in several ways, each named `ferrule …`. */
export const isOurs = (name) => name.startsWith(OURS);

const run = (...args) => ({ args });
const ours = (name) => run(`${OUR_PROGRAMS}/${name}.js`);
const floor = { ...run('peers/floor.mjs', 'batch'), checksOrders: false, signedIn: false };

/** The servers that speak an era. A peer gets the fastest of its documented settings. */
function servers(era) {
  const variant = era === LEGACY ? ['session'] : [];
  return {
    [OURS]: ours('server'),
    [FLOOR]: floor,
    [SDK2]: run('peers/sdk2.mjs', ...variant),
    [NEST]: run('peers/nest.mjs', ...variant),
    ...(era === LEGACY && { 'SDK v1': run('peers/sdk1.mjs', 'json'), fastmcp: run('peers/fastmcp.mjs') }),
  };
}

const without = (contenders, ...names) =>
  Object.fromEntries(Object.entries(contenders).filter(([name]) => !names.includes(name)));

const cpu = (label, targets) => ({ label, unit: 'µs', read: 'cpu', ...targets });
const floorTimes = (most) => ({ within: [FLOOR, most] });

/** `echo` and `order`. With `more`, also the resident size and the time of a lone call. */
function calls(label, transport, era, { echo, order, more }) {
  const resident = { label: `Resident under load, ${label}`, unit: 'MiB', read: 'resident', less: 1, peer: SDK2 };
  const latency = (read) => ({ label: `One call in flight, ${label}, ${read}`, unit: 'µs', read, less: 1 });
  return {
    drive: driveCalls,
    settings: { transport, era, checksOrders: true },
    contenders: servers(era),
    trials: [
      { workload: 'echo', rows: [cpu(`${label}, echo`, { claim: SMALL, ...echo })] },
      {
        workload: 'order',
        warmUp: 4000,
        rows: [cpu(`${label}, order`, { claim: SMALL, ...order }), ...(more ? [resident] : [])],
      },
      ...(more ? [{ workload: 'echo', inFlight: 1, warmUp: 0, rows: ['p50', 'p99'].map(latency) }] : []),
    ],
  };
}

const onStdio = { echo: { less: 4, ...floorTimes(2) }, order: { less: 3, ...floorTimes(4) } };
const overHttp = (less) => ({ echo: { less, ...floorTimes(2) }, order: { less, ...floorTimes(2) } });
const hosted = { transport: 'http', era: MODERN };

/**
 * A job starts its contenders with its driver, and gives them each trial in turn. A row reads one figure from a trial.
 * Its targets are `less` (the best peer's figure over ours, or that of `peer`, at least), `within` (ours over another
 * contender's, at most) and `atMost`. `ours` names the ferrule that it is about, and `over` a contender to subtract.
 * `claim` is what the README calls it.
 */
export const JOBS = {
  jwt: {
    drive: driveCalls,
    settings: { ...hosted, signedIn: true },
    contenders: { ...servers(MODERN), 'ferrule without auth': { ...ours('server'), signedIn: false } },
    trials: [
      {
        workload: 'echo',
        rows: [
          cpu('echo with a JWT, 1,000 users', { claim: 'with a JWT', less: 5, within: ['ferrule without auth', 1.3] }),
        ],
      },
    ],
  },
  rows: {
    drive: driveCalls,
    settings: { ...hosted, hasRows: true, tools: 2 },
    contenders: { ...servers(MODERN), [OURS]: ours('rows'), [SDK2]: run('peers/sdk2-rows.mjs') },
    trials: [
      { workload: 'rows', rows: [cpu('200 rows', { claim: ROWS, less: 2.5 })] },
      {
        workload: 'typedRows',
        warmUp: 4000,
        rows: [cpu('200 rows, with output', { claim: ROWS, less: 2, ...floorTimes(1.25) })],
      },
    ],
  },
  mount: {
    drive: driveCalls,
    settings: hosted,
    contenders: { [OURS]: ours('gateway'), [SDK2]: run('peers/sdk2-gateway.mjs') },
    trials: [{ workload: 'echo', rows: [cpu('A call through a mount', { claim: 'through a gateway', less: 3 })] }],
  },
  openapi: {
    drive: driveCalls,
    settings: { transport: 'http', tools: 1, hasApi: true },
    contenders: {
      [OURS]: ours('openapi'),
      [FLOOR]: run('peers/floor-api.mjs'),
      fastmcp: run('peers/fastmcp-openapi.mjs'),
    },
    trials: [{ workload: 'invoice', rows: [cpu('An OpenAPI call', { claim: 'in front of a REST API', less: 3 })] }],
  },
  'stdio-2025': calls('stdio 2025', 'stdio', LEGACY, { ...onStdio, more: true }),
  'stdio-2026': calls('stdio 2026', 'stdio', MODERN, onStdio),
  'http-2025': calls('HTTP 2025', 'http', LEGACY, overHttp(4)),
  'http-2026': calls('HTTP 2026', 'http', MODERN, { ...overHttp(8), more: true }),
  list: {
    drive: driveCalls,
    settings: { tools: 200 },
    contenders: servers(LEGACY),
    trials: [{ workload: 'list', warmUp: 300, rows: [cpu('tools/list, 200 tools', { less: 3 })] }],
  },
  loaded: {
    drive: driveCalls,
    contenders: { [OURS]: { ...ours('server'), tools: 200 }, 'ferrule with 3 tools': ours('server') },
    trials: [{ workload: 'echo', rows: [cpu('echo, 200 tools loaded', { within: ['ferrule with 3 tools', 1.5] })] }],
  },
  acp: {
    drive: driveTurns,
    contenders: {
      [OURS]: ours('proxy'),
      'ferrule with a handler': ours('filter'),
      [FLOOR]: run('acp/floor.mjs'),
      'ACP SDK': run('acp/sdk.mjs'),
    },
    trials: [
      {
        updates: 10_000,
        rows: [
          cpu('ACP update, forwarded', { read: 'perUpdate', less: 5, ...floorTimes(2) }),
          cpu('ACP update, handled', { read: 'perUpdate', ours: 'ferrule with a handler' }),
        ],
      },
    ],
  },
  turn: {
    drive: driveTurns,
    settings: { shouts: true },
    contenders: {
      [OURS]: ours('turn'),
      [FLOOR]: run('acp/floor.mjs', 'shout'),
      'ACP SDK': run('acp/sdk.mjs', 'shout'),
    },
    trials: [{ updates: 200, rows: [cpu('ACP turn of 200 chunks, rewritten', { read: 'perTurn' })] }],
  },
  start: {
    drive: driveStarts,
    contenders: { ...servers(LEGACY), [FLOOR]: run('--import', './libraries.mjs', ...floor.args) },
    trials: [
      { starts: 1, rows: [{ label: 'Start to first listing', unit: 'ms', read: 'start', less: 1, peer: SDK2 }] },
    ],
  },
  built: {
    drive: driveStarts,
    prepare: buildFiles,
    contenders: { [OURS]: run(BUILT.ours), [FLOOR]: floor, [SDK2]: run(BUILT.sdk) },
    trials: [
      {
        starts: 5,
        rows: [{ label: "A built file's start, over bare Node's", unit: 'ms', read: 'start', over: FLOOR, less: 2 }],
      },
    ],
  },
  sessions: {
    drive: driveSessions,
    settings: { transport: 'http' },
    contenders: without(servers(LEGACY), FLOOR, 'fastmcp'),
    // The heap does not depend on what else the machine is doing.
    trials: [{ rounds: 1, rows: [{ label: 'Heap per idle session', unit: 'KiB', read: 'heap', atMost: 4 }] }],
  },
};
