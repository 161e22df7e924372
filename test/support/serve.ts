import { createServer, type ServerOptions } from 'ferrule';
import { closing } from './clean-up.js';
import { memoryLogger } from './logger.js';
import { host } from './loopback.js';
import { type HeaderMap, initialize, JSON_HEADERS, modernRequest, readMessages } from './mcp-messages.js';

/** The ways in which HTTP reaches a server. */
export const ENTRANCES = ['listen', 'handler', 'fetch'] as const;
export type Entrance = (typeof ENTRANCES)[number];

/** Serves a module until the test ends, and gives raw ways to call it. */
export async function serve(module: any, options: ServerOptions = {}, entrance: Entrance = 'listen') {
  const logger = memoryLogger();
  const server = closing(createServer(module, { logger, ...options, limits: { shutdownMs: 0, ...options.limits } }));
  const url =
    entrance === 'listen'
      ? (await server.listen({ port: 0 })).url
      : `${entrance === 'handler' ? await host(server.handler) : 'http://localhost'}/mcp`;
  return { server, logger, url, ...fetchClient(url, entrance === 'fetch' ? server.fetch : fetch) };
}

/** Raw ways to call a server by `Request` and `Response`, which is all that `server.fetch` takes. */
export function fetchClient(url: string, fetcher: (request: Request) => Promise<Response> = fetch) {
  const send = (path: string, init?: RequestInit) => fetcher(new Request(new URL(path, url), init));
  const post = (body: unknown, headers: HeaderMap = {}, init: RequestInit = {}) =>
    send(url, {
      method: 'POST',
      headers: { ...JSON_HEADERS, ...headers },
      body: typeof body === 'string' || body instanceof ReadableStream ? body : JSON.stringify(body),
      duplex: 'half',
      ...init,
    } as RequestInit);
  /** A 2026 request, as a response that may still be open. */
  const begin = (method: string, params?: object, headers?: HeaderMap, init?: RequestInit) => {
    const request = modernRequest(method, params);
    return post(request.message, { ...request.headers, ...headers }, init);
  };
  const request = async (method: string, params?: object, headers?: HeaderMap) =>
    replyOf(await begin(method, params, headers));
  const call = (name: string, args: object = {}, headers?: HeaderMap) =>
    request('tools/call', { name, arguments: args }, headers);
  /** Opens a 2025 session, and gives the headers that use it. */
  const openSession = async (headers: HeaderMap = {}) => {
    const response = await post(initialize(), headers);
    if (!response.ok) throw new Error(await response.text());
    await response.text();
    return { ...headers, 'mcp-session-id': response.headers.get('mcp-session-id')! };
  };
  return { send, post, begin, request, call, openSession };
}

/** A response's status and headers, with the fields of its last message. */
export async function replyOf(response: Response) {
  const reply = readMessages(await response.text()).at(-1);
  return { status: response.status, headers: response.headers, result: reply?.result, error: reply?.error };
}
