// Plain HTTP clients of both eras, for what the official one would hide.
import { expect } from 'vitest';
import { bearer, initialize, JSON_HEADERS, modernRequest, TASKS } from './mcp-messages.js';
import { openHttp, type OpenResponse } from './raw-http.js';
import { eventually } from './waiting.js';

/** The result of a request. An error is thrown, with the HTTP status. */
export async function resultOf(pending: Promise<OpenResponse>): Promise<any> {
  const reply = await pending;
  const { result, error } = await reply.next();
  if (error) throw Object.assign(new Error(error.message), error, { status: reply.status });
  return result;
}

/** A client of the 2026 revision. */
export function taskClient(url: string, token = 'ann', capabilities: object = { elicitation: {}, extensions: TASKS }) {
  const post = (method: string, params?: object) => {
    const { message, headers } = modernRequest(method, params, capabilities);
    return openHttp(url, 'POST', { ...headers, ...bearer(token) }, { ...message, id: 1 });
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
      eventually(async () => {
        const task = await get(taskId);
        expect(task).toMatchObject(typeof fields === 'string' ? { status: fields } : fields);
        return task;
      }),
  };
}

let lastId = 0;

/** A session of the 2025 revision, which can be used at any replica's URL. */
export function sessionClient(id: string, token = 'ann') {
  const headers = { ...JSON_HEADERS, ...bearer(token), 'mcp-session-id': id };
  const send = (url: string, message: object) => openHttp(url, 'POST', headers, { jsonrpc: '2.0', ...message });
  return {
    id,
    send,
    request: (url: string, method: string, params = {}) => resultOf(send(url, { id: ++lastId, method, params })),
    call: (url: string, name: string, args = {}, callId = ++lastId) =>
      send(url, { id: callId, method: 'tools/call', params: { name, arguments: args } }),
    stream: (url: string) => openHttp(url, 'GET', headers),
    end: (url: string) => openHttp(url, 'DELETE', headers),
  };
}

/** Opens a session of the 2025 revision. */
export async function openSessionClient(url: string, token = 'ann') {
  const message = initialize({ name: 'wire', version: '1' }, '2025-06-18');
  const reply = openHttp(url, 'POST', { ...JSON_HEADERS, ...bearer(token) }, message);
  await resultOf(reply);
  return sessionClient((await reply).headers['mcp-session-id'], token);
}
