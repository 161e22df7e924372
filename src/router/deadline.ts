import { ToolError } from '../api/errors.js';
import { type Awaitable, isPending } from '../util/awaitable.js';
import type { Attempt, Step } from './attempt.js';

/**
 * An item's `timeoutMs`. When it passes, the method's signal is aborted. If that ends the method at once, its
 * interceptors get the same time again, in which they may retry. Unless they do, the item has failed.
 */
export class Deadline {
  #timer: NodeJS.Timeout | undefined;
  /** The attempt at the method that is under way, where interceptors stand around it. */
  #method: Attempt | undefined;
  /** Set from when the time runs out until a retry begins. */
  #overdue: Error | undefined;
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
      const end = () => {
        clearTimeout(this.#timer);
        this.#timer = undefined;
        if (!this.#overdue) return;
        reject(this.#overdue);
        attempt.abort(this.#overdue);
      };
      this.#timer = setTimeout(() => {
        const method = this.#method;
        this.#overdue = new ToolError(`${this.name} timed out after ${this.ms} ms`);
        if (!method) return end();
        method.abort(this.#overdue);
        setImmediate(() => this.#method === method && end());
      }, this.ms);
      work.then(end, end);
      work.then(resolve, reject);
    });
  }

  /** Runs one attempt at the method, inside its interceptors. They wait for it to end, since one may hold a lock. */
  runMethod(step: Step, input: unknown, attempt: Attempt): Awaitable<unknown> {
    if (attempt.abortReason) throw attempt.abortReason;
    if (this.#hasTried) this.#timer?.refresh();
    this.#hasTried = true;
    this.#overdue = undefined;
    const work = step(input, attempt);
    if (!isPending(work)) return work;
    this.#method = attempt;
    const fail = (error: unknown) => {
      this.#method = undefined;
      this.#timer?.refresh();
      throw this.#overdue ?? error;
    };
    return work.then((value) => {
      this.#method = undefined;
      return this.#overdue ? fail(this.#overdue) : value;
    }, fail);
  }
}
