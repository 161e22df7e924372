// The figures of a run, as a Markdown table with each target's verdict.
import { FLOOR, isOurs, OURS } from './plan.mjs';
import { median, spread } from './statistics.mjs';

/** Two runs differ by this much, however well the rounds of each agree. */
const TIE = 0.05;

/** A figure to three significant digits. */
export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en-US');

const KINDS = [['cpu', 'perUpdate', 'perTurn'], ['p50', 'p99'], ['start'], ['resident', 'heap']];
const kindOf = ({ read }) => KINDS.findIndex((kind) => kind.includes(read));

/** Whether a row's figures are CPU time. */
export const isCpu = (row) => kindOf(row) === 0;

const markdown = (lines) => lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');

/** The peer that a row is compared with: the named one, or else the best. */
export function rival({ samples, peer }) {
  const peers = Object.keys(samples).filter((name) => (peer ? name === peer : !isOurs(name) && name !== FLOOR));
  return peers.sort((a, b) => median(samples[a]) - median(samples[b]))[0];
}

/** The ratio of two medians, and the spread of the ratios within each round. */
function ratio(above, below) {
  return [median(above) / median(below), ...spread(above.map((value, round) => value / below[round]))];
}

const times = ([value, least, most]) => `${value.toFixed(2)}× (${least.toFixed(2)}–${most.toFixed(2)})`;

function verdict([value, least, most], sign, target) {
  const isTie = (least <= target && target <= most) || Math.abs(value / target - 1) <= TIE;
  const isMet = sign === '≥' ? value >= target : value <= target;
  return `[${sign} ${target}: ${isTie ? '**tie**' : isMet ? 'met' : '**missed**'}]`;
}

function verdicts(row) {
  if (row.hasFailed) return '**failed**';
  const { samples, less, within: [base, most] = [], atMost } = row;
  const [ours, peer] = [samples[OURS], rival(row)];
  const said = [];
  if (peer) {
    const lead = ratio(samples[peer], ours);
    const words = lead[0] >= 1 ? `${times(lead)} less` : `${times(ratio(ours, samples[peer]))} more`;
    said.push(`${words} than ${peer}${less ? ` ${verdict(lead, '≥', less)}` : ''}`);
  }
  if (samples[base]) {
    const share = ratio(ours, samples[base]);
    said.push(`${times(share)} ${base === FLOOR ? 'the floor' : base} ${verdict(share, '≤', most)}`);
  }
  if (atMost) said.push(`${figure(median(ours))} ${row.unit} ${verdict([median(ours), ...spread(ours)], '≤', atMost)}`);
  return said.join('; ');
}

/** One line for each row, and a column for each contender. */
export function table(rows) {
  const all = new Set(rows.flatMap(({ samples }) => Object.keys(samples)));
  const names = [OURS, ...[...all].filter((name) => !isOurs(name))];
  return markdown([
    ['Work', ...names, 'ferrule (spread) [target]'],
    ['---', ...names.map(() => '--:'), '---'],
    ...rows
      .toSorted((a, b) => kindOf(a) - kindOf(b))
      .map((row) => [
        `${row.label}, ${row.unit}`,
        ...names.map((name) => (name in row.samples ? figure(median(row.samples[name])) : '')),
        verdicts(row),
      ]),
  ]);
}

/** The README's claim: for each `claim` of the plan, the least and the most by which its rows lead their best peer. */
export function headline(rows) {
  const unproven = rows.filter((row) => row.hasFailed).map((row) => row.claim);
  const leads = new Map();
  for (const row of rows.filter(({ claim }) => claim && !unproven.includes(claim))) {
    const [lead] = ratio(row.samples[rival(row)], row.samples[OURS]);
    leads.set(row.claim, [...(leads.get(row.claim) ?? []), lead]);
  }
  // Rounded down, so that it holds for every row.
  const shown = (lead) => (Math.floor(lead * 10) / 10).toFixed(1);
  const parts = [...leads].map(([claim, all]) => {
    const range = new Set([Math.min(...all), Math.max(...all)].map(shown));
    return `${[...range].join(' to ')}× ${claim}`;
  });
  return new Intl.ListFormat('en-GB').format(parts);
}

/** One line for each row, with the other checkout's figures beside ours. */
export function comparison(rows) {
  const cell = (all) => `${figure(median(all))} (${spread(all).map(figure).join('–')})`;
  return markdown([
    ['Work', 'baseline', OURS, `${OURS} / baseline`],
    ['---', ...Array(3).fill('--:')],
    ...rows
      .filter(({ baseline }) => baseline)
      .map(({ label, unit, samples: { [OURS]: ours }, baseline }) => [
        `${label}, ${unit}`,
        cell(baseline),
        cell(ours),
        times(ratio(ours, baseline)),
      ]),
  ]);
}
