import { inCheckout } from './paths.js';

/** Node's arguments for a TypeScript file of the repository, which the package's loader compiles. */
export const argsWithLoader = (file: string) => ['--import', 'ferrule/register', inCheckout(file)];

/** Node's arguments for a TypeScript file of the repository. */
export const argsToRun = (file: string) => argsWithLoader(file);

/** The command that runs a TypeScript file of the repository. */
export const commandToRun = (file: string, ...args: string[]) => [process.execPath, ...argsToRun(file), ...args];
