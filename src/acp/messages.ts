import type { PromptInput } from '../api/client-session.js';
import { ErrorCode, RpcError } from '../api/errors.js';
import { isObject } from '../util/json.js';
import type { AcpProtocol, Side, StopReason } from '../api/methods.js';

/** The requests that open a session, and whether each names it. The others learn its id from their reply. */
export const SET_UPS = new Map([
  ['session/new', { namesSession: false }],
  ['session/fork', { namesSession: false }],
  ['session/load', { namesSession: true }],
  ['session/resume', { namesSession: true }],
]);

/** The requests after which a session is gone. */
export const TEAR_DOWNS = new Set(['session/close', 'session/delete']);

/** The requests that free a resource, and so are still sent after a turn has been cancelled. */
export const CLEAN_UPS = new Set([...TEAR_DOWNS, 'terminal/kill', 'terminal/release']);

/** Whether the session is gone after one of `TEAR_DOWNS` ended with this error, or with none. */
export const isGone = (error: unknown): boolean =>
  !error || (error instanceof RpcError && error.code === ErrorCode.notFound);

/** The error for a session that a module has not seen set up. */
export const unknownSession = (id: string | undefined): RpcError =>
  new RpcError(ErrorCode.notFound, `Session not found: ${id ?? ''}`);

/** The reasons for which a turn may end, in both versions. */
export const STOP_REASONS: readonly unknown[] = [
  'end_turn',
  'max_tokens',
  'max_turn_requests',
  'refusal',
  'cancelled',
] satisfies StopReason[];

/** A prompt as content blocks. */
export const blocksOf = (input: PromptInput): unknown[] =>
  [input].flat().map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part));

/** Each protocol's number in `initialize`. */
export const VERSIONS = { acp: 1, acp2: 2 } as const;

/** The protocol that a version number stands for. */
export function protocolOf(version: unknown): AcpProtocol | undefined {
  return version === 1 ? 'acp' : version === 2 ? 'acp2' : undefined;
}

/** The v2 update that says that a turn is running. */
export const RUNNING = Object.freeze({ sessionUpdate: 'state_update', state: 'running' });

/** Whether a v2 state says that a turn is under way. */
export const isBusyState = (state: unknown): boolean => state === 'running' || state === 'requires_action';

/** The other end. */
export const opposite = (side: Side): Side => (side === 'client' ? 'agent' : 'client');

/** The session that some params or a result name. */
export function sessionIdOf(value: unknown): string | undefined {
  return isObject(value) && typeof value.sessionId === 'string' ? value.sessionId : undefined;
}
