// Runs every contender on every job, interleaved, and prints the medians. Linux only.
//
//   npm run bench -- [--rounds N] [--jobs a,b] [--contenders a,b] [--against DIR] [--publish]
//
// --against also runs the ferrule of another checkout, in which the package and bench/ferrule have been built.
// --publish writes the table and the chart into docs/performance.md.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';
import { chart } from './chart.mjs';
import { BASELINE, FLOOR, JOBS, OUR_PROGRAMS, OURS } from './plan.mjs';
import { comparison, median, table } from './report.mjs';

const { values: options } = parseArgs({
  options: {
    rounds: { type: 'string', default: '3' },
    jobs: { type: 'string' },
    contenders: { type: 'string' },
    against: { type: 'string' },
    publish: { type: 'boolean' },
  },
});
const names = options.jobs?.split(',') ?? Object.keys(JOBS);
const unknown = names.find((name) => !JOBS[name]);
if (unknown) throw new Error(`There is no job ${unknown}. Use any of: ${Object.keys(JOBS).join(', ')}`);
if (options.publish && (options.jobs || options.contenders)) throw new Error('Only a whole run can be published');
if (options.publish && options.against) throw new Error('A run against another checkout cannot be published');

// `npm run` moves to the package's folder, and tells where it was called from.
const against = options.against && resolve(process.env.INIT_CWD ?? '', options.against);
if (against && !['dist', `bench/${OUR_PROGRAMS}`].every((path) => existsSync(resolve(against, path))))
  throw new Error(`${against} is not a built checkout. Run \`npm ci && npx tsc -p bench/ferrule\` there.`);

const takesPart = (name) => name === OURS || (options.contenders?.split(',').includes(name) ?? true);

/** Each contender's command for a job. The other checkout runs next to ours, and the two take turns to go first. */
function lineUp({ commands }, turn) {
  const [ours, ...others] = Object.entries(commands).filter(([name]) => takesPart(name));
  if (!against) return [ours, ...others];
  const theirs = [
    BASELINE,
    ours[1].map((arg) => (arg.startsWith(OUR_PROGRAMS) ? resolve(against, 'bench', arg) : arg)),
  ];
  return [...(turn % 2 === 0 ? [ours, theirs] : [theirs, ours]), ...others];
}

process.chdir(import.meta.dirname);
const isPeer = (name) => name !== OURS && name !== FLOOR;
const needsPeers = names.some((name) => Object.keys(JOBS[name].commands).filter(takesPart).some(isPeer));
if (needsPeers && !existsSync('peers/node_modules'))
  execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: 'peers', stdio: 'inherit' });

const reports = Object.fromEntries(names.map((name) => [name, {}]));
for (let round = 1; round <= Number(options.rounds); round++) {
  for (const name of names) {
    console.error(`round ${round}: ${name}`);
    const runs = Array.from({ length: JOBS[name].repeats ?? 1 }, (_, repeat) => lineUp(JOBS[name], round + repeat));
    for (const [contender, args] of runs.flat()) {
      const report = JSON.parse(execFileSync(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] }));
      if (contender === OURS && report.overtaken) throw new Error('A reply overtook its updates');
      (reports[name][contender] ??= []).push(report);
    }
  }
}

const rows = names
  .flatMap((name) =>
    JOBS[name].rows.map((row) => {
      const samples = Object.entries(reports[name]).map(([contender, all]) => [contender, all.map(row.read)]);
      // The other checkout is no rival, so it has no part in the verdicts.
      const medians = samples.flatMap(([contender, all]) => (contender === BASELINE ? [] : [[contender, median(all)]]));
      return { ...row, samples: Object.fromEntries(samples), figures: Object.fromEntries(medians) };
    }),
  )
  .sort((a, b) => (a.unit !== 'µs') - (b.unit !== 'µs'));
const machine = `Medians of ${options.rounds} rounds, on Node ${process.versions.node} and ${cpus().length} cores of ${cpus()[0].model}, under Linux.`;
const summary = `${table(rows)}\n\n${machine}`;
console.log(summary);
if (against) console.log(`\n${comparison(rows)}\n\nThe ${BASELINE} is ${against}. A ratio below 1 is a gain.`);

if (options.publish) {
  const filepath = '../docs/performance.md';
  const page = readFileSync(filepath, 'utf8').replace(
    /(<!-- figures -->)[^]*(<!-- \/figures -->)/,
    `$1\n\n${summary}\n\n$2`,
  );
  writeFileSync(filepath, await format(page, { ...(await resolveConfig(filepath)), filepath }));
  writeFileSync('../docs/performance.svg', chart(rows));
}
