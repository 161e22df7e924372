import { ACP_DIALECT } from '../acp/pipeline/envelope.js';
import { within } from '../util/awaitable.js';
import { ErrorCode, RpcError } from '../api/errors.js';
import type { PeerSettings } from '../rpc/peer.js';
import { type Link, peerOn } from '../transport/link.js';
import type { Face } from './faces.js';

/** Serves a face on a link. `onEnd` hears when the other end has left or the face has failed. Gives the function that closes it. */
export function serve(
  link: Link,
  face: Face,
  settings: PeerSettings,
  onEnd: (failure?: RpcError) => void,
): () => Promise<void> {
  const { shutdownMs } = settings.limits;
  const peer = peerOn(link, ACP_DIALECT, settings, {
    onEnd() {
      peer.end(new RpcError(ErrorCode.internalError, 'The other end has closed the connection'));
      onEnd();
    },
  });
  const serving = face(peer, onEnd);
  let closed: Promise<void> | undefined;

  async function close(): Promise<void> {
    await Promise.all([serving.drain?.(), within(shutdownMs, peer.idle())]);
    const reason = new RpcError(
      ErrorCode.internalError,
      `The server shut down before the request ended: limits.shutdownMs is ${shutdownMs}`,
    );
    peer.abandon(reason);
    peer.end(reason);
    await serving.close();
    await within(Math.max(shutdownMs, 1000), link.flush());
  }
  return () => (closed ??= close());
}
