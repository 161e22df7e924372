import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, format, parse } from 'node:path';
import { UsageError } from '../failure.js';
import { note, output, print } from '../terminal.js';
import { diagramOf } from '../viewer/diagram.js';
import { readTrace } from '../viewer/events.js';
import { pageOf } from '../viewer/page.js';

/** A page is one string, and escaping can make a trace six times its size. */
const MAX_MIB = 64;
const LINES_NAMED = 5;

function warningOf(skipped: readonly number[]): string | undefined {
  if (skipped.length === 0) return undefined;
  const more = skipped.length > LINES_NAMED ? ` and ${skipped.length - LINES_NAMED} more` : '';
  return `Left out what is no trace event: line${skipped.length > 1 ? 's' : ''} ${skipped.slice(0, LINES_NAMED).join(', ')}${more}.`;
}

/** `ferrule trace`. */
export function trace(file: string, flags: { output?: string }): void {
  const source = statSync(file, { throwIfNoEntry: false });
  if (!source || source.isDirectory())
    throw new UsageError(`${file} ${source ? 'is a folder' : 'does not exist'}. Give the file that --trace wrote.`);
  if (source.size > MAX_MIB * 2 ** 20)
    throw new UsageError(`${file} is over ${MAX_MIB} MiB. Draw a part of it, as cut by \`tail -n 100000\`.`);
  const target = flags.output ?? format({ ...parse(file), base: undefined, ext: '.html' });
  const existing = statSync(target, { throwIfNoEntry: false });
  if (existing?.ino === source.ino && existing.dev === source.dev)
    throw new UsageError(`The page would replace the trace ${file}. Give another --output.`);

  const { events, skipped } = readTrace(readFileSync(file, 'utf8'), file);
  const warning = warningOf(skipped);
  if (warning) note(`ferrule: ${file}: ${warning}`);
  const page = pageOf({ title: basename(file), warning, ...diagramOf(events) });
  if (target === '-') return output(page);
  // It holds all that the trace does, so it is as private.
  writeFileSync(target, page, { mode: 0o600 });
  print(target);
}
