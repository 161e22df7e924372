import { ErrorCode, Refusal } from './errors.js';

const MIB = 1024 * 1024;

/** The bounds on what a peer can make a process hold. Each is met with a quick error that names it. */
export interface Limits {
  /** The size of one message. By default 32 MiB on stdio, and 4 MiB on HTTP and WebSocket. */
  messageBytes?: number;
  /** What may wait for a slow reader or handler. From the network: all unfinished messages, and all open requests. */
  queuedBytes: number;
  /** How deeply input may nest. */
  inputDepth: number;
  /** Open requests on one connection, or of one caller outside sessions. */
  requestsInFlight: number;
  sessions: number;
  /** What a session keeps for a client: its `initialize` from the network, and again its subscribed URIs. */
  sessionBytes: number;
  /** Resources that one session or one listen request may subscribe to. */
  subscriptions: number;
  /** How long an HTTP session may go unused. */
  sessionIdleMs: number;
  /** How long open requests get to end at shutdown, and a child process after SIGTERM. */
  shutdownMs: number;
  /** How long a question may go unanswered: its state stays valid, or an editor's dialog open. */
  questionMs: number;
  /** Items on one page of a list. */
  pageSize: number;
  /** Tasks that are kept, ended or not. */
  tasks: number;
  /** Tasks that one process runs at once. The others wait their turn. */
  tasksRunning: number;
  /** How long a task is kept after its last change. One that is still running then is aborted. */
  taskMs: number;
}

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

/** The limits that a request would pass however idle the server was. */
const SIZES = new Set<keyof Limits>(['messageBytes', 'sessionBytes']);

/** The error for something past a limit. */
export function overLimit(limit: keyof Limits, value: number, what: string): Refusal {
  const status = SIZES.has(limit) ? 413 : 503;
  return new Refusal(status, ErrorCode.invalidRequest, `${what}: limits.${limit} is ${value}`, { limit, value });
}
