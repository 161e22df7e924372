import { type BootCode, BootError, type BootProblem } from '../api/boot-error.js';

/** Gathers mistakes, so that they are reported together. */
export class Problems {
  readonly #found = new Map<string, BootProblem>();

  #count = 0;

  /** How many times a mistake has been reported, repeats included. */
  get count(): number {
    return this.#count;
  }

  add(code: BootCode, where: string, message: string): void {
    this.#count++;
    this.#found.set(`${code} ${where} ${message}`, { code, where, message });
  }

  /** Throws a `BootError` if anything was found. */
  check(): void {
    if (this.#found.size > 0) throw new BootError([...this.#found.values()]);
  }
}
