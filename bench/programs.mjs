// Starts the programs that are measured, and sees that none outlives its job.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

// Node would read these certificates at every start, which takes longer than the rest of it.
delete process.env.NODE_EXTRA_CA_CERTS;

/** Runs Node with these arguments. If it ends before `stop`, so does the job. */
export function launch(args, env = {}) {
  const child = spawn(process.execPath, args, { cwd: import.meta.dirname, env: { ...process.env, ...env } });
  let log = '';
  running.add(child);
  child.stderr.on('data', (chunk) => (log = (log + chunk).slice(-2000)));
  // A broken pipe means that it has exited, which is reported with its log.
  child.stdin.on('error', () => undefined);
  child.on('close', (code, signal) => {
    if (running.has(child)) throw new Error(`${args.join(' ')} exited (${code ?? signal})\n${log}`);
  });
  async function stop() {
    running.delete(child);
    child.kill('SIGKILL');
    await once(child, 'exit');
  }
  return { child, stop };
}
