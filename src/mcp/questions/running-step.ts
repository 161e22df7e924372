import { AsyncLocalStorage } from 'node:async_hooks';
import type { Awaitable } from '../../util/awaitable.js';
import type { Use } from './attempt-keys.js';

/** A `once` step that is under way, with the questions and nested calls that it has counted. */
interface RunningStep {
  readonly round: object;
  readonly uses: Use[];
}

// A step gets no `ctx` of its own, so only this tells its calls from those that run beside it.
const enclosing = new AsyncLocalStorage<readonly RunningStep[]>();
let running = 0;

/** Runs a step of a round, and gathers in `uses` what is counted from inside it. */
export async function runStep<T>(round: object, uses: Use[], step: () => Awaitable<T>): Promise<T> {
  running++;
  try {
    return await enclosing.run([...(enclosing.getStore() ?? []), { round, uses }], step);
  } finally {
    // While it is on, it slows every promise of the process.
    if (--running === 0) enclosing.disable();
  }
}

/** Adds a use to each step of a round that the calling code runs inside. */
export function noteUse(round: object, use: Use): void {
  for (const step of enclosing.getStore() ?? []) if (step.round === round) step.uses.push(use);
}
