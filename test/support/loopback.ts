import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { cleanUp } from './clean-up.js';

/** The `/mcp` address of a `node:http` server that is starting to listen. It closes with the test. */
export async function urlOf(server: any): Promise<string> {
  cleanUp(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
}

/** Serves a listener on loopback until the test ends. Gives its origin. */
export const host = async (listener: RequestListener) =>
  new URL(await urlOf(createServer(listener).listen(0, '127.0.0.1'))).origin;
