// Runs one job in a process of its own, so that whatever goes wrong in it spares the others. run.mjs forks it.
import { join } from 'node:path';
import { isOurs, JOBS, OURS } from './plan.mjs';

const { name, first, rounds, only, copy, pace } = JSON.parse(process.argv[2]);

process.on('uncaughtException', (error) => process.send({ failure: error.message }, () => process.exit(1)));
process.on('disconnect', () => process.exit(1));

/** A job's contenders. Each ferrule of the other checkout runs next to ours. */
function lineUp({ contenders, settings }) {
  return Object.entries(contenders).flatMap(([name, own]) => {
    const entry = { name, settings: { ...settings, ...own } };
    if (!isOurs(name)) return (only?.includes(name) ?? true) ? [entry] : [];
    const theirs = () => ({ name, isBaseline: true, settings: { ...entry.settings, args: [join(copy, ...own.args)] } });
    return copy ? [entry, theirs()] : [entry];
  });
}

/** A row with each contender's figure in each round. `results` has the contenders with their reports. */
function rowOf(row, results) {
  const { read, over, ours = OURS } = row;
  const subtracted = results.find(({ name }) => name === over)?.reports;
  if (over && !subtracted) throw new Error(`"${row.label}" needs ${over} among the contenders`);
  const figuresOf = (isWanted) =>
    Object.fromEntries(
      results
        .filter(isWanted)
        .map(({ name, reports }) => [name, reports.map((one, round) => one[read] - (subtracted?.[round][read] ?? 0))]),
    );
  const samples = figuresOf(({ name, isBaseline }) => !isBaseline && name !== over);
  const baseline = figuresOf(({ isBaseline }) => isBaseline)[ours];
  return { ...row, samples: { ...samples, [OURS]: samples[ours] }, baseline };
}

/** The rounds are short and close together, so that a slow spell of the machine falls on all contenders alike. */
async function runTrial(trial, contenders) {
  const results = contenders.map((one) => ({ ...one, reports: [] }));
  await Promise.all(results.map(({ driver }) => driver.warmUp(trial)));
  for (let round = 0; round < (trial.rounds ?? rounds); round++) {
    // The order is reversed in every other round, so that nobody always follows the same contender.
    for (const { driver, reports } of round % 2 === 0 ? results : results.toReversed())
      reports.push(await driver.measure(trial));
  }
  return trial.rows.map((row) => rowOf(row, results));
}

const job = JOBS[name];
await job.prepare?.(copy);
const contenders = lineUp(job);
for (const one of contenders) one.driver = await job.drive(one.settings, pace);
for (const trial of job.trials.slice(first)) {
  const rows = await runTrial(trial, contenders);
  await new Promise((resolve) => process.send({ rows }, resolve));
}
// Exiting ends the contenders, the issuer and the API.
process.exit();
