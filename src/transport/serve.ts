import { ErrorCode, RpcError } from '../api/errors.js';
import { lateAtShutdown } from '../common/errors.js';
import type { Dialect } from '../rpc/dialect.js';
import type { Peer, PeerSettings } from '../rpc/peer.js';
import { deadEnd } from '../rpc/port.js';
import { msUntil, within } from '../util/awaitable.js';
import { type Link, peerOn } from './link.js';

/** What answers on a connection. */
export interface Serving {
  /** Refuses new work, and ends the requests that would stay open for ever. */
  drain?(): Promise<void>;
  /** `deadline` is when waiting for messages must end, as a value of `performance.now()`. */
  close(deadline?: number): Promise<void>;
}

/** What a process is to the other end of a connection. It sets a peer's handler and dialect, and may `fail`. */
export type Frontend = (peer: Peer, fail: (error: RpcError) => void) => Serving;

/** A connection that is being served. Whichever way of closing it comes first counts. */
export interface Served {
  /** Gives open requests until the deadline, and sends what is left to send. */
  close(): Promise<void>;
  /** Fails open requests at once, and closes the link. `refusal` tells the other end why. */
  cutOff(refusal?: RpcError): Promise<void>;
}

/** How long the last replies get to leave, though the deadline has passed. */
const FLUSH_MS = 1000;

/** A peer's dialect until its frontend sets one. */
const NO_DIALECT: Dialect = {
  readCancel: () => undefined,
  writeCancel: (_id, method) => [method, undefined],
  answersCancelled: true,
  allowsBatch: () => false,
};

/** Serves a frontend on a link. `onEnd` hears when the other end has left or lost its token, or the frontend has failed. */
export function serve(
  link: Link,
  frontend: Frontend,
  settings: PeerSettings,
  onEnd: (failure?: RpcError) => void,
): Served {
  const { shutdownMs } = settings.limits;
  const peer = peerOn(link, NO_DIALECT, settings, {
    onEnd() {
      peer.end(new RpcError(ErrorCode.internalError, 'The other end has closed the connection'));
      onEnd();
    },
  });
  // A failure has no deadline, so a reader that is only slow still gets all that came before it.
  const serving = frontend(peer, (failure) => void link.flush().then(() => onEnd(failure)));
  let closed: Promise<void> | undefined;

  function failOpenRequests(reason: RpcError): void {
    stopWatchingAuth?.();
    peer.abandon(reason);
    peer.end(reason);
  }

  async function close(): Promise<void> {
    const deadline = performance.now() + shutdownMs;
    await Promise.all([serving.drain?.(), within(shutdownMs, peer.idle())]);
    failOpenRequests(lateAtShutdown(shutdownMs));
    await serving.close(deadline);
    if (!(await within(msUntil(deadline, FLUSH_MS), link.flush())))
      settings.logger.error({}, `The other end did not read its last messages: limits.shutdownMs is ${shutdownMs}`);
  }

  function cutOff(refusal?: RpcError): Promise<void> {
    const reason = refusal ?? new RpcError(ErrorCode.internalError, 'The connection has closed');
    // A client that ignores the close may go on sending.
    peer.handler = deadEnd(() => reason);
    failOpenRequests(reason);
    link.close(refusal);
    return serving.close();
  }

  const served: Served = { close: () => (closed ??= close()), cutOff: (refusal) => (closed ??= cutOff(refusal)) };
  const stopWatchingAuth = link.origin?.watchAuth?.((reason) => {
    void served.cutOff(reason);
    onEnd();
  });
  return served;
}
