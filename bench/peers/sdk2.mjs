// SDK v2. Variants: "session" (2025 sessions), "json" (JSON replies in a session),
// "parsed" (hand the SDK an already parsed body, as express.json() would).
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { HTTP, PORT, VARIANT, description, info, readJson, structured, sum, text, zodSchemas } from './common.mjs';
const s = zodSchemas(z); // built once, at module scope: the SDK's best case
async function progress({ steps }, ctx) {
  for (let i = 1; i <= steps; i++)
    await ctx.mcpReq.notify({
      method: 'notifications/progress',
      params: { progressToken: ctx.mcpReq._meta.progressToken, progress: i, total: steps },
    });
  return text('done');
}
function factory() {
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
if (!HTTP) (await import('@modelcontextprotocol/server/stdio')).serveStdio(factory);
else {
  const { createServer } = await import('node:http');
  const { randomUUID } = await import('node:crypto');
  const n = await import('@modelcontextprotocol/node');
  const host = n.localhostHostValidation(),
    origin = n.localhostOriginValidation(),
    sessions = new Map();
  const stateless = n.toNodeHandler(createMcpHandler(factory));
  const parsed = VARIANT.includes('parsed'),
    session = VARIANT.includes('session');
  createServer(async (req, res) => {
    if (!host(req, res) || !origin(req, res)) return;
    if (!session) return stateless(req, res, parsed ? await readJson(req) : undefined);
    let t = sessions.get(req.headers['mcp-session-id']);
    if (!t) {
      t = new n.NodeStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        enableJsonResponse: VARIANT.includes('json'),
        onsessioninitialized: (id) => sessions.set(id, t),
      });
      await factory().connect(t);
    }
    await t.handleRequest(req, res, await readJson(req));
  }).listen(PORT, '127.0.0.1');
}
