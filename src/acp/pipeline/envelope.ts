// A proxy has one connection, to its conductor. Messages to and from the client travel on it as they are. Those to and
// from the agent travel inside an envelope, `proxy/successor`.
import { ErrorCode, RpcError } from '../../api/errors.js';
import { isObject, valueAt } from '../../util/json.js';
import { cancelledId, type Dialect } from '../../rpc/dialect.js';
import type { Peer } from '../../rpc/peer.js';
import { type Port, through } from '../../rpc/port.js';
import { type Loss, lossOf } from './loss.js';

/** The proxy methods are spelt `proxy/…` now, and were `_proxy/…` in the Rust SDK before 5.0. */
export type Spelling = 'proxy' | '_proxy';

const CANCEL = '$/cancel_request';

const isEnvelope = (method: string) => method === 'proxy/successor' || method === '_proxy/successor';

/** The spelling of a request that initializes a proxy, or `undefined` for any other. */
export function proxyInitializeSpelling(method: string): Spelling | undefined {
  return method === 'proxy/initialize' ? 'proxy' : method === '_proxy/initialize' ? '_proxy' : undefined;
}

/**
 * The error for forwarding a proxy method, or `undefined` for any other method. The next proxy would take a forwarded
 * one as coming from its own conductor.
 */
export function forwardingFault(method: string): RpcError | undefined {
  if (!isEnvelope(method) && !proxyInitializeSpelling(method)) return undefined;
  return new RpcError(ErrorCode.invalidRequest, `${method} goes between a conductor and its proxy, and no further`);
}

/** ACP's rules for cancellation and batches. Under the old spelling a wrapped request's cancellation is wrapped too. */
export const ACP_DIALECT: Dialect = {
  readCancel(method, params) {
    if (method === CANCEL) return cancelledId(params);
    return isEnvelope(method) && valueAt(params, 'method') === CANCEL
      ? cancelledId(valueAt(params, 'params'))
      : undefined;
  },
  writeCancel: (requestId, method) =>
    method === '_proxy/successor' ? [method, { method: CANCEL, params: { requestId } }] : [CANCEL, { requestId }],
  answersCancelled: true,
  allowsBatch: () => false,
};

/**
 * Reports the notifications that a peer loses on their way to the client. `plain` is the way that those travel as they
 * are. On a proxy's connection they also travel the other way, in envelopes.
 */
export function reportLosses(peer: Peer, plain: 'sent' | 'received', lose: (loss: Loss) => void): void {
  peer.onLoss = (way, method, params, cause) => {
    const isWrapped = isEnvelope(method);
    const name = isWrapped ? valueAt(params, 'method') : method;
    if (isWrapped === (way === plain) || name === CANCEL) return false;
    lose(lossOf(String(name), isWrapped ? valueAt(params, 'params') : params, cause));
    return true;
  };
}

/**
 * The port for what a peer receives from the agent's side. Outside a session, an elicitation names the request that it
 * belongs to by this hop's id, which is changed to the id that the client's side gave it.
 */
export function restoringIds(peer: Peer, client: Port): Port {
  return through(client, {
    request(method, params, exchange) {
      const requestId = method === 'elicitation/create' ? peer.forwardedId(valueAt(params, 'requestId')) : undefined;
      client.request(method, requestId === undefined ? params : { ...(params as object), requestId }, exchange);
    },
  });
}

/** A port that puts each message in an envelope. */
export function wrapping(connection: Port, spelling: () => Spelling): Port {
  return {
    request: (method, params, exchange) => connection.request(`${spelling()}/successor`, { method, params }, exchange),
    notify: (method, params) => connection.notify(`${spelling()}/successor`, { method, params }),
    pressure: () => connection.pressure(),
  };
}

/** A port that sends the contents of envelopes to `wrapped`, and all other messages to `plain`. */
export function unwrapping(plain: Port, wrapped: Port, pressure: Port['pressure']): Port {
  const open = (envelope: unknown) =>
    isObject(envelope) && typeof envelope.method === 'string'
      ? { method: envelope.method, params: envelope.params ?? undefined }
      : undefined;
  return {
    request(method, params, exchange) {
      if (!isEnvelope(method)) return plain.request(method, params, exchange);
      const inner = open(params);
      if (!inner) return exchange.reject(new RpcError(ErrorCode.invalidParams, `${method} needs a method`));
      const fault = forwardingFault(inner.method);
      if (fault) exchange.reject(fault);
      else wrapped.request(inner.method, inner.params, exchange);
    },
    notify(method, params) {
      if (!isEnvelope(method)) return plain.notify(method, params);
      const inner = open(params);
      if (inner && !forwardingFault(inner.method)) wrapped.notify(inner.method, inner.params);
    },
    pressure,
  };
}
