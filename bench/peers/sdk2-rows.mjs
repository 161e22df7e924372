import { McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { description, info, rowsSchema, structured } from './common.mjs';
import { serve } from './sdk2-serve.mjs';
import { rows, rowsAsJson } from './work.mjs';
const outputSchema = rowsSchema(z);
await serve(() => {
  const server = new McpServer(info);
  server.registerTool('rows', { description }, async () => structured({ rows }));
  server.registerTool('typed_rows', { description, outputSchema }, async () => structured({ rows: rowsAsJson() }));
  return server;
});
