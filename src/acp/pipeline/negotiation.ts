import { ErrorCode, RpcError } from '../../api/errors.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import { type Exchange, type Port, through } from '../../rpc/port.js';

function inVersion(protocolVersion: number, params: JsonObject): JsonObject {
  if (protocolVersion !== 1) return { ...params, protocolVersion };
  const { info, capabilities, ...rest } = params;
  const elicitation = valueAt(capabilities, 'elicitation');
  return { clientInfo: info, clientCapabilities: elicitation ? { elicitation } : {}, ...rest, protocolVersion };
}

/** Adds the first refusal to a second one, which alone would name a version that the client never asked for. */
function withFirstRefusal(first: RpcError, exchange: Exchange): Exchange {
  return exchange.derive((error, result) => {
    if (error?.code !== ErrorCode.unsupportedVersion) return exchange.settle(error, result);
    exchange.reject(new RpcError(error.code, `${first.message}. On a second try: ${error.message}`, error.data));
  });
}

/**
 * Negotiates the ACP version for a whole chain. A proxy may not change the version that it passes on, so it refuses one
 * that it does not speak. This then sends `initialize` again, with the newest older version that the refusal lists.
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
      else request(method, inVersion(Math.max(...older), params), withFirstRefusal(error, exchange));
    });
    chain.request(method, params, attempt);
  };
  return through(chain, { request });
}
