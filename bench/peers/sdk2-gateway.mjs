// A forwarder on SDK v2: the low-level server, and one client for all callers. It checks no arguments of its own.
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Server } from '@modelcontextprotocol/server';
import { info } from './common.mjs';
import { serve } from './sdk2-serve.mjs';
const client = new Client(info);
await client.connect(new StdioClientTransport({ command: process.execPath, args: ['peers/floor.mjs', 'batch'] }));
const { tools } = await client.listTools();
await serve(() => {
  const server = new Server(info, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({ tools }));
  server.setRequestHandler('tools/call', ({ params: { name, arguments: args } }, ctx) =>
    client.request({ method: 'tools/call', params: { name, arguments: args } }, { signal: ctx.mcpReq.signal }),
  );
  return server;
});
