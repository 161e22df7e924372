import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import type { RpcError } from '../api/errors.js';
import { type Limits, networkMessageBytes, overLimit } from '../api/limits.js';
import type { Origin } from '../rpc/port.js';
import { writeError } from '../rpc/wire.js';
import { Backlog } from './backlog.js';
import type { Link, Receiver } from './link.js';

/** A request to change protocols, as `node:http` hands it over. */
export interface Upgrade {
  request: IncomingMessage;
  socket: Duplex;
  head: Buffer;
}

/** One message a frame. */
class WebSocketLink implements Link {
  readonly #backlog: Backlog;

  constructor(
    private readonly socket: WebSocket,
    readonly origin: Origin,
    private readonly limits: Limits,
  ) {
    this.#backlog = new Backlog(() => (socket.readyState === socket.OPEN ? socket.bufferedAmount : 0), limits);
  }

  open(receiver: Receiver): void {
    const { socket } = this;
    socket.on('message', (data: Buffer) => {
      receiver.text(data.toString());
      const pressure = socket.isPaused ? undefined : receiver.pressure();
      if (!pressure) return;
      socket.pause();
      void pressure.then(() => socket.resume());
    });
    socket.on('close', () => {
      this.#backlog.update();
      receiver.end();
    });
    // ws follows every error with a close, whose code tells the client.
    socket.on('error', () => undefined);
    // A frame past the limit cannot be skipped, so the reason must leave before ws closes the connection.
    const close = socket.close.bind(socket);
    socket.close = (code, reason) => {
      const tooLong = overLimit('messageBytes', networkMessageBytes(this.limits), 'The message is too long');
      if (code === 1009) socket.send(writeError(null, tooLong));
      close(code, code === 1009 ? tooLong.message : reason);
    };
  }

  send(json: string): void {
    this.#backlog.check();
    this.socket.send(json, this.#backlog.update);
  }

  reply(json?: string, error?: RpcError): void {
    if (json === undefined) return;
    if (error) this.socket.send(json, this.#backlog.update);
    else this.send(json);
  }

  pressure(): Promise<void> | undefined {
    return this.#backlog.pressure();
  }

  /** Closing sends what is queued first. */
  flush(): Promise<void> {
    return Promise.resolve();
  }

  close(): void {
    this.socket.close(1001);
  }
}

/** Completes a WebSocket handshake, and hands over the link. A bad handshake is answered, and gives none. */
export async function acceptWebSocket(
  { request, socket, head }: Upgrade,
  origin: Origin,
  limits: Limits,
  onLink: (link: Link) => void,
): Promise<void> {
  const { WebSocketServer } = await import('ws');
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: networkMessageBytes(limits),
    handleProtocols: (offered) => offered.has('mcp') && 'mcp',
  });
  server.handleUpgrade(request, socket, head, (webSocket) => onLink(new WebSocketLink(webSocket, origin, limits)));
}
