import { once } from 'node:events';
import { createServer as createHttpServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createServer, type ServerOptions } from 'ferrule';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { type Headers, modern, readMessages } from './mcp-messages.js';

export const MOUNTS = ['listen', 'handler', 'fetch'] as const;
export type Mount = (typeof MOUNTS)[number];

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** A logger that keeps its entries, and fails if it is called without its `this`, as pino does. */
export class RecordingLogger {
  readonly entries: { level: string; fields: any; message: string }[] = [];
  debug(fields: object, message: string) {
    this.entries.push({ level: 'debug', fields, message });
  }
  info(fields: object, message: string) {
    this.entries.push({ level: 'info', fields, message });
  }
  warn(fields: object, message: string) {
    this.entries.push({ level: 'warn', fields, message });
  }
  error(fields: object, message: string) {
    this.entries.push({ level: 'error', fields, message });
  }
}

/** Serves a listener on loopback until the test ends. Gives its origin. */
export async function host(listener: RequestListener): Promise<string> {
  const http = createHttpServer(listener);
  await once(http.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    http.close();
    http.closeAllConnections();
  });
  return `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
}

/** Serves a module until the test ends, and gives raw ways to call it. */
export async function serve(module: any, options: ServerOptions = {}, mount: Mount = 'listen') {
  const logger = new RecordingLogger();
  const server = createServer(module, { logger, ...options, limits: { shutdownMs: 0, ...options.limits } });
  onTestFinished(() => server.close());
  const url =
    mount === 'listen'
      ? (await server.listen({ port: 0 })).url
      : `${mount === 'handler' ? await host(server.handler) : 'http://localhost'}/mcp`;

  const send = (path: string, init?: RequestInit) =>
    (mount === 'fetch' ? server.fetch : fetch)(new Request(new URL(path, url), init));
  const post = (body: unknown, headers: Headers = {}, init: RequestInit = {}) =>
    send(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
      body: typeof body === 'string' || body instanceof ReadableStream ? body : JSON.stringify(body),
      duplex: 'half',
      ...init,
    } as RequestInit);
  /** A 2026 request, as a response that may still be open. */
  const begin = (method: string, params?: object, headers?: Headers, init?: RequestInit) => {
    const request = modern(method, params);
    return post(request.message, { ...request.headers, ...headers }, init);
  };
  const request = async (method: string, params?: object, headers?: Headers) =>
    replyOf(await begin(method, params, headers));
  const call = (name: string, args: object = {}, headers?: Headers) =>
    request('tools/call', { name, arguments: args }, headers);
  /** Opens a 2025 session, and gives the headers that use it. */
  const openSession = async (headers: Headers = {}) => {
    const response = await post(initialize(), headers);
    if (!response.ok) throw new Error(await response.text());
    await response.text();
    return { ...headers, 'mcp-session-id': response.headers.get('mcp-session-id')! };
  };
  return { server, logger, url, send, post, begin, request, call, openSession };
}

export const initialize = (clientInfo: object = { name: 'test', version: '1' }) => ({
  jsonrpc: '2.0',
  id: 0,
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: { elicitation: {} }, clientInfo },
});

/** A response's status and headers, with the fields of its last message. */
export async function replyOf(response: Response) {
  const reply = readMessages(await response.text()).at(-1);
  return { status: response.status, headers: response.headers, result: reply?.result, error: reply?.error };
}

/** Opens a WebSocket. A refused handshake rejects with its status and challenge. */
export async function openSocket(url: string, headers: Headers = {}) {
  const socket = new WebSocket(url.replace('http', 'ws'), 'mcp', { headers });
  const waiting = new Map<unknown, (reply: any) => void>();
  socket.on('message', (data) => {
    const message = JSON.parse(String(data));
    waiting.get(message.id)?.(message);
  });
  const closed = new Promise<{ code: number; reason: string }>((resolve) =>
    socket.on('close', (code, reason) => resolve({ code, reason: String(reason) })),
  );
  await new Promise((resolve, reject) => {
    socket.on('open', resolve).on('error', reject);
    socket.on('unexpected-response', (_request, response) => {
      reject({ status: response.statusCode, challenge: response.headers['www-authenticate'] });
      response.destroy();
    });
  });
  onTestFinished(() => socket.terminate());
  const request = (method: string, params?: object) => {
    const { message } = modern(method, params);
    socket.send(JSON.stringify(message));
    return new Promise<any>((resolve) => waiting.set(message.id, resolve));
  };
  const call = (name: string, args: object = {}) => request('tools/call', { name, arguments: args });
  return { socket, closed, request, call };
}
