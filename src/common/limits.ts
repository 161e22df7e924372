import { ErrorCode } from '../api/errors.js';
import type { Limits } from '../api/limits.js';
import { Refusal } from './errors.js';

const MIB = 1024 * 1024;

/** A timer that is set for longer fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** The limits that hold unless the user sets others. */
export const DEFAULT_LIMITS: Limits = {
  queuedBytes: 64 * MIB,
  inputDepth: 64,
  requestsInFlight: 1024,
  sessions: 10_000,
  sessionBytes: 256 * 1024,
  subscriptions: 1024,
  sessionIdleMs: 30 * 60_000,
  shutdownMs: 5000,
  questionMs: 10 * 60_000,
  pageSize: 1000,
  tasks: 10_000,
  tasksRunning: 100,
  taskMs: 60 * 60_000,
};

/** The largest message on stdio and other local streams. */
export const localMessageBytes = (limits: Limits): number => limits.messageBytes ?? 32 * MIB;

/** The largest message from the network. It is smaller because JSON can take over 20 times its size in heap. */
export const networkMessageBytes = (limits: Limits): number => limits.messageBytes ?? 4 * MIB;

/** The most ACP connections from the network. It is small because each may start an agent's process. */
export const networkConnections = (limits: Limits): number => limits.connections ?? 64;

/** How long something may stand still before it counts as stuck. It is at least a second, since `shutdownMs` may be 0. */
export const patienceMs = (limits: Limits): number => Math.max(limits.shutdownMs, 1000);

/** How long the program's own work is awaited where cutting it short does harm, as in an `@OnStop` method. */
export const lastResortMs = (limits: Limits): number => Math.min(6 * patienceMs(limits), MAX_TIMER_MS);

/** The limits that a request would pass however idle the server was. */
const SIZES = new Set<keyof Limits>(['messageBytes', 'sessionBytes', 'inputDepth']);

/** The error for something past a limit. */
export function overLimit(limit: keyof Limits, value: number, what: string): Refusal {
  const status = SIZES.has(limit) ? 413 : 503;
  return new Refusal(status, ErrorCode.invalidRequest, `${what}: limits.${limit} is ${value}`, { limit, value });
}
