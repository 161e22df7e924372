import { existsSync, readFileSync } from 'node:fs';

/** Whether a process is alive. In a container nothing may reap an orphan, so a zombie counts as ended. */
export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return !(existsSync('/proc') && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
  } catch {
    return false;
  }
}
