import { isObject } from '../util/json.js';
import type { RequestId } from './port.js';

/** All that the peer must know of the protocol that it carries. */
export interface Dialect {
  /** The id that a notification cancels, if it is a cancellation. `null` is one that names no request. */
  readCancel(method: string, params: unknown): RequestId | null | undefined;
  /** The notification that cancels a request of ours. */
  writeCancel(id: RequestId, requestMethod: string): [method: string, params: unknown];
  /**
   * True under ACP: a cancelled request still gets its reply, and the cancellation goes no further than this hop.
   * False under MCP: no reply follows, and handlers see the notification.
   */
  readonly answersCancelled: boolean;
  /** Whether an array of messages is allowed now. */
  allowsBatch(): boolean;
}

/** Whether a value can be a request's id. */
export const isRequestId = (id: unknown): id is RequestId => typeof id === 'string' || typeof id === 'number';

/** The `requestId` of a cancellation, which both protocols spell alike. */
export function cancelledId(params: unknown): RequestId | null {
  return isObject(params) && isRequestId(params.requestId) ? params.requestId : null;
}
