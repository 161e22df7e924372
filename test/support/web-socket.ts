import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { type HeaderMap, modernRequest } from './mcp-messages.js';

/** Opens a WebSocket. A refused handshake rejects with its status and challenge. */
export async function openSocket(url: string, headers: HeaderMap = {}) {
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
    const { message } = modernRequest(method, params);
    socket.send(JSON.stringify(message));
    return new Promise<any>((resolve) => waiting.set(message.id, resolve));
  };
  const call = (name: string, args: object = {}) => request('tools/call', { name, arguments: args });
  return { socket, closed, request, call };
}
