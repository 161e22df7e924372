import type { Auth } from '../api/built-ins.js';
import type { HttpHeaders } from '../api/context.js';
import { ErrorCode, RpcError } from '../api/errors.js';
import { mcpDialect } from '../mcp/connection.js';
import { MODERN_VERSION } from '../mcp/eras.js';
import type { App } from '../server/app.js';
import { mcpFace } from '../server/faces.js';
import { serve } from '../server/serve.js';
import { peerOn } from '../transport/link.js';
import { memoryLinks } from '../transport/memory.js';
import type { Answers } from './answers.js';
import { testAuth, testHeaders } from './context.js';
import { type Audience, type McpCaller, mcpClient } from './mcp-client.js';

/** Who a client is, and how it answers. */
export interface ClientOptions extends Answers {
  /** By default 2026-07-28. An earlier one opens a session. */
  protocolVersion?: string;
  auth?: Partial<Auth>;
  headers?: HttpHeaders;
  /** Whether it takes tasks, which it follows to their end. By default, only for a tool that requires one. */
  tasks?: boolean;
}

/** Starts an app, and connects to it in memory. */
export async function connectInMemory(
  app: App,
  options: ClientOptions,
  audience?: Audience,
): Promise<McpCaller & { close(): Promise<void> }> {
  const { protocolVersion = MODERN_VERSION } = options;
  const headers = testHeaders(options.headers);
  const release = await app.lease();
  const [serverEnd, clientEnd] = memoryLinks(app.settings.limits);
  const stop = serve(
    Object.assign(serverEnd, { origin: { headers, auth: testAuth(options.auth) } }),
    mcpFace(app),
    app.settings,
    () => undefined,
  );

  const peer = peerOn(
    clientEnd,
    mcpDialect(() => undefined),
    app.settings,
    { onEnd: () => undefined },
  );
  const { caller, inbox, initialize } = mcpClient(peer, protocolVersion, options, audience);
  peer.handler = inbox;
  const close = async () => {
    await stop();
    await release();
    peer.end(new RpcError(ErrorCode.internalError, 'The test app has closed'));
  };
  await initialize().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return { ...caller, close };
}
