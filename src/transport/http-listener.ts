import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { within } from '../util/awaitable.js';
import { type HttpExchange, isLoopback } from './http.js';
import { NodeExchange } from './node-http.js';
import type { Upgrade } from './web-socket.js';
import { WebSocketOnlyRequest } from './web-socket-only.js';

/** Longer than the 60 s after which load balancers commonly drop an idle connection, so that they close it first. */
const KEEP_ALIVE_MS = 65_000;
/** How long the last replies get to reach slow clients. */
const LINGER_MS = 1000;

/** A port that is open for HTTP and WebSocket. */
export interface HttpListener {
  /** Such as `http://127.0.0.1:3000`. */
  readonly origin: string;
  readonly isLoopback: boolean;
  close(): Promise<void>;
}

/** Opens a port. */
export async function listenOnPort(
  { port, host = '127.0.0.1' }: { port: number; host?: string },
  onRequest: (http: HttpExchange) => void,
  onUpgrade: (upgrade: Upgrade) => void,
): Promise<HttpListener> {
  const serving = { keepAliveTimeout: KEEP_ALIVE_MS, IncomingMessage: WebSocketOnlyRequest };
  const server = createServer(serving, (request, response) => onRequest(new NodeExchange(request, response)));
  server.on('upgrade', (request, socket, head) => onUpgrade({ request, socket, head }));
  await once(server.listen(port, host), 'listening');
  const bound = server.address() as AddressInfo;
  return {
    origin: `http://${host.includes(':') ? `[${host}]` : host}:${bound.port}`,
    isLoopback: isLoopback(bound.address),
    async close() {
      await yieldToEventLoop();
      await within(LINGER_MS, once(server.close(), 'close'));
      server.closeAllConnections();
    },
  };
}
