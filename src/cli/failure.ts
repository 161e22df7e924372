import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BootError } from '../api/boot-error.js';
import { RpcError } from '../api/errors.js';
import { messageOf } from '../common/errors.js';
import { exit, note } from './terminal.js';

/** The command's exit codes. */
export const Exit = { ok: 0, failed: 1, unusable: 2, interrupted: 130 } as const;

/** A mistake in what the command was given. Its message is the cause, and then the fix. */
export class UsageError extends Error {}

/** The first place in a stack that is in the user's own code, as `app.ts:3`. */
function locationOf(error: unknown): string | undefined {
  const ours = fileURLToPath(new URL('..', import.meta.url));
  const frames = error instanceof Error ? (error.stack ?? '') : '';
  for (const [, location = '', line = ''] of frames.matchAll(/^ +at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?$/gm)) {
    const path = location.startsWith('file:') ? fileURLToPath(location) : location;
    if (!/^node:|node_modules/.test(path) && !path.startsWith(ours)) return `${relative('.', path)}:${line}`;
  }
  return undefined;
}

/** An error in one line: its message, after the place in the user's code that threw it. */
export function describe(error: unknown): string {
  const isOurs = error instanceof UsageError || error instanceof BootError || error instanceof RpcError;
  const location = isOurs ? undefined : locationOf(error);
  return location ? `${location}: ${messageOf(error)}` : messageOf(error);
}

/** Reports an error without its stack, and ends the process. */
export function fail(error: unknown): Promise<never> {
  const lines = error instanceof BootError ? error.message.split('\n') : [describe(error)];
  for (const line of lines) note(`ferrule: ${line}`);
  return exit(error instanceof RpcError ? Exit.failed : Exit.unusable);
}
