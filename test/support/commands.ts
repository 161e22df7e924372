import { join } from 'node:path';
import { inCheckout } from './paths.js';

/** Tests are short, so V8 spends more on optimising their code than it wins back. Later versions lack the flag. */
export const OPTIMISE_LATE = process.versions.node.startsWith('20.') ? ['--interrupt-budget=3000000'] : [];

/** Node's arguments for a TypeScript file of the repository, which the package's loader compiles. */
export const argsWithLoader = (file: string) => ['--import', 'ferrule/register', inCheckout(file)];

/** Node's arguments for an example or a fixture. Where global-setup.ts has compiled it, it needs no loader. */
export function argsToRun(file: string): string[] {
  const compiled = process.env.COMPILED_PROGRAMS;
  return compiled ? [...OPTIMISE_LATE, join(compiled, file.replace(/\.ts$/, '.js'))] : argsWithLoader(file);
}

/** The command that runs an example or a fixture. */
export const commandToRun = (file: string, ...args: string[]) => [process.execPath, ...argsToRun(file), ...args];
