import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { cleanUp } from './clean-up.js';
import { checkout } from './paths.js';

export interface ProcessOptions {
  cwd?: string;
  /** The whole environment, where it is not to be that of the test. */
  env?: NodeJS.ProcessEnv;
}

/** Starts a command, which is killed when the test ends. */
export function startProcess([command, ...args]: string[], { cwd = checkout, env }: ProcessOptions = {}) {
  const child = spawn(command!, args, { cwd, env });
  cleanUp(() => endProcess(child));
  child.stdin.on('error', () => undefined);
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  for (const name of ['stdout', 'stderr'] as const) child[name].on('data', (chunk) => chunks[name].push(chunk));
  const output = (name: keyof typeof chunks) => Buffer.concat(chunks[name]).toString();
  const ended = once(child, 'close').then(([code]) => ({ code, stdout: output('stdout'), stderr: output('stderr') }));

  return {
    child,
    /** All that it has written so far. */
    output,
    /** Resolves when it has ended and its output is complete. */
    ended,
    /** Gives each line of stdout from now on. */
    lines: () => createInterface({ input: child.stdout }),
    /** The match, once it is in the output. Rejects if the process ends without it. */
    async until(pattern: RegExp, name: keyof typeof chunks = 'stderr') {
      const early = ended.then((all) => pattern.test(all[name]) || Promise.reject(new Error(`Ended: ${all.stderr}`)));
      early.catch(() => undefined);
      while (!pattern.test(output(name))) await Promise.race([once(child[name], 'data'), early]);
      return pattern.exec(output(name))!;
    },
  };
}

/** Runs a command to its end, with `input` as all of its stdin. */
export function runProcess(command: string[], { input = '', ...options }: ProcessOptions & { input?: string } = {}) {
  const { child, ended } = startProcess(command, options);
  child.stdin.end(input);
  return ended;
}

/** Ends a process that a test started, and waits until it has gone. */
export async function endProcess(child: ChildProcess | undefined, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
  if (child?.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, 'exit');
}

/** Whether a process still runs. A zombie does not: in a container, nothing may ever collect it. */
export function isRunning(pid: number): boolean {
  try {
    return existsSync('/proc/self')
      ? !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
      : !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).startsWith('Z');
  } catch {
    return false;
  }
}
