// The floor in front of the REST API: one request through node:http, and no checks.
import { createServer, get } from 'node:http';
import { PORT, info, structured } from './common.mjs';

const tools = [{ name: 'getInvoice', inputSchema: { type: 'object' } }];

function whenRead(message, use) {
  let body = '';
  message.on('data', (chunk) => (body += chunk)).on('end', () => use(JSON.parse(body)));
}

createServer((request, response) =>
  whenRead(request, ({ id, method, params }) => {
    function reply(result) {
      const body = JSON.stringify({ jsonrpc: '2.0', id, result });
      response.writeHead(200, { 'content-type': 'application/json', 'content-length': body.length }).end(body);
    }
    if (id === undefined) return response.writeHead(202).end();
    if (method === 'tools/list') return reply({ tools });
    if (method === 'initialize')
      return reply({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: info });
    const { id: invoice, currency } = params.arguments;
    get(`${process.env.BENCH_API}/invoices/${invoice}?currency=${currency}`, (answer) =>
      whenRead(answer, (data) => reply(structured(data))),
    );
  }),
).listen(PORT, '127.0.0.1');
