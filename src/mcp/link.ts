import { ErrorCode, RpcError } from '../api/errors.js';
import type { PeerSettings } from '../rpc/peer.js';
import { deadEnd, type Port } from '../rpc/port.js';
import { type Link, peerOn } from '../transport/link.js';
import { type Connection, mcpDialect } from './connection.js';

/** Serves MCP on a link until either side closes it. Gives the function that closes it from ours. */
export function serveLink(
  link: Link,
  connect: (client: Port) => Connection,
  settings: PeerSettings,
  onClosed?: () => void,
): () => Promise<void> {
  let closing: Promise<void> | undefined;
  const close = (refusal?: RpcError) =>
    (closing ??= (async () => {
      stopWatchingAuth?.();
      const reason = refusal ?? new RpcError(ErrorCode.internalError, 'The connection has closed');
      // A client that ignores the close may go on sending.
      peer.handler = deadEnd(() => reason);
      peer.abandon(reason);
      peer.end(reason);
      link.close(refusal);
      await connection.close();
      onClosed?.();
    })());
  const stopWatchingAuth = link.origin?.watchAuth?.((reason) => void close(reason));
  const peer = peerOn(
    link,
    mcpDialect(() => connection.version),
    settings,
    { onEnd: () => void close() },
  );
  const connection = connect(peer);
  peer.handler = connection;
  return close;
}
