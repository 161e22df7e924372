import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith } from '../support/folders.js';
import { checkout, inCheckout } from '../support/paths.js';
import { runProcess, startProcess } from '../support/processes.js';

export { checkout as ROOT };

export const BIN = inCheckout('dist/cli/bin.js');
export const fixture = (name: string) => inCheckout('test/cli/fixtures', name);
export const sample = (name: string) => inCheckout('test/cli/traces', name);
export const template = (name: string) => inCheckout('src/cli/templates', name, 'app.ts');
/** The command as one string, for the subcommands that take another. */
export const line = (...args: string[]) => [process.execPath, BIN, ...args].map((word) => `"${word}"`).join(' ');

/** Here `env` adds to the environment of the test. */
const inheriting = ({ env, ...options }: any = {}) => ({ ...options, env: { ...process.env, ...env } });

export const start = (command: string, args: string[], options?: object) =>
  startProcess([command, ...args], inheriting(options));
export const exec = (command: string, args: string[], options?: object) =>
  runProcess([command, ...args], inheriting(options));
export const ferrule = (args: string[], options?: any) => exec(process.execPath, [BIN, ...args], options);

/** A folder of these files, with a space in its path. */
export const folder = (files?: Record<string, string>) => folderWith(files, 'ferrule test ');

/** A project whose package.json has no "type", and that imports this checkout. */
export function project(files: Record<string, string>) {
  const path = folder({ 'package.json': '{ "version": "7.0.0" }', 'node_modules/.keep': '', ...files });
  symlinkSync(checkout, join(path, 'node_modules/ferrule'), 'junction');
  return path;
}

/** The source of a module whose one tool returns an expression. */
export const moduleReturning = (expression: string, imports = '') => `${imports}
import { Module, Service, Tool } from 'ferrule';
@Service() class Tools { @Tool() get() { return ${expression}; } }
@Module({ providers: [Tools] }) export class AppModule {}`;
