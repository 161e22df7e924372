// Runs every contender on every job, interleaved, and prints the medians. Linux only.
//
//   npm run bench -- [--rounds N] [--jobs a,b] [--contenders a,b] [--publish]
//
// --publish writes the table and the chart into docs/performance.md.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';
import { chart } from './chart.mjs';
import { JOBS, OURS } from './plan.mjs';
import { table } from './report.mjs';

const { values: options } = parseArgs({
  options: {
    rounds: { type: 'string', default: '3' },
    jobs: { type: 'string' },
    contenders: { type: 'string' },
    publish: { type: 'boolean' },
  },
});
const names = options.jobs?.split(',') ?? Object.keys(JOBS);
const unknown = names.find((name) => !JOBS[name]);
if (unknown) throw new Error(`There is no job ${unknown}. Use any of: ${Object.keys(JOBS).join(', ')}`);
if (options.publish && (options.jobs || options.contenders)) throw new Error('Only a whole run can be published');

process.chdir(import.meta.dirname);
if (!existsSync('peers/node_modules'))
  execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: 'peers', stdio: 'inherit' });

const takesPart = (name) => name === OURS || (options.contenders?.split(',').includes(name) ?? true);
const reports = Object.fromEntries(names.map((name) => [name, {}]));
for (let round = 1; round <= Number(options.rounds); round++) {
  for (const name of names) {
    console.error(`round ${round}: ${name}`);
    const { commands, repeats = 1 } = JOBS[name];
    for (const [contender, args] of Array(repeats).fill(Object.entries(commands)).flat()) {
      if (!takesPart(contender)) continue;
      const report = JSON.parse(execFileSync(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] }));
      if (contender === OURS && report.overtaken) throw new Error('A reply overtook its updates');
      (reports[name][contender] ??= []).push(report);
    }
  }
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const rows = names
  .flatMap((name) =>
    JOBS[name].rows.map((row) => ({
      ...row,
      figures: Object.fromEntries(
        Object.entries(reports[name]).map(([contender, all]) => [contender, median(all.map(row.read))]),
      ),
    })),
  )
  .sort((a, b) => (a.unit !== 'µs') - (b.unit !== 'µs'));
const machine = `Medians of ${options.rounds} rounds, on Node ${process.versions.node} and ${cpus().length} cores of ${cpus()[0].model}, under Linux.`;
const summary = `${table(rows)}\n\n${machine}`;
console.log(summary);

if (options.publish) {
  const filepath = '../docs/performance.md';
  const page = readFileSync(filepath, 'utf8').replace(
    /(<!-- figures -->)[^]*(<!-- \/figures -->)/,
    `$1\n\n${summary}\n\n$2`,
  );
  writeFileSync(filepath, await format(page, { ...(await resolveConfig(filepath)), filepath }));
  writeFileSync('../docs/performance.svg', chart(rows));
}
