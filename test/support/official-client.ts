import { once } from 'node:events';
import {
  Client,
  type ClientOptions,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { MODERN } from './mcp-messages.js';

/** Version 2 of the SDK has no WebSocket transport. */
export function webSocketTransport(url: string): Transport {
  const socket = new WebSocket(url.replace('http', 'ws'), 'mcp');
  const opened = once(socket, 'open');
  const transport: Transport = {
    start: async () => void (await opened),
    send: async (message) => socket.send(JSON.stringify(message)),
    close: async () => socket.close(),
  };
  socket.on('message', (data) => transport.onmessage?.(JSON.parse(String(data))));
  socket.on('close', () => transport.onclose?.());
  return transport;
}

/** The official client at one revision. `heard` holds the notifications that it gets. */
export async function officialClient(to: string | Transport, version: string, options: ClientOptions = {}) {
  const era: ClientOptions =
    version === MODERN ? { versionNegotiation: { mode: { pin: version } } } : { supportedProtocolVersions: [version] };
  const client = new Client({ name: 'official', version: '1.0.0' }, { ...era, ...options });
  const heard: any[] = [];
  client.removeNotificationHandler('notifications/progress');
  client.fallbackNotificationHandler = async (notification) => void heard.push(notification);
  onTestFinished(() => client.close());
  await client.connect(typeof to === 'string' ? new StreamableHTTPClientTransport(new URL(to)) : to);
  return Object.assign(client, { heard });
}
