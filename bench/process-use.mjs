// What a process has used, from /proc.
import { readdirSync, readFileSync } from 'node:fs';

/** On-CPU time of all the live threads of a process (GC and JIT too), in microseconds. */
export function cpuMicros(pid) {
  let nanos = 0;
  for (const task of readdirSync(`/proc/${pid}/task`)) {
    nanos += Number(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8').split(' ')[0]);
  }
  return nanos / 1000;
}

/** Its resident size. */
export const rssMiB = (pid) => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
