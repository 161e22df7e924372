// How long GitHub's OpenAPI document takes to start, beside the time that parsing its JSON takes. Linux only.
//
//   npm run bench:openapi -- [--rounds N]
//
// The document is GitHub's (@octokit/openapi, MIT). It is downloaded once into .cache, and no request is sent.
import { execFileSync, spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { median } from './statistics.mjs';

// As in the main benchmark: Node would read these certificates at every start.
delete process.env.NODE_EXTRA_CA_CERTS;

const OPERATIONS = 1234;
const MAX_RATIO = 10;
const MAX_MB = 300;

const { rounds } = parseArgs({ options: { rounds: { type: 'string', default: '21' } } }).values;
const checkout = join(import.meta.dirname, '..');
const cache = join(checkout, '.cache/octokit-openapi-24');
const IN_PACKAGE = 'package/generated/api.github.com.json';
const document = join(cache, IN_PACKAGE);
const empty = join(cache, 'empty.json');
const ferrule = (command, file) => [join(checkout, 'dist/cli/bin.js'), command, file, '--base-url', 'http://127.0.0.1'];
const node = (args) => execFileSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 2 ** 28 });

// Installed whole, the package takes over 400 MB.
if (!existsSync(document)) {
  mkdirSync(cache, { recursive: true });
  const tarball = execFileSync('npm', ['pack', '--silent', '@octokit/openapi@24.0.0'], { cwd: cache });
  execFileSync('tar', ['-xzf', String(tarball).trim(), IN_PACKAGE], { cwd: cache });
}
writeFileSync(empty, JSON.stringify({ openapi: '3.1.0', paths: {} }));

const PARSE = `const text = require('node:fs').readFileSync(process.argv[1], 'utf8');
const began = performance.now();
JSON.parse(text);
console.log(performance.now() - began);`;

/** Runs `ferrule run` until a client has every page of its tools. */
async function start(file) {
  const began = performance.now();
  const child = spawn(process.execPath, ferrule('run', file), { stdio: ['pipe', 'pipe', 'inherit'] });
  const replies = on(createInterface(child.stdout), 'line', { close: ['close'] });
  async function request(method, params) {
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method, params })}\n`);
    return JSON.parse((await replies.next()).value[0]).result;
  }
  const clientInfo = { name: 'bench', version: '1' };
  await request('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  const startMs = performance.now() - began;
  const names = new Set();
  let cursor;
  do {
    const page = await request('tools/list', { cursor });
    for (const { name } of page.tools) names.add(name);
    cursor = page.nextCursor;
  } while (cursor);
  const listedMs = performance.now() - began;
  const peakKiB = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]);
  child.stdin.end();
  await once(child, 'exit');
  return { startMs, listedMs, peakMB: (peakKiB * 1024) / 1e6, tools: names.size };
}

const runs = [];
for (let round = 0; round < Number(rounds); round++)
  runs.push({
    parseMs: Number(node(['-e', PARSE, document])),
    emptyMs: (await start(empty)).startMs,
    ...(await start(document)),
  });
const [parseMs, emptyMs, startMs, listedMs, tools] = ['parseMs', 'emptyMs', 'startMs', 'listedMs', 'tools'].map((key) =>
  median(runs.map((run) => run[key])),
);
const peakMB = Math.max(...runs.map((run) => run.peakMB));
const { errors, warnings } = JSON.parse(node([...ferrule('check', document), '--json']));
const faults = [...errors, ...warnings.filter(({ code }) => /^(NAME_|SKIPPED_)/.test(code))];

const beside = (ms) => `${ms.toFixed(0)} ms, ${(ms / parseMs).toFixed(1)} times the parsing`;
console.log(`JSON.parse alone, in a new process:  ${parseMs.toFixed(0)} ms
From spawn to the first reply:       ${beside(startMs)} (to be under ${MAX_RATIO})
  less that for an empty document:   ${beside(startMs - emptyMs)}
From spawn to the whole list:        ${beside(listedMs)}
Peak resident memory:                ${peakMB.toFixed(0)} MB (to be within ${MAX_MB})
Tools with different names:          ${tools} of ${OPERATIONS}
Errors, skips and refused names:     ${faults.length}`);
if (startMs >= MAX_RATIO * parseMs || peakMB > MAX_MB || tools !== OPERATIONS || faults.length > 0)
  process.exitCode = 1;
