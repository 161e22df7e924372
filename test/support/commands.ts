import { join } from 'node:path';
import { inCheckout } from './paths.js';

/** Tests are short, so V8 spends more on optimising their code than it wins back. Later versions lack the flag. */
export const OPTIMISE_LATE = process.versions.node.startsWith('20.') ? ['--interrupt-budget=3000000'] : [];

/** Node's arguments for a TypeScript file of the repository, which the package's loader compiles. */
export const argsWithLoader = (file: string) => ['--import', 'ferrule/register', inCheckout(file)];

/** Where global-setup.ts has put the examples and fixtures as JavaScript. Scripts outside Vitest have none. */
const { COMPILED_PROGRAMS } = process.env;

/** The JavaScript of an example or a fixture. */
export const compiled = (file: string) => join(COMPILED_PROGRAMS!, file.replace(/\.ts$/, '.js'));

/** Node's arguments for an example or a fixture, without the loader where that can be. */
export const argsToRun = (file: string) =>
  COMPILED_PROGRAMS ? [...OPTIMISE_LATE, compiled(file)] : argsWithLoader(file);

/** The command that runs an example or a fixture. */
export const commandToRun = (file: string, ...args: string[]) => [process.execPath, ...argsToRun(file), ...args];
