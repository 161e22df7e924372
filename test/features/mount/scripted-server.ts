import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { urlOf } from '../../support/loopback.js';
import { LEGACY, MODERN } from '../../support/mcp-messages.js';

export const say = (words: unknown) => ({ content: [{ type: 'text', text: String(words) }] });
export const tool = (name: string, more = {}) => ({ name, inputSchema: { type: 'object' }, ...more });

/** One request, and the ways to answer it by hand. */
export interface Scripted {
  request: IncomingMessage;
  response: ServerResponse;
  /** Makes the response an event stream, if it is none yet, and writes to it. Resolves once that is sent. */
  stream(raw?: string): Promise<unknown>;
  /** An event that holds the reply. */
  replyEvent(result: object): string;
}

/** By method, or by `GET`: gives the result, throws the error, or answers by hand and gives nothing. */
export type Script = Record<string, (params: any, exchange: Scripted) => unknown>;

export const event = (message: object) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;

/** A Streamable HTTP server that is written by hand, so that it can have any flaw. `script` may change later. */
export async function scriptedServer(era: string, script: Script = {}) {
  const capabilities = { tools: { listChanged: true }, prompts: {}, resources: {} };
  const serverInfo = { name: 'scripted', version: '1' };
  const greeting: Script =
    era === MODERN
      ? {
          'server/discover': () => ({
            supportedVersions: [MODERN],
            capabilities,
            _meta: { 'io.modelcontextprotocol/serverInfo': serverInfo },
          }),
          'subscriptions/listen': ({ notifications }, { stream, id }: any) => {
            const params = { notifications, _meta: { 'io.modelcontextprotocol/subscriptionId': id } };
            void stream(event({ method: 'notifications/subscriptions/acknowledged', params }));
          },
        }
      : {
          initialize(_, { response }) {
            response.setHeader('mcp-session-id', `session-${received.length}`);
            return { protocolVersion: LEGACY, capabilities, serverInfo };
          },
          ping: () => ({}),
        };
  const usual: Script = {
    ...greeting,
    'tools/list': () => ({ tools: [tool('work')] }),
    'tools/call': () => say('Done.'),
    GET: (_, { response }) => void response.writeHead(405).end(),
    DELETE: (_, { response }) => void response.end(),
  };
  const sealed = (result: object) =>
    era === MODERN ? { resultType: 'complete', ttlMs: 0, cacheScope: 'private', ...result } : result;
  const received: any[] = [];

  const server = createServer(async (request, response) => {
    const { id, method, params } = request.method === 'POST' ? JSON.parse(await text(request)) : (request as any);
    received.push({ method, params, headers: request.headers });
    if (request.method === 'POST' && id === undefined) return response.writeHead(202).end();
    const stream = (raw = ': open\n\n') => {
      if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
      return new Promise((resolve) => response.write(raw, resolve));
    };
    const exchange = {
      id,
      request,
      response,
      stream,
      replyEvent: (result: object) => event({ id, result: sealed(result) }),
    };
    const reply = (outcome: object) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }));
    const answer = script[method] ?? usual[method];
    if (!answer) return reply({ error: { code: -32601, message: 'Method not found' } });
    try {
      const result = await answer(params, exchange);
      if (result !== undefined) reply({ result: sealed(result as object) });
    } catch (error: any) {
      reply({ error: { code: -32603, message: error.message } });
    }
  });
  const url = await urlOf(server.listen(0, '127.0.0.1'));
  return {
    url,
    script,
    usual,
    /** The requests of one method that it has had. */
    got: (wanted: string) => received.filter(({ method }) => method === wanted),
    stop: () => once((server.close().closeAllConnections(), server), 'close'),
    restart: (at = url) => once(server.listen(Number(new URL(at).port), '127.0.0.1'), 'listening'),
  };
}
