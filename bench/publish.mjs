// Writes a run's figures into the docs, each between its pair of comments.
import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { chart } from './chart.mjs';
import { headline, table } from './report.mjs';

async function fill(filepath, mark, text) {
  const place = new RegExp(`(?<=<!-- ${mark} -->)[^]*(?=<!-- /${mark} -->)`);
  const page = readFileSync(filepath, 'utf8');
  if (!place.test(page)) throw new Error(`${filepath} has no <!-- ${mark} -->`);
  const filled = page.replace(place, () => text);
  writeFileSync(filepath, await format(filled, { ...(await resolveConfig(filepath)), filepath }));
}

/** `machine` is the sentence that says where the rows were measured. */
export async function publish(rows, machine) {
  await fill('../docs/performance.md', 'figures', `\n\n${table(rows)}\n\n${machine}\n\n`);
  writeFileSync('../docs/performance.svg', chart(rows));
  await fill('../README.md', 'speed', headline(rows));
}
