import type { Limits } from '../api/limits.js';
import { overLimit } from '../common/limits.js';
import { type Deferred, deferred } from '../util/awaitable.js';

/** Past this much unread output, writers are asked to wait. */
const HIGH_WATER_BYTES = 256 * 1024;

/** Tracks unread output. It asks writers to wait when there is much, and refuses more at the limit. */
export class Backlog {
  #caughtUp: Deferred<void> | undefined;

  constructor(
    private readonly bytes: () => number,
    private readonly limits: Limits,
  ) {}

  /** Throws if nothing more may be queued. */
  check(): void {
    const { queuedBytes } = this.limits;
    if (this.bytes() > queuedBytes) throw overLimit('queuedBytes', queuedBytes, 'The reader is too far behind');
  }

  pressure(): Promise<void> | undefined {
    return this.#isHigh() ? (this.#caughtUp ??= deferred()).promise : undefined;
  }

  /** Call when output has been taken, or dropped. */
  readonly update = (): void => {
    if (!this.#caughtUp || this.#isHigh()) return;
    this.#caughtUp.resolve();
    this.#caughtUp = undefined;
  };

  #isHigh(): boolean {
    return this.bytes() > Math.min(HIGH_WATER_BYTES, this.limits.queuedBytes / 2);
  }
}
