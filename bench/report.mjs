// The figures of a run, as a Markdown table with each target's verdict.
import { BASELINE, FLOOR, OURS } from './plan.mjs';

/** A figure to three significant digits. */
export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en-US');

/** The middle value, or the mean of the middle two. */
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const markdown = (lines) => lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');

/** The name and figure of the peer that a row is compared with: the named one, or else the best. */
export function rival({ figures, peer }) {
  const peers = Object.entries(figures).filter(([name]) => (peer ? name === peer : name !== OURS && name !== FLOOR));
  return peers.sort(([, a], [, b]) => a - b)[0];
}

function verdicts(row, rows) {
  const { figures, lessThanPeer, ofFloor, ofOurs, atMost } = row;
  const ours = figures[OURS];
  const say = (text, target, isMet) => `${text} (${target}${isMet ? '' : ', **missed**'})`;
  const atMostOf = (base, what, most) =>
    base && say(`${(ours / base).toFixed(2)}× ${what}`, `≤ ${most}`, ours / base <= most);
  const [name, best] = rival(row) ?? [];
  const againstPeer =
    best >= ours ? `${(best / ours).toFixed(2)}× less than ${name}` : `${(ours / best).toFixed(2)}× more than ${name}`;
  return [
    lessThanPeer &&
      best &&
      say(againstPeer, lessThanPeer === 1 ? 'no more' : `≥ ${lessThanPeer}`, best / ours >= lessThanPeer),
    ofFloor && atMostOf(figures[FLOOR], 'the floor', ofFloor),
    ofOurs && atMostOf(rows.find(({ label }) => label === ofOurs[0])?.figures[OURS], 'ours with 3 tools', ofOurs[1]),
    atMost && say(`${figure(ours)} ${row.unit}`, `≤ ${atMost}`, ours <= atMost),
  ].filter(Boolean);
}

/** One line for each row, and a column for each contender. */
export function table(rows) {
  const names = [...new Set(rows.flatMap(({ figures }) => Object.keys(figures)))];
  const lines = [
    ['Work', ...names, 'ferrule (target)'],
    ['---', ...names.map(() => '--:'), '---'],
    ...rows.map((row) => [
      `${row.label}, ${row.unit}`,
      ...names.map((name) => (name in row.figures ? figure(row.figures[name]) : '')),
      verdicts(row, rows).join('; '),
    ]),
  ];
  return markdown(lines);
}

/** One line for each row, with the other checkout's figures beside ours. */
export function comparison(rows) {
  const cells = (all) => [figure(median(all)), `${figure(Math.min(...all))} to ${figure(Math.max(...all))}`];
  return markdown([
    ['Work', BASELINE, 'spread', OURS, 'spread', `${OURS} / ${BASELINE}`],
    ['---', ...Array(5).fill('--:')],
    ...rows.map(({ label, unit, samples }) => [
      `${label}, ${unit}`,
      ...cells(samples[BASELINE]),
      ...cells(samples[OURS]),
      (median(samples[OURS]) / median(samples[BASELINE])).toFixed(2),
    ]),
  ]);
}
