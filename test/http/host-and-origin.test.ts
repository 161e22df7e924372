import { describe, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { PING, serve } from '../mcp/http/tools.js';
import { listen } from '../support/apps.js';
import { http, modern, post } from '../support/raw-http.js';

/** The status that a WebSocket handshake gets. */
function handshake(url: string, headers: Record<string, string>) {
  return new Promise((resolve) => {
    const socket = new WebSocket(url.replace('http', 'ws'), { headers });
    socket.on('open', () => (socket.close(), resolve(101)));
    socket.on('unexpected-response', (request, response) => (request.destroy(), resolve(response.statusCode)));
  });
}

describe('Host and Origin', () => {
  const allowing = { allowedHosts: ['mcp.test'], allowedOrigins: ['https://app.test'] };

  test.each([
    [{}, { host: 'other.test' }, false],
    [{}, { host: 'localhost.other.test' }, false],
    [{}, { origin: 'https://other.test' }, false],
    [{}, { origin: 'http://localhost.other.test' }, false],
    [{}, { origin: 'null' }, false],
    [{}, { host: 'localhost:1', origin: 'http://localhost:5173' }, true],
    [allowing, { host: 'MCP.test:8443', origin: 'https://app.test' }, true],
    [allowing, { host: 'mcp.test', origin: 'http://app.test' }, false],
    [allowing, { host: 'mcp.test', origin: 'http://localhost' }, false],
    [allowing, { host: 'other.test' }, false],
  ])('with %j, %j is let in: %s, by HTTP, WebSocket and fetch alike', async (options, headers, isAllowed) => {
    const { url, server } = await listen([], options);
    const request = new Request(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(PING),
    });
    const statuses = [
      (await post(url, PING, headers)).status,
      await handshake(url, headers),
      (await server.fetch(request)).status,
    ];
    expect(statuses).toEqual(isAllowed ? [200, 101, 200] : [403, 403, 403]);
  });

  test('an allowed origin gets CORS headers on preflights, replies, streams and errors', async () => {
    const url = await serve(allowing);
    const origin = { origin: 'https://app.test' };
    const asked = 'content-type, mcp-param-text';
    expect(await http(url, 'OPTIONS', { ...origin, 'access-control-request-headers': asked })).toMatchObject({
      status: 204,
      headers: {
        'access-control-allow-headers': asked,
        'access-control-allow-methods': expect.stringContaining('DELETE'),
      },
    });
    const replies = await Promise.all([
      post(url, PING, origin),
      modern(url, 'tools/call', { name: 'chat', _meta: { progressToken: 1 } }, origin),
      post(url, '{', origin),
    ]);
    for (const { headers } of replies) {
      expect(headers).toMatchObject({ 'access-control-allow-origin': origin.origin, vary: 'origin' });
      expect(headers['access-control-expose-headers']).toContain('mcp-session-id');
    }
    const local = await http(url, 'OPTIONS', { origin: 'http://localhost:5173' });
    expect(local.headers).not.toHaveProperty('access-control-allow-origin');
  });
});
