import { closeSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, format, parse } from 'node:path';
import { openPrivately } from '../../transport/trace/private-file.js';
import { UsageError } from '../failure.js';
import { note, output, print } from '../terminal.js';
import { diagramOf } from '../viewer/diagram.js';
import { readTrace } from '../viewer/events.js';
import { pageOf } from '../viewer/page.js';
import { Payloads } from '../viewer/payloads.js';

const MIB = 2 ** 20;
/** A trace is read as one string. */
const MAX_FILE_MIB = 256;
/** A page is one string too, and escaping can make payloads six times their size. */
const MAX_PAYLOADS_MIB = 64;
/** Firefox draws nothing that is taller than this many rows. */
const MAX_ROWS = 500_000;
const LINES_NAMED = 5;

function warningOf(skipped: readonly number[]): string | undefined {
  if (skipped.length === 0) return undefined;
  const more = skipped.length > LINES_NAMED ? ` and ${skipped.length - LINES_NAMED} more` : '';
  return `Left out what is no trace event: line${skipped.length > 1 ? 's' : ''} ${skipped.slice(0, LINES_NAMED).join(', ')}${more}.`;
}

const tooLong = (file: string, fault: string) =>
  new UsageError(`${file} ${fault}. Draw its end, as cut by \`tail -c 50000000\`.`);

/** `ferrule trace`. */
export function trace(file: string, flags: { output?: string }): void {
  const source = statSync(file, { throwIfNoEntry: false });
  if (!source || source.isDirectory())
    throw new UsageError(`${file} ${source ? 'is a folder' : 'does not exist'}. Give the file that --trace wrote.`);
  if (source.size > MAX_FILE_MIB * MIB) throw tooLong(file, `is over ${MAX_FILE_MIB} MiB`);
  const target = flags.output ?? format({ ...parse(file), base: undefined, ext: '.html' });
  const existing = statSync(target, { throwIfNoEntry: false });
  if (existing?.ino === source.ino && existing.dev === source.dev)
    throw new UsageError(`The page would replace the trace ${file}. Give another --output.`);

  const read = readTrace(readFileSync(file, 'utf8'), file);
  const payloads = new Payloads(source.size > MAX_PAYLOADS_MIB * MIB);
  const diagram = diagramOf(read, payloads);
  if (payloads.length > MAX_PAYLOADS_MIB * MIB) throw tooLong(file, `has over ${MAX_PAYLOADS_MIB} MiB of payloads`);
  if (diagram.rows.length > MAX_ROWS) throw tooLong(file, `has over ${MAX_ROWS} rows`);
  const warning = warningOf(read.skipped);
  if (warning) note(`ferrule: ${file}: ${warning}`);
  const page = pageOf({ title: basename(file), warning, ...diagram });
  if (target === '-') return output(page);
  // It holds all that the trace does, so it is as private.
  const fd = openPrivately(target, 'w');
  try {
    writeFileSync(fd, page);
  } finally {
    closeSync(fd);
  }
  print(target);
}
