/** The error codes that JSON-RPC, MCP and ACP define. */
export const ErrorCode = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
  cancelled: -32800,
  authenticationRequired: -32000,
  notFound: -32002,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
} as const;

/** A protocol error. Thrown anywhere, it becomes the request's JSON-RPC error. */
export class RpcError extends Error {
  override name = 'RpcError';

  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }

  /** The error as it goes on the wire. */
  toJSON(): unknown {
    return { code: this.code, message: this.message, data: this.data };
  }
}

/** A tool's failure, meant for the model to read. Its message is sent even under `maskErrors`. */
export class ToolError extends Error {
  override name = 'ToolError';
}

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
