import { spawn } from 'node:child_process';

/** `read` returns when the pipe from this process closes, which the system does however this process ends. */
const SCRIPT = 'read _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

/**
 * Ends a POSIX process group if this process dies without closing it, as under SIGKILL, when no handler runs.
 * Gives the function that stops the watchdog.
 */
export function watchGroup(leader: number): () => void {
  const watchdog = spawn('/bin/sh', ['-c', SCRIPT, 'ferrule-watchdog', String(leader)], {
    // It needs a process group of its own, or it would be killed along with this process.
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // Where there is no shell, as in some container images, the child runs without a watchdog.
  watchdog.on('error', () => undefined);
  return () => void watchdog.kill('SIGKILL');
}
