// Serves SDK v2 at its best. Over HTTP it is handed a parsed body, and replies with JSON. Variant "session": 2025.
import { createMcpHandler } from '@modelcontextprotocol/server';
import { HTTP, ISSUER, PORT, VARIANT, readJson } from './common.mjs';

export async function serve(factory) {
  if (!HTTP) return (await import('@modelcontextprotocol/server/stdio')).serveStdio(factory);
  const { createServer } = await import('node:http');
  const { randomUUID } = await import('node:crypto');
  const n = await import('@modelcontextprotocol/node');
  const { signIn } = ISSUER ? await import('./sign-in.mjs') : {};
  const host = n.localhostHostValidation(),
    origin = n.localhostOriginValidation(),
    sessions = new Map();
  const stateless = n.toNodeHandler(createMcpHandler(factory));
  const session = VARIANT.includes('session');
  createServer(async (req, res) => {
    if (!host(req, res) || !origin(req, res) || (signIn && !(await signIn(req, res)))) return;
    if (!session) return stateless(req, res, await readJson(req));
    let t = sessions.get(req.headers['mcp-session-id']);
    if (!t) {
      t = new n.NodeStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        enableJsonResponse: true,
        onsessioninitialized: (id) => sessions.set(id, t),
      });
      await factory().connect(t);
    }
    await t.handleRequest(req, res, await readJson(req));
  }).listen(PORT, '127.0.0.1');
}
