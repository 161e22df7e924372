import { fromOpenAPI } from 'fastmcp/openapi';
import { PORT, info } from './common.mjs';
const server = await fromOpenAPI({ ...info, spec: 'invoices.json', baseUrl: process.env.BENCH_API });
await server.start({
  transportType: 'httpStream',
  httpStream: { host: '127.0.0.1', port: PORT, enableJsonResponse: true },
});
