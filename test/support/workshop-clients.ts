// Plain HTTP clients of both eras, for what the official one would hide.
import { expect, onTestFinished, vi } from 'vitest';

export const TASKS = { 'io.modelcontextprotocol/tasks': {} };
export const ACCEPT = { action: 'accept', content: {} };

/** Waits for a condition, however slow the machine. */
export const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

export interface Reply {
  status: number;
  headers: Headers;
  /** The next message of the response, or nothing once it has ended. */
  next(): Promise<any>;
}

async function* messagesOf(response: Response) {
  if (!response.headers.get('content-type')?.includes('event-stream')) {
    const text = await response.text();
    if (text) yield JSON.parse(text);
    return;
  }
  let rest = '';
  for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + text).split('\n');
    rest = lines.pop()!;
    for (const line of lines) if (line.startsWith('data: ')) yield JSON.parse(line.slice(6));
  }
}

export async function http(url: string, method: string, headers: object, message?: object): Promise<Reply> {
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const response = await fetch(url, {
    method,
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
    body: message && JSON.stringify({ jsonrpc: '2.0', ...message }),
    signal: controller.signal,
  });
  const messages = messagesOf(response);
  return { status: response.status, headers: response.headers, next: async () => (await messages.next()).value };
}

/** The result of a request. An error is thrown, with the HTTP status. */
export async function resultOf(pending: Promise<Reply>): Promise<any> {
  const reply = await pending;
  const { result, error } = await reply.next();
  if (error) throw Object.assign(new Error(error.message), error, { status: reply.status });
  return result;
}

/** A client of the 2026 revision. */
export function modern(url: string, token = 'ann', capabilities: object = { elicitation: {}, extensions: TASKS }) {
  const version = '2026-07-28';
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': version,
    'io.modelcontextprotocol/clientCapabilities': capabilities,
  };
  const post = (method: string, params: any = {}) => {
    const name = params.name ?? params.taskId;
    const headers = { 'mcp-protocol-version': version, 'mcp-method': method, ...(name && { 'mcp-name': name }) };
    return http(
      url,
      'POST',
      { ...headers, authorization: `Bearer ${token}` },
      { id: 1, method, params: { ...params, _meta } },
    );
  };
  const request = (method: string, params?: object) => resultOf(post(method, params));
  const call = (name: string, args = {}, more = {}) => request('tools/call', { name, arguments: args, ...more });
  const get = (taskId: string) => request('tasks/get', { taskId });
  return {
    post,
    request,
    call,
    get,
    start: async (name: string, args = {}): Promise<string> => (await call(name, args)).taskId,
    answer: (taskId: string, inputResponses: object) => request('tasks/update', { taskId, inputResponses }),
    cancel: (taskId: string) => request('tasks/cancel', { taskId }),
    /** The task, once it has these fields. */
    reach: (taskId: string, fields: string | object) =>
      until(async () => {
        const task = await get(taskId);
        expect(task).toMatchObject(typeof fields === 'string' ? { status: fields } : fields);
        return task;
      }),
  };
}

let lastId = 0;

/** A session of the 2025 revision, which can be used at any replica's URL. */
export function session(id: string, token = 'ann') {
  const headers = { 'mcp-session-id': id, authorization: `Bearer ${token}` };
  const send = (url: string, message: object) => http(url, 'POST', headers, message);
  return {
    id,
    send,
    request: (url: string, method: string, params = {}) => resultOf(send(url, { id: ++lastId, method, params })),
    call: (url: string, name: string, args = {}, callId = ++lastId) =>
      send(url, { id: callId, method: 'tools/call', params: { name, arguments: args } }),
    stream: (url: string) => http(url, 'GET', headers),
    end: (url: string) => http(url, 'DELETE', headers),
  };
}

export async function initialize(url: string, token = 'ann') {
  const params = {
    protocolVersion: '2025-06-18',
    capabilities: { elicitation: {} },
    clientInfo: { name: 'wire', version: '1' },
  };
  const reply = http(url, 'POST', { authorization: `Bearer ${token}` }, { id: 0, method: 'initialize', params });
  await resultOf(reply);
  return session((await reply).headers.get('mcp-session-id')!, token);
}

export const textOf = (result: any): string => result.content[0].text;
