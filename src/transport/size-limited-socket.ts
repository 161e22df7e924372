import { WebSocket } from 'ws';
import { overLimit } from '../common/limits.js';
import { writeError } from '../rpc/wire.js';

export { WebSocketServer } from 'ws';

const TOO_BIG = 1009;

/** ws closes a connection whose message is too long, and gives no reason. This socket first says which limit it was. */
export class SizeLimitedSocket extends WebSocket {
  /** The server's `maxPayload`. */
  maxBytes = 0;

  override close(code?: number, reason?: string | Buffer): void {
    // With a reason, even an empty one, ws is only repeating the client's own close.
    if (code !== TOO_BIG || reason !== undefined) return super.close(code, reason);
    const tooLong = overLimit('messageBytes', this.maxBytes, 'The message is too long');
    this.send(writeError(null, tooLong));
    super.close(code, tooLong.message);
  }
}
