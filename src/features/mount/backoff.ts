import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_MS = 100;
/** A try that lasted this long counts as a success, and the delays start again from the first. */
const STEADY_MS = 10_000;

/** The delays between tries at something that keeps failing. Each is twice the last, up to a limit. */
export class Backoff {
  #delay = 0;
  #dueAt = 0;

  constructor(private readonly maxMs = 10_000) {}

  /** How long it is until the next try. */
  get remainingMs(): number {
    return this.#dueAt - performance.now();
  }

  /** Waits until the next try is due, or `signal` aborts. */
  async wait(signal: AbortSignal): Promise<void> {
    const wasSteady = -this.remainingMs > STEADY_MS;
    this.#delay = Math.min(wasSteady ? FIRST_MS : Math.max(this.#delay * 2, FIRST_MS), this.maxMs);
    this.#dueAt = performance.now() + this.#delay;
    await pause(this.#delay, signal);
  }
}

/** Waits for `ms`, or until `signal` aborts. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => undefined);

/** Runs `work` after each delay, however it ended the last time, until `signal` aborts. */
export async function repeat(work: () => Promise<unknown>, signal: AbortSignal): Promise<void> {
  const backoff = new Backoff();
  await backoff.wait(signal);
  while (!signal.aborted) {
    await work().catch(() => undefined);
    await backoff.wait(signal);
  }
}
