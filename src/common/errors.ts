import { ErrorCode, RpcError } from '../api/errors.js';

/** A protocol error that also sets the HTTP status, where the request came over HTTP. */
export class Refusal extends RpcError {
  constructor(
    readonly status: number,
    code: number,
    message: string,
    data?: unknown,
  ) {
    super(code, message, data);
  }
}

/** Input that does not fit its schema. The message gives each path and what was expected there. */
export class InvalidInput extends RpcError {
  constructor(message: string) {
    super(ErrorCode.invalidParams, message);
  }
}

/** The error for a method that nobody handles. */
export function methodNotFound(method: string): RpcError {
  return new RpcError(ErrorCode.methodNotFound, `Method not found: ${method}`);
}

/** The error for a request that its sender withdrew. */
export function cancelled(): RpcError {
  return new RpcError(ErrorCode.cancelled, 'The request was cancelled');
}

/** The error for a request that comes while the server drains. Another replica can take it. */
export function shuttingDown(): Refusal {
  return new Refusal(503, ErrorCode.internalError, 'The server is shutting down');
}

/** The message of whatever was thrown, never its stack. */
export function messageOf(thrown: unknown): string {
  const message = typeof thrown === 'string' ? thrown : (thrown as { message?: unknown } | null | undefined)?.message;
  return typeof message === 'string' && message !== '' ? message : 'Unknown error';
}

/** Whatever was thrown, as a protocol error. */
export function toRpcError(thrown: unknown): RpcError {
  return thrown instanceof RpcError ? thrown : new RpcError(ErrorCode.internalError, messageOf(thrown));
}

/** The error for a request that was still open when the time for shutting down ran out. */
export function lateAtShutdown(shutdownMs: number): Refusal {
  const message = `The server shut down before the request ended: limits.shutdownMs is ${shutdownMs}`;
  return new Refusal(503, ErrorCode.internalError, message);
}
