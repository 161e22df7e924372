import { ToolError } from '../api/errors.js';
import { type Awaitable, isPending } from '../util/awaitable.js';
import type { Attempt, Step } from './attempt.js';

/**
 * An item's `timeoutMs`. If it passes while the method runs, that attempt fails, and the interceptors around it get
 * the same time again to react or to retry. If it passes anywhere else, the whole item fails.
 */
export class Deadline {
  #timer: NodeJS.Timeout | undefined;
  #failMethod: ((error: Error) => void) | undefined;
  #lastError: Error | undefined;
  #hasTried = false;

  constructor(
    private readonly ms: number,
    private readonly name: string,
  ) {}

  /** Runs the whole item: its input's checks, its interceptors and its method. */
  runItem(step: Step, input: unknown, attempt: Attempt): Awaitable<unknown> {
    attempt.deadline = this;
    const work = step(input, attempt);
    if (!isPending(work)) return work;
    return new Promise((resolve, reject) => {
      const fail = (error: Error) => {
        clearTimeout(this.#timer);
        this.#timer = undefined;
        reject(error);
        if (error === this.#lastError) attempt.abort(error);
      };
      this.#timer = setTimeout(() => {
        this.#lastError = new ToolError(`${this.name} timed out after ${this.ms} ms`);
        (this.#failMethod ?? fail)(this.#lastError);
      }, this.ms);
      void Promise.resolve(work)
        .then(resolve, fail)
        .finally(() => clearTimeout(this.#timer));
    });
  }

  /** Runs one attempt at the method, inside its interceptors. */
  runMethod(step: Step, input: unknown, attempt: Attempt): Awaitable<unknown> {
    if (attempt.abortReason) throw attempt.abortReason;
    if (this.#hasTried) this.#timer?.refresh();
    this.#hasTried = true;
    const work = step(input, attempt);
    if (!isPending(work)) return work;
    return new Promise((resolve, reject) => {
      const end = (hasFailed: boolean) => {
        if (this.#failMethod !== timeOut) return;
        this.#failMethod = undefined;
        if (hasFailed) this.#timer?.refresh();
      };
      const timeOut = (error: Error) => {
        end(true);
        reject(error);
        attempt.abort(error);
      };
      this.#failMethod = timeOut;
      work.then(
        () => end(false),
        () => end(true),
      );
      work.then(resolve, reject);
    });
  }
}
