import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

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
