// What is measured, for whom, and against which targets.
const LEGACY = '2025-11-25';
const MODERN = '2026-07-28';

export const OURS = 'ferrule';
export const FLOOR = 'floor';
/** The ferrule of the checkout that `--against` names. */
export const BASELINE = 'baseline';
/** Where ferrule's programs are built, inside bench/. */
export const OUR_PROGRAMS = 'ferrule/dist';
const SDK2 = 'SDK v2';

/** Each server's arguments to node. A peer gets the fastest of its documented settings. */
function servers(transport, era) {
  const [isHttp, isLegacy] = [transport === 'http', era === LEGACY];
  return {
    [OURS]: [`${OUR_PROGRAMS}/server.js`],
    [FLOOR]: ['peers/floor.mjs', 'batch'],
    [SDK2]: ['peers/sdk2.mjs', ...(isHttp ? (isLegacy ? ['session', 'json'] : ['parsed']) : [])],
    'MCP-Nest': ['peers/nest.mjs', ...(isLegacy ? ['session'] : [])],
    // These two do not speak the 2026 revision.
    ...(isLegacy && { 'SDK v1': ['peers/sdk1.mjs', 'json'], fastmcp: ['peers/fastmcp.mjs'] }),
  };
}

function mcp(transport, era, options, { without = [], nodeOptions = [] } = {}) {
  const flags = (name) => {
    // The floor checks nothing, so it cannot refuse.
    const workload = name === FLOOR ? options.workload.replace(',invalid', '') : options.workload;
    return Object.entries({ transport, era, ...options, workload }).flatMap(([key, value]) => [
      `--${key}`,
      String(value),
    ]);
  };
  const entries = Object.entries(servers(transport, era)).filter(([name]) => !without.includes(name));
  return Object.fromEntries(
    entries.map(([name, args]) => [
      name,
      ['drive.mjs', ...flags(name), '--', process.execPath, ...nodeOptions, ...args],
    ]),
  );
}

const cpu = (workload) => (report) => report.results[workload].serverCpuUsPerCall;
const calls = { workload: 'echo,order,invalid' };
const callRows = (label, echo, order) => [
  { label: `${label}, echo`, unit: 'µs', read: cpu('echo'), ...echo },
  { label: `${label}, order`, unit: 'µs', read: cpu('order'), ...order },
];
const stdioTargets = [
  { lessThanPeer: 4, ofFloor: 2 },
  { lessThanPeer: 2, ofFloor: 4 },
];
const resident = (label) => ({
  label,
  unit: 'MiB',
  read: (report) => report.results.order.rssMiB,
  lessThanPeer: 1,
  peer: SDK2,
});

function acp(ourProxy, row) {
  const drive = (proxy) => ['acp/drive.mjs', process.execPath, proxy];
  return {
    commands: { [OURS]: drive(ourProxy), [FLOOR]: drive('acp/floor.mjs'), 'ACP SDK': drive('acp/sdk.mjs') },
    rows: [{ unit: 'µs', read: (report) => report.proxyCpuUsPerUpdate, ...row }],
  };
}

/**
 * Each job has a command for each contender, and the rows that are read from its report. A row's targets:
 * `lessThanPeer` (the best peer's figure over ours, at least), `ofFloor` (ours over the floor's, at most),
 * `ofOurs` (ours over ours in another row, at most) and `atMost`.
 */
export const JOBS = {
  'stdio-2025': {
    commands: mcp('stdio', LEGACY, calls),
    rows: [...callRows('stdio 2025', ...stdioTargets), resident('Resident under load, stdio 2025')],
  },
  'stdio-2026': { commands: mcp('stdio', MODERN, calls), rows: callRows('stdio 2026', ...stdioTargets) },
  'http-2025': {
    commands: mcp('http', LEGACY, calls),
    rows: callRows('HTTP 2025', { lessThanPeer: 4, ofFloor: 2 }, { lessThanPeer: 4, ofFloor: 2 }),
  },
  'http-2026': {
    commands: mcp('http', MODERN, calls),
    rows: [
      ...callRows('HTTP 2026', { lessThanPeer: 8, ofFloor: 2 }, { lessThanPeer: 8, ofFloor: 2 }),
      resident('Resident under load, HTTP 2026'),
    ],
  },
  list: {
    commands: mcp('stdio', LEGACY, { workload: 'list', tools: 200, warmup: 300, calls: 200 }),
    rows: [{ label: 'tools/list, 200 tools', unit: 'µs', read: cpu('list'), lessThanPeer: 3 }],
  },
  loaded: {
    commands: { [OURS]: mcp('stdio', LEGACY, { workload: 'echo', tools: 200 })[OURS] },
    rows: [{ label: 'echo, 200 tools loaded', unit: 'µs', read: cpu('echo'), ofOurs: ['stdio 2025, echo', 1.5] }],
  },
  acp: acp(`${OUR_PROGRAMS}/proxy.js`, { label: 'ACP update, forwarded', lessThanPeer: 5, ofFloor: 2 }),
  'acp-handled': acp(`${OUR_PROGRAMS}/filter.js`, { label: 'ACP update, handled' }),
  start: {
    commands: {
      ...mcp('stdio', LEGACY, { workload: 'none' }),
      [FLOOR]: mcp('stdio', LEGACY, { workload: 'none' }, { nodeOptions: ['--import', './libraries.mjs'] })[FLOOR],
    },
    repeats: 7,
    rows: [
      {
        label: 'Start to first listing',
        unit: 'ms',
        read: (report) => report.start.firstListMs,
        lessThanPeer: 1,
        peer: SDK2,
      },
    ],
  },
  sessions: {
    commands: mcp(
      'http',
      LEGACY,
      { workload: 'sessions', warmup: 500, calls: 1000 },
      { without: [FLOOR, 'fastmcp'], nodeOptions: ['--expose-gc', '--import', './heap-probe.mjs'] },
    ),
    rows: [
      {
        label: 'Heap per idle session',
        unit: 'KiB',
        read: (report) => report.results.sessions.heapKiBPerSession,
        atMost: 4,
      },
    ],
  },
};
