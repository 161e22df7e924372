// The tools on SDK v2. Their schemas are built once, at module scope: the SDK's best case.
import { McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { description, info, structured, text, zodSchemas } from './common.mjs';
import { sum } from './work.mjs';
const s = zodSchemas(z);
async function progress({ steps }, ctx) {
  for (let i = 1; i <= steps; i++)
    await ctx.mcpReq.notify({
      method: 'notifications/progress',
      params: { progressToken: ctx.mcpReq._meta.progressToken, progress: i, total: steps },
    });
  return text('done');
}
export function factory() {
  const server = new McpServer(info);
  server.registerTool('echo', { description, inputSchema: s.echo }, async ({ message }) => text(message));
  server.registerTool('order', { description, inputSchema: s.order, outputSchema: s.out }, async (a) =>
    structured(sum(a)),
  );
  server.registerTool('progress', { description, inputSchema: s.progress }, progress);
  for (const [name, inputSchema] of s.fillers)
    server.registerTool(name, { description, inputSchema }, async () => text('ok'));
  return server;
}
