import { onTestFinished, TestRunner } from 'vitest';

const afterFile: (() => unknown)[] = [];

/** Runs `work` when the test ends. Concurrent tests cannot be told apart, so theirs waits for the end of the file. */
export function cleanUp(work: () => unknown): void {
  const test = TestRunner.getCurrentTest();
  if (test && !test.concurrent) onTestFinished(async () => void (await work()));
  else afterFile.push(work);
}

/** Runs the clean-ups that belong to no one test, the latest first. */
export async function cleanUpFile(): Promise<void> {
  for (const work of afterFile.splice(0).reverse()) await work();
}

type Closable = { close(): unknown };

/** Closes something when the test ends. A promise of it gives a promise. */
export function closing<T extends Closable | Promise<Closable>>(opened: T): T;
export function closing(opened: Closable | Promise<Closable>) {
  if (opened instanceof Promise) return opened.then(closing);
  cleanUp(() => opened.close());
  return opened;
}
