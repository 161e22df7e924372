import { spawn } from 'node:child_process';

/** `read` returns when the pipe from this process closes, which the system does however this process ends. */
const SCRIPT = 'read _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

/**
 * Ends a POSIX process group if this process dies without closing it, as under SIGKILL, when no handler runs.
 * Gives the function that calls the watch off.
 */
export function watchGroup(leader: number): () => void {
  const watchdog = spawn('/bin/sh', ['-c', SCRIPT, 'ferrule-watchdog', String(leader)], {
    // In this process's group, it would die with us.
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // An image without a shell goes without the watch.
  watchdog.on('error', () => undefined);
  return () => void watchdog.kill('SIGKILL');
}
