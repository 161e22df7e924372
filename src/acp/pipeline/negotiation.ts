import { ErrorCode, RpcError } from '../../api/errors.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { type Exchange, type Port, through } from '../../rpc/port.js';

function inVersion(protocolVersion: number, params: JsonObject): JsonObject {
  if (protocolVersion !== 1) return { ...params, protocolVersion };
  const { info, capabilities, ...rest } = params;
  const elicitation = valueAt(capabilities, 'elicitation');
  return { clientInfo: info, clientCapabilities: elicitation ? { elicitation } : {}, ...rest, protocolVersion };
}

/** A second refusal alone would blame the client for a version that it never asked for. */
function after(first: RpcError, exchange: Exchange): Exchange {
  return exchange.derive((error, result) => {
    if (error?.code !== ErrorCode.unsupportedVersion) return exchange.settle(error, result);
    exchange.reject(new RpcError(error.code, `${first.message}. On a second try: ${error.message}`, error.data));
  });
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
      if (!error || older.length === 0) exchange.settle(error, result);
      else request(method, inVersion(Math.max(...older), params), after(error, exchange));
    });
    chain.request(method, params, attempt);
  };
  return through(chain, { request });
}
