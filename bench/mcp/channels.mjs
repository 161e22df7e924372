// The two ways to reach a server. `receive` takes each message from it, and gives an answer if it needs one.
import { once } from 'node:events';
import net from 'node:net';
import { MODERN } from './workloads.mjs';

export const HOST = '127.0.0.1';

/** Messages sent in the same turn of the event loop share one write. */
export function stdioChannel({ stdin, stdout }, receive) {
  let incoming = '';
  let outgoing = '';
  const flush = () => {
    stdin.write(outgoing);
    outgoing = '';
  };
  const send = (body) => {
    if (!outgoing) setImmediate(flush);
    outgoing += `${body}\n`;
  };
  stdout.setEncoding('utf8').on('data', (chunk) => {
    const lines = chunk.split('\n');
    lines[0] = incoming + lines[0];
    incoming = lines.pop();
    for (const line of lines) {
      const answer = line && receive(line);
      if (answer) send(answer);
    }
  });
  return { send, session: {}, close: () => undefined };
}

/** Returns {head, body} once `data` (latin1) holds a whole HTTP/1.1 response. */
function parseResponse(data) {
  const headEnd = data.indexOf('\r\n\r\n');
  if (headEnd < 0) return undefined;
  const head = data.slice(0, headEnd);
  let at = headEnd + 4;
  if (!/^transfer-encoding: *chunked/im.test(head)) {
    const length = Number(/^content-length: *(\d+)/im.exec(head)?.[1] ?? 0);
    return data.length < at + length ? undefined : { head, body: data.slice(at) };
  }
  if (!data.endsWith('0\r\n\r\n')) return undefined;
  for (let body = ''; ;) {
    const lineEnd = data.indexOf('\r\n', at);
    if (lineEnd < 0) return undefined;
    const size = parseInt(data.slice(at, lineEnd), 16);
    if (size === 0) return { head, body };
    body += data.slice(lineEnd + 2, lineEnd + 2 + size);
    at = lineEnd + size + 4;
  }
}

/** One keep-alive socket, one request at a time. All payloads are ASCII. */
export async function httpChannel({ port, era, session, nextToken }, receive) {
  const socket = net.connect({ host: HOST, port, noDelay: true });
  await once(socket, 'connect');
  let data = '';
  let waiting;
  socket.on('error', (error) => waiting?.reject(error));
  socket.on('close', () => waiting?.reject(new Error('The server closed a socket during a call')));
  socket.setEncoding('latin1').on('data', (chunk) => {
    const response = parseResponse((data += chunk));
    if (!response) return;
    const { head, body } = response;
    data = '';
    if (!head.startsWith('HTTP/1.1 20'))
      return waiting.reject(new Error(`${head.split('\r')[0]}: ${body.slice(0, 400)}`));
    session.id ??= /^mcp-session-id: *(\S+)/im.exec(head)?.[1];
    if (/^content-type: *text\/event-stream/im.test(head)) {
      for (const line of body.split('\n')) if (line.startsWith('data:') && line.length > 7) receive(line.slice(5));
    } else if (body.startsWith('{')) receive(body);
    waiting.resolve();
  });
  const send = (body, { method, name } = {}) =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      let head =
        `POST /mcp HTTP/1.1\r\nHost: ${HOST}:${port}\r\nContent-Type: application/json\r\n` +
        `Accept: application/json, text/event-stream\r\nContent-Length: ${body.length}\r\n`;
      if (method !== 'initialize') head += `MCP-Protocol-Version: ${era}\r\n`;
      if (session.id) head += `Mcp-Session-Id: ${session.id}\r\n`;
      if (nextToken) head += `Authorization: Bearer ${nextToken()}\r\n`;
      if (era === MODERN) head += `Mcp-Method: ${method}\r\n${name ? `Mcp-Name: ${name}\r\n` : ''}`;
      socket.write(`${head}\r\n${body}`, 'latin1');
    });
  return { send, session, close: () => socket.destroy() };
}

export async function freePort() {
  const probe = net.createServer().listen(0, HOST);
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}
