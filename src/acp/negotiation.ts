import { ErrorCode } from '../api/errors.js';
import { isObject, type JsonObject, valueAt } from '../api/json.js';
import { type Port, through } from '../rpc/port.js';

function inVersion(protocolVersion: number, params: JsonObject): JsonObject {
  if (protocolVersion !== 1) return { ...params, protocolVersion };
  const { info, capabilities, ...rest } = params;
  const elicitation = valueAt(capabilities, 'elicitation');
  return { clientInfo: info, clientCapabilities: elicitation ? { elicitation } : {}, ...rest, protocolVersion };
}

/**
 * The port in front of a whole chain. A proxy may not change the version that it passes on, so one that cannot speak
 * it refuses; this asks again for the newest that it can, as an agent would have answered with.
 */
export function negotiating(chain: Port): Port {
  const request: Port['request'] = (method, params, exchange) => {
    if (method !== 'initialize' || !isObject(params)) return chain.request(method, params, exchange);
    const attempt = exchange.derive((error, result) => {
      const supported = error?.code === ErrorCode.unsupportedVersion ? valueAt(error.data, 'supported') : undefined;
      const older = (Array.isArray(supported) ? (supported as number[]) : []).filter(
        (version) => version < Number(params.protocolVersion),
      );
      if (older.length === 0) exchange.settle(error, result);
      else request(method, inVersion(Math.max(...older), params), exchange);
    });
    chain.request(method, params, attempt);
  };
  return through(chain, { request });
}
