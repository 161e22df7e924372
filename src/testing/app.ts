import type { Auth } from '../api/built-ins.js';
import type { HttpHeaders } from '../api/context.js';
import { ErrorCode, RpcError } from '../api/errors.js';
import type { Class } from '../api/schema-source.js';
import type { Identifier } from '../decorators/module.js';
import { mcpDialect } from '../mcp/connection.js';
import { MODERN_VERSION } from '../mcp/eras.js';
import { App } from '../server/app.js';
import { mcpFace } from '../server/faces.js';
import type { AppOptions } from '../server/options.js';
import { serve } from '../server/serve.js';
import { peerOn } from '../transport/link.js';
import { memoryLinks } from '../transport/memory.js';
import type { Answers } from './answers.js';
import { testAuth } from './context.js';
import { type McpCaller, mcpClient } from './mcp-client.js';
import { serviceOf } from './services.js';

/** The app's options, and who the client is and how it answers. */
export interface TestAppOptions extends AppOptions, Answers {
  /** By default 2026-07-28. An earlier one opens a session. */
  protocolVersion?: string;
  auth?: Partial<Auth>;
  headers?: HttpHeaders;
}

/** A started app, and a client of it. */
export interface TestApp extends McpCaller {
  /** An app-scoped service. */
  get<T>(id: Identifier<T>): T;
  close(): Promise<void>;
}

/** Starts a module with the real router, and connects to it in memory. */
export async function createTestApp(module: Class, options: TestAppOptions = {}): Promise<TestApp> {
  const { protocolVersion = MODERN_VERSION, headers = {} } = options;
  const app = new App(module, options);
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
  const { caller, inbox, initialize } = mcpClient(peer, protocolVersion, options);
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
  return { ...caller, get: (id) => serviceOf(app, id), close };
}
