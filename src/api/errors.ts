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
