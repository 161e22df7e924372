// Results go to stdout and all else to stderr, so that a script can read the results alone.
import { createInterface } from 'node:readline';

/** Bound now, since stdout is claimed before a user's file is imported. */
const write = process.stdout.write.bind(process.stdout);
let typed: AsyncIterator<string, undefined> | undefined;

/** Writes a result as it is. */
export function output(data: string | Uint8Array): void {
  write(data);
}

/** Writes a result that ends its line. */
export function print(text: string): void {
  write(text.endsWith('\n') ? text : `${text}\n`);
}

/** Writes a result for a script. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value, undefined, 2));
}

/** Tells the person at the terminal something that is no part of the result. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** Text on one line, without the characters that could steer a terminal. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\s]+/gu, ' ').trim();
}

/** Rows under a heading row, in aligned columns. Without rows it is empty. */
export function table(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return '';
  const all = [heading, ...rows].map((row) => row.map(oneLine));
  const widths = heading.map((_, at) => all.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  const align = (row: string[]) => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  ');
  return all.map((row) => align(row).trimEnd()).join('\n');
}

/** Asks for a line, from a person or a pipe. It is `undefined` once stdin has ended. */
export async function readLine(question: string): Promise<string | undefined> {
  process.stderr.write(`${oneLine(question)} `);
  typed ??= createInterface({ input: process.stdin, crlfDelay: Infinity })[Symbol.asyncIterator]();
  const { value } = await typed.next();
  if (!process.stdin.isTTY || value === undefined) note('');
  return value;
}

/** Asks for a yes. Anything else, and no answer at all, is a no. */
export async function confirm(question: string): Promise<boolean> {
  return /^y(es)?$/i.test((await readLine(`${question} [y/N]`))?.trim() ?? '');
}

/** A signal that aborts on the first Ctrl-C. The second ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  process.once('SIGINT', () => controller.abort());
  return controller.signal;
}

/** Ends the process once its output has left, whatever timers a user's file keeps. */
export async function exit(code: number): Promise<never> {
  // A reader that closes the pipe early, as `head` does, is not a failure.
  process.stdout.on('error', () => undefined);
  await Promise.all([new Promise((done) => write('', done)), new Promise((done) => process.stderr.write('', done))]);
  process.exit(code);
}
