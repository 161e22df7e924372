import { BootError, createServer } from 'ferrule';
import { expect } from 'vitest';
import { moduleOf } from './modules.js';

/** Checks a module of these providers, as `createServer` does. */
export const boot = (...providers: any[]) => createServer(moduleOf(providers));

/** The `BootError` that some work must throw. */
export async function bootErrorOf(work: () => unknown): Promise<BootError> {
  try {
    await work();
  } catch (error) {
    if (error instanceof BootError) return error;
    throw error;
  }
  return expect.unreachable('boot found no mistake');
}
