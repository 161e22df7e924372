import { ProtocolError } from '@modelcontextprotocol/client';
import { RpcError } from '../../api/errors.js';
import { callOperation } from '../../mcp/operation.js';
import { Exchange } from '../../rpc/port.js';
import type { Telemetry } from '../../rpc/telemetry.js';
import type { JsonObject } from '../../util/json.js';
import type { Source } from './channel.js';
import type { Connection } from './connection.js';

interface TracedRequest {
  method: string;
  params: JsonObject;
  connection: Connection;
  source: Source;
}

/** Sends a request under a client span, which its `_meta` then names as the parent. */
export async function traced(
  telemetry: Telemetry,
  { method, params, connection, source }: TracedRequest,
  send: (params: JsonObject) => Promise<JsonObject>,
): Promise<JsonObject> {
  const exchange = new Exchange(() => undefined);
  const span = telemetry.begin(
    callOperation(method, params, {
      'mcp.protocol.version': connection.client.getNegotiatedProtocolVersion(),
      'network.transport': source.url ? 'tcp' : 'pipe',
      'network.protocol.name': source.url && 'http',
      'server.address': source.url?.hostname,
      'server.port': source.url && Number(source.url.port || (source.url.protocol === 'https:' ? 443 : 80)),
    }),
    exchange,
  );
  try {
    const result = await new Promise<JsonObject>((resolve) =>
      span.run(() => resolve(send(telemetry.carry(params, span) as JsonObject))),
    );
    exchange.resolve(result);
    return result;
  } catch (error) {
    exchange.reject(error instanceof ProtocolError ? new RpcError(error.code, error.message) : error);
    throw error;
  }
}
