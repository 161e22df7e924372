import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { vi } from 'vitest';
import { trace } from '../../../src/cli/commands/trace.js';
import * as terminal from '../../../src/cli/terminal.js';
import { unpack } from '../../../src/cli/viewer/packing.js';
import { folder, sample } from '../helpers.js';

export { trace };

/** The text of a sample trace. */
export const sampleText = (name: string) =>
  String(name.endsWith('.gz') ? gunzipSync(readFileSync(sample(name))) : readFileSync(sample(name)));

export const jsonLines = (events: object[]) => events.map((event) => `${JSON.stringify(event)}\n`).join('');

/** The path of a trace with this text, which lasts as long as the test. */
export const traceFile = (text?: string) =>
  join(folder(text === undefined ? {} : { 'trace.jsonl': text }), 'trace.jsonl');

/** What the page of a trace file draws. */
export function drawFile(file: string) {
  for (const name of ['print', 'note'] as const) vi.spyOn(terminal, name).mockReturnValue();
  trace(file, {});
  const page = readFileSync(file.replace(/jsonl$/, 'html'), 'utf8');
  const start = page.indexOf('>', page.indexOf('<script id="data"')) + 1;
  const data = JSON.parse(page.slice(start, page.indexOf('</script>', start)));
  return { ...data, rows: unpack(data.rows) };
}

export const draw = (text: string) => drawFile(traceFile(text));

/** The problems that a page counts. */
export const causes = (rows: any[]) =>
  rows.filter(({ isCause }) => isCause).map(({ outcome, label }) => `${outcome} ${label}`);
