// Vitest runs this once, before it starts its workers.
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { compile } from '../../src/cli/loader/compile.js';
import { inCheckout } from './paths.js';

const sourcesIn = (folder: string) =>
  readdirSync(inCheckout(folder), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.ts') && !path.endsWith('.test.ts'))
    .map((path) => join(folder, path));

/** Compiles what tests run as a process, as the loader would, since starting the loader doubles the cost of a child. */
async function compilePrograms(output: string) {
  const programs = [...sourcesIn('examples'), ...sourcesIn('test').filter((path) => /support|fixtures/.test(path))];
  for (const path of programs) {
    const target = join(output, path.replace(/\.ts$/, '.js'));
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, await compile(inCheckout(path)));
  }
}

export default async function setUp() {
  // Node reads these certificates each time that it starts, and no test uses TLS.
  delete process.env.NODE_EXTRA_CA_CERTS;

  // Inside the package, where the name `ferrule` resolves.
  mkdirSync(inCheckout('.cache'), { recursive: true });
  const output = mkdtempSync(inCheckout('.cache/programs-'));
  await compilePrograms(output);
  process.env.COMPILED_PROGRAMS = output;
  return () => rmSync(output, { recursive: true });
}
