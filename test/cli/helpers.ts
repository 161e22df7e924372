import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = join(ROOT, 'dist/cli/bin.js');
export const fixture = (name: string) => join(ROOT, 'test/cli/fixtures', name);
export const sample = (name: string) => join(ROOT, 'test/cli/traces', name);
export const template = (name: string) => join(ROOT, 'src/cli/templates', name, 'app.ts');
/** The command as one string, for the subcommands that take another. */
export const line = (...args: string[]) => [process.execPath, BIN, ...args].map((word) => `"${word}"`).join(' ');

const cleanUps: (() => void)[] = [];
afterAll(() => cleanUps.reverse().forEach((cleanUp) => cleanUp()));

export function start(command: string, args: string[], { cwd = ROOT, env = {} } = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env } });
  cleanUps.push(() => child.kill());
  const seen = { stdout: '', stderr: '' };
  child.stdin.on('error', () => undefined);
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
  const ended = once(child, 'close').then(([code]) => ({ code, ...seen }));
  async function until(pattern: RegExp, name: keyof typeof seen = 'stderr') {
    const early = ended.then(() => pattern.test(seen[name]) || Promise.reject(new Error(`Ended: ${seen.stderr}`)));
    early.catch(() => undefined);
    while (!pattern.test(seen[name])) await Promise.race([once(child[name], 'data'), early]);
    return pattern.exec(seen[name])!;
  }
  return { child, ended, until };
}

export function exec(command: string, args: string[], { input = '', ...options }: any = {}) {
  const { child, ended } = start(command, args, options);
  child.stdin.end(input);
  return ended;
}

export const ferrule = (args: string[], options?: any) => exec(process.execPath, [BIN, ...args], options);

/** A folder of these files, with a space in its path. */
export function folder(files: Record<string, string> = {}) {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'ferrule test ')));
  cleanUps.push(() => rmSync(path, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), text);
  }
  return path;
}

/** A project whose package.json has no "type", and that imports this checkout. */
export function project(files: Record<string, string>) {
  const path = folder({ 'package.json': '{ "version": "7.0.0" }', 'node_modules/.keep': '', ...files });
  symlinkSync(ROOT, join(path, 'node_modules/ferrule'), 'junction');
  return path;
}

/** The source of a module whose one tool returns an expression. */
export const moduleReturning = (expression: string, imports = '') => `${imports}
import { Module, Service, Tool } from 'ferrule';
@Service() class Tools { @Tool() get() { return ${expression}; } }
@Module({ providers: [Tools] }) export class AppModule {}`;
