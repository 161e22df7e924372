import { IncomingMessage } from 'node:http';

/**
 * A request that leaves HTTP only for WebSocket. Any other offer is passed over, such as the `Upgrade: h2c` of curl and
 * Java. Node 20 lacks `shouldUpgradeCallback`, but every version asks the request's `upgrade`.
 */
export class WebSocketOnlyRequest extends IncomingMessage {
  /** Node's constructor sets it before a field of ours would exist. */
  declare private offersUpgrade: boolean | null;

  get upgrade(): boolean {
    if (!this.offersUpgrade) return false;
    return this.method === 'CONNECT' || this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(isOffered: boolean | null) {
    this.offersUpgrade = isOffered;
  }
}
