import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import {
  Client,
  type ClientOptions,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { createServer, Module, type ModuleOptions, type ServerOptions } from 'ferrule';
import { createTestApp, type TestAppOptions } from 'ferrule/testing';
import { onTestFinished, vi } from 'vitest';
import { WebSocket } from 'ws';
import { MODERN } from '../mcp/wire-check.js';

/** Resolves when `check` gives something. Its limit is far above what a loaded machine needs. */
export const until = <T>(check: () => T | Promise<T>) => vi.waitUntil(check, { timeout: 25_000, interval: 5 });

/** A logger that keeps what it is told. */
export function memoryLogger() {
  const lines: string[] = [];
  const write = (_fields: unknown, message: string) => void lines.push(message);
  return { lines, debug: () => undefined, info: write, warn: write, error: write };
}

/** A module, from its providers or its options. */
export function moduleOf(options: ModuleOptions | any[]) {
  @Module(Array.isArray(options) ? { providers: options } : options)
  class TestModule {}
  return TestModule;
}

/** An app in memory, which closes with the test. */
export async function start(module: ModuleOptions | any[], options: TestAppOptions = {}) {
  const app = await createTestApp(moduleOf(module), { logger: memoryLogger(), ...options });
  onTestFinished(() => app.close());
  return app;
}

/** An app on a loopback port, which closes with the test. */
export async function listen(module: ModuleOptions | any[], options: ServerOptions = {}, port = 0) {
  const server = createServer(moduleOf(module), { logger: memoryLogger(), ...options });
  onTestFinished(() => server.close());
  return { server, ...(await server.listen({ port })) };
}

/** The `/mcp` address of a `node:http` server that is starting to listen. It closes with the test. */
export async function urlOf(listener: any): Promise<string> {
  onTestFinished(() => void listener.close().closeAllConnections());
  await once(listener, 'listening');
  return `http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`;
}

/** The arguments of `node` that run a file of this folder. */
export const nodeArgs = (file: string) => [
  '--import',
  'ferrule/register',
  fileURLToPath(new URL(file, import.meta.url)),
];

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

/** The text of a tool's result. */
export const textOf = (result: any): string => result.content.map((block: any) => block.text).join('');

/** The params of the notifications of one kind, such as `progress`. */
export const paramsOf = (messages: any[], kind: string): any[] =>
  messages.filter(({ method }) => method === `notifications/${kind}`).map(({ params }) => params);

/** The names of the tools that an app lists. */
export const toolNames = async (app: any): Promise<string[]> => (await app.listTools()).map(({ name }: any) => name);
