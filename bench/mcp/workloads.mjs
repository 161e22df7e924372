// The requests that the driver sends, each with the check of its reply.
import { rows, sum } from '../peers/work.mjs';

export const LEGACY = '2025-11-25';
export const MODERN = '2026-07-28';
const CLIENT = { name: 'drive', version: '1.0.0' };

const items = Array.from({ length: 20 }, (_, i) => ({ sku: `SKU-${1000 + i}`, quantity: 1 + (i % 5), price: 2.5 * i }));
const order = { customer: { name: 'Ada Lovelace', email: 'ada@example.com' }, items, priority: 'high' };
const textOf = (reply) => reply.result?.content?.[0]?.text;

/** Checks that a reply has this data both as text and as structured content. */
function holding(data) {
  const json = JSON.stringify(data);
  return (reply) => textOf(reply) === json && JSON.stringify(reply.result.structuredContent) === json;
}

/** The requests for one era, to a server that offers this many tools. */
export function workloadsFor(era, tools) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientInfo': CLIENT,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  // The params are serialised once, so that the driver stays cheaper than what it measures.
  function request(method, params, check) {
    const json = JSON.stringify(era === MODERN ? { ...params, _meta } : params);
    const body = (id) => `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${json}}`;
    return { method, name: params.name, check, body };
  }
  const tool = (name, args, check) => request('tools/call', { name, arguments: args }, check);

  return {
    initialize: request(
      'initialize',
      { protocolVersion: LEGACY, capabilities: {}, clientInfo: CLIENT },
      ({ result }) => result?.protocolVersion === LEGACY,
    ),
    list: request(
      'tools/list',
      {},
      ({ result }) => result?.tools?.length === tools && result.tools.every((one) => one.inputSchema.type === 'object'),
    ),
    echo: tool('echo', { message: 'hello, world' }, (reply) => textOf(reply) === 'hello, world'),
    order: tool('order', order, holding(sum(order))),
    rows: tool('rows', {}, holding({ rows })),
    typedRows: tool('typed_rows', {}, holding({ rows })),
    // Libraries lay the text out in different ways.
    invoice: tool(
      'getInvoice',
      { id: rows[7].id, currency: 'EUR' },
      (reply) => !reply.result?.isError && JSON.stringify(JSON.parse(textOf(reply))) === JSON.stringify(rows[7]),
    ),
    badOrder: tool(
      'order',
      { ...order, items: [...items.slice(1), { ...items[0], quantity: 0 }] },
      (reply) =>
        (reply.result?.isError === true || reply.error?.code === -32602) && JSON.stringify(reply).includes('quantity'),
    ),
  };
}
