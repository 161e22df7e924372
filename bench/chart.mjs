// The CPU figures of a run, as an SVG bar chart.
import { FLOOR, OURS } from './plan.mjs';
import { figure, isCpu, rival } from './report.mjs';
import { median } from './statistics.mjs';

const [WIDTH, LABELS, BARS, BAR, GAP, TOP] = [800, 220, 420, 14, 12, 58];

/** Bars for each row: the best peer's, ours, and the floor's if it has one. Each row has its own scale. */
export function chart(rows) {
  const shown = rows.filter(isCpu).filter(rival);
  const groups = shown.map((row, index) => {
    const top = TOP + index * (3 * BAR + GAP);
    const colours = { [rival(row)]: '#8c959f', [OURS]: '#0969da', [FLOOR]: '#d0d7de' };
    const bars = Object.entries(colours)
      .filter(([name]) => name in row.samples)
      .map(([name, colour]) => [name, median(row.samples[name]), colour]);
    const longest = Math.max(...bars.map(([, value]) => value));
    const drawn = bars.map(([name, value, colour], at) => {
      const [y, width] = [top + at * BAR, Math.max(1, Math.round((value / longest) * BARS))];
      const weight = name === OURS ? 'bold' : 'normal';
      return `<rect x="${LABELS}" y="${y}" width="${width}" height="${BAR - 2}" fill="${colour}"/><text x="${LABELS + width + 6}" y="${y + 10}" font-size="11" font-weight="${weight}">${figure(value)} ${name}</text>`;
    });
    return `<text x="${LABELS - 10}" y="${top + (bars.length / 2) * BAR + 3}" text-anchor="end" font-size="13">${row.label}</text>${drawn.join('')}`;
  });
  const height = TOP + shown.length * (3 * BAR + GAP);
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" fill="#1f2328">
<rect width="${WIDTH}" height="${height}" fill="#fff"/>
<text x="16" y="24" font-size="15" font-weight="bold">Server CPU per call, in µs</text>
<text x="16" y="42" font-size="12" fill="#57606a">The best peer, ferrule, and the floor (bare JSON). Shorter is better, and each group has its own scale.</text>
${groups.join('\n')}
</svg>
`;
}
