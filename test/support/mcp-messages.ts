export type Headers = Record<string, string>;

const VERSION = '2026-07-28';
let lastId = 0;

/** A request of the 2026 revision, with the headers that it needs over HTTP. */
export function modern(method: string, params: any = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': VERSION,
    'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
    ...params._meta,
  };
  const name = params.name ?? params.uri ?? params.taskId;
  const headers: Headers = { 'mcp-protocol-version': VERSION, 'mcp-method': method, ...(name && { 'mcp-name': name }) };
  return { message: { jsonrpc: '2.0', id: ++lastId, method, params: { ...params, _meta } }, headers };
}

/** The `_meta` of a client that takes tasks. */
export const TAKES_TASKS = {
  'io.modelcontextprotocol/clientCapabilities': {
    elicitation: {},
    extensions: { 'io.modelcontextprotocol/tasks': {} },
  },
};

/** The messages in a body, whether it is JSON or an event stream. */
export function readMessages(body: string): any[] {
  if (body.startsWith('{')) return [JSON.parse(body)];
  return body.split('\n').flatMap((line) => (line.startsWith('data: ') ? [JSON.parse(line.slice(6))] : []));
}
