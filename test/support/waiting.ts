import { vi } from 'vitest';

/** The timeout is far above what a loaded machine needs. */
const PATIENTLY = { timeout: 60_000, interval: 5 };

/** Resolves to the first truthy value that `check` gives. */
export const until = <T>(check: () => T | Promise<T>) => vi.waitUntil(check, PATIENTLY);

/** Repeats `check` until it does not throw, and resolves to its value. */
export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, PATIENTLY);

/** A promise, and the function that resolves it. */
export function gate<T = void>() {
  let open!: (value: T) => void;
  return Object.assign(new Promise<T>((resolve) => (open = resolve)), { open });
}
