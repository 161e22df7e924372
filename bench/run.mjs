// Runs each job's contenders in turn, round after round, and prints the medians. Linux only.
//
//   npm run bench -- [--rounds N] [--jobs a,b] [--contenders a,b] [--against DIR] [--quick] [--publish]
//
// --against also runs our programs on the ferrule of another built checkout.
// --quick cuts warm-ups and rounds to a tenth of their length, to show that the jobs work.
// --publish writes the figures into docs/performance.md, its chart and the README.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { JOBS } from './plan.mjs';
import { copyFor, installPeers } from './prepare.mjs';
import { publish } from './publish.mjs';
import { comparison, table } from './report.mjs';

const { values: options } = parseArgs({
  options: {
    rounds: { type: 'string', default: '7' },
    jobs: { type: 'string' },
    contenders: { type: 'string' },
    against: { type: 'string' },
    quick: { type: 'boolean' },
    publish: { type: 'boolean' },
  },
});
const names = options.jobs?.split(',') ?? Object.keys(JOBS);
const unknown = names.find((name) => !JOBS[name]);
if (unknown) throw new Error(`There is no job ${unknown}. Use any of: ${Object.keys(JOBS).join(', ')}`);
if (!/^[1-9]\d*$/.test(options.rounds)) throw new Error('--rounds takes a whole number, 1 or more');
if (options.publish && (options.jobs || options.contenders || options.quick))
  throw new Error('Only a whole run can be published');
if (options.publish && options.against) throw new Error('A run against another checkout cannot be published');

// `npm run` moves to the package's folder, and tells where it was called from.
const against = options.against && resolve(process.env.INIT_CWD ?? '', options.against);
process.chdir(import.meta.dirname);
installPeers();
const settings = {
  rounds: Number(options.rounds),
  only: options.contenders?.split(','),
  copy: against && copyFor(against),
  pace: options.quick ? 0.1 : 1,
};

/** Several times what the longest trial takes, so that only one that hangs meets it. */
const TRIAL_TIMEOUT_MS = 90_000 + 10_000 * settings.rounds;

/** Runs a job from one of its trials on, and adds each trial's rows to `done`. Gives what stopped it, if anything. */
async function runFrom(name, done) {
  const child = fork('job.mjs', [JSON.stringify({ ...settings, name, first: done.length })]);
  let failure;
  const timeout = setTimeout(() => {
    failure ??= 'it timed out';
    child.kill();
  }, TRIAL_TIMEOUT_MS);
  child.on('message', (message) => {
    timeout.refresh();
    if (message.rows) done.push(message.rows);
    failure ??= message.failure;
  });
  const [code, signal] = await once(child, 'close');
  clearTimeout(timeout);
  return failure ?? `it exited (${code ?? signal})`;
}

/** A job's rows. Those of a trial that fails have no figures, and the next trial starts afresh. */
async function runJob(name) {
  const { trials } = JOBS[name];
  const done = [];
  while (done.length < trials.length) {
    const failure = await runFrom(name, done);
    const failed = trials[done.length]?.rows;
    if (!failed) break;
    console.error(`"${failed[0].label}" failed: ${failure}`);
    done.push(failed.map((row) => ({ ...row, samples: {}, hasFailed: true })));
    process.exitCode = 1;
  }
  return done.flat();
}

const rows = [];
const began = Date.now();
for (const name of names) {
  rows.push(...(await runJob(name)));
  console.error(`${name} ended after ${Math.round((Date.now() - began) / 1000)} s`);
}

const machine = `Medians of ${options.rounds} rounds, on Node ${process.versions.node} and ${cpus().length} cores of ${cpus()[0].model}, under Linux.`;
console.log(`${table(rows)}\n\n${machine}`);
if (against) console.log(`\n${comparison(rows)}\n\nThe baseline is ${against}. A ratio below 1 is a gain.`);
if (options.publish) await publish(rows, machine);
