// `npm run test:agents [-- WORD]`: real agents and a real client against ferrule, with a scripted model and no network.
// Needs Linux, root (for unshare) and iproute2.
//   PEERS    where the peers are, or get installed. By default ~/.cache/ferrule/peers.
//   NODE22   a Node 22.13 or later for the peers, if this one is older.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const PEERS = {
  codex: { packages: { '@agentclientprotocol/codex-acp': '2.13.0', '@openai/codex': '0.172.0' }, flags: [] },
  gemini: { packages: { '@google/gemini-cli': '0.72.0' }, flags: ['--omit=optional'] },
  opencode: { packages: { 'opencode-ai': '1.19.5' }, flags: [] },
  kimi: { packages: { '@moonshot-ai/kimi-code': '2.1.0' }, flags: [] },
  qwen: { packages: { '@qwen-code/qwen-code': '0.24.4' }, flags: [] },
  acpx: { packages: { acpx: '0.19.1' }, flags: [] },
};
const AGENTS = [
  { name: 'codex', version: 1 },
  { name: 'codex', version: 2 },
  { name: 'gemini', version: 1 },
];
const [kimi, ...others] = ['kimi', 'opencode', 'qwen'].map((name) => ({ name, version: 1 }));
const casesOf = (file, mode, agents) => agents.map((agent) => ({ ...agent, file, mode }));
const CASES = [
  ...casesOf('turns.ts', 'wrap', [...AGENTS, kimi, ...others]),
  ...casesOf('tools.ts', 'chain', AGENTS),
  ...casesOf('tools.ts', 'ask', AGENTS),
  ...casesOf('tools.ts', 'acpx', [AGENTS[0]]),
  ...['http', 'ws'].flatMap((scheme) => casesOf('network.ts', scheme, [{ name: 'qwen', version: 1 }])),
  ...casesOf('guardrail.ts', 'guardrail', [...AGENTS, kimi]),
];

const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const titleOf = ({ name, version, mode }) => `${name} v${version} ${mode}`;
const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'ferrule', 'peers');
const peers = resolve(process.env.PEERS || cache);
const [major, minor] = process.versions.node.split('.').map(Number);
const node22 = major > 22 || (major === 22 && minor >= 13) ? process.execPath : process.env.NODE22;
const chosen = CASES.filter((given) => titleOf(given).includes(process.argv[2] ?? ''));

if (chosen.length === 0) throw new Error(`No case matches. They are: ${CASES.map(titleOf).join(', ')}`);
if (!node22) throw new Error('The peers need Node 22.13 or later. Set NODE22 to the full path of such a node.');

for (const [name, { packages, flags }] of Object.entries(PEERS)) {
  const prefix = join(peers, name);
  const isInstalled = ([id, version]) => {
    const manifest = join(prefix, 'node_modules', id, 'package.json');
    return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version;
  };
  if (Object.entries(packages).every(isInstalled)) continue;
  mkdirSync(prefix, { recursive: true });
  const specs = Object.entries(packages).map((pair) => pair.join('@'));
  const quiet = ['--ignore-scripts', '--no-audit', '--no-fund', '--save-exact'];
  execFileSync('npm', ['install', '--prefix', prefix, ...quiet, ...flags, ...specs], { stdio: 'inherit' });
}

for (const given of chosen) {
  const turn = ['--import', 'ferrule/register', here(given.file), JSON.stringify({ ...given, peers, node22 })];
  const { status, stdout, stderr, error } = spawnSync('sh', [here('isolate.sh'), process.execPath, ...turn], {
    cwd: here('../..'),
    encoding: 'utf8',
  });
  if (status === 0) console.log(`ok    ${titleOf(given)}: ${stdout.trim()}`);
  else {
    console.log(`FAIL  ${titleOf(given)}: ${error ?? `exit code ${status}`}\n${stdout}${stderr}`);
    process.exitCode = 1;
  }
}
