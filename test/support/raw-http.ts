import { request } from 'node:http';
import { LEGACY, MODERN } from '../mcp/wire-check.js';

const ACCEPT = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };

/** The `_meta` of a 2026 request. */
export const envelope = (capabilities = {}) => ({
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': capabilities,
});

/** A JSON-RPC request. */
export const rpc = (method: string, params?: unknown, id: unknown = 1) => ({ jsonrpc: '2.0', id, method, params });

/** One HTTP exchange with just these headers, which `fetch` would add to. `reply` is the last message. */
export function http(url: string, method: string, headers: Record<string, string>, body?: unknown) {
  return new Promise<{ status: number; headers: any; messages: any[]; reply: any }>((resolve, reject) => {
    request(url, { method, headers }, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      const isStream = response.headers['content-type'] === 'text/event-stream';
      const parts = isStream ? (text.match(/(?<=^data: ).*/gm) ?? []) : text ? [text] : [];
      const messages = parts.map((part) => JSON.parse(part));
      resolve({ status: response.statusCode!, headers: response.headers, messages, reply: messages.at(-1) });
    })
      .on('error', reject)
      .end(typeof body === 'string' ? body : JSON.stringify(body));
  });
}

export const post = (url: string, body: unknown, headers = {}) => http(url, 'POST', { ...ACCEPT, ...headers }, body);

/** The headers that a 2026 request must have. */
export function modernHeaders(method: string, params: any = {}) {
  const name = params.name ?? params.uri;
  return { ...ACCEPT, 'mcp-protocol-version': MODERN, 'mcp-method': method, ...(name && { 'mcp-name': name }) };
}

/** One round of a 2026 request, from a client that can be asked anything. */
export function modern(url: string, method: string, params: any = {}, headers = {}) {
  const _meta = { ...envelope({ elicitation: { form: {}, url: {} }, sampling: {}, roots: {} }), ...params._meta };
  return post(url, rpc(method, { ...params, _meta }), { ...modernHeaders(method, params), ...headers });
}

/** Opens a session, and gives a way to post in it. */
export async function openSession(url: string, protocolVersion = LEGACY) {
  const clientInfo = { name: 'raw', version: '1' };
  const { headers, reply } = await post(url, rpc('initialize', { protocolVersion, capabilities: {}, clientInfo }));
  const inSession = { 'mcp-session-id': headers['mcp-session-id'] };
  return {
    result: reply.result,
    inSession,
    post: (body: unknown, more = {}) => post(url, body, { ...inSession, ...more }),
  };
}

/** The round that answers all of a result's questions alike. */
export const answering = (
  { inputRequests, requestState }: any,
  answer: unknown = { action: 'accept', content: {} },
) => ({
  requestState,
  inputResponses: Object.fromEntries(Object.keys(inputRequests).map((key) => [key, answer])),
});
