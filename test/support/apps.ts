import { createServer, type ServerOptions } from 'ferrule';
import { createTestApp, type TestAppOptions } from 'ferrule/testing';
import { closing } from './clean-up.js';
import { memoryLogger } from './logger.js';
import { type ModuleLike, moduleOf } from './modules.js';

/** An app in memory, which closes with the test. */
export function start(module: ModuleLike, options: TestAppOptions = {}) {
  return closing(createTestApp(moduleOf(module), { logger: memoryLogger(), ...options }));
}

/** An app on a loopback port, which closes with the test. */
export async function listen(module: ModuleLike, options: ServerOptions = {}, port = 0) {
  const server = closing(createServer(moduleOf(module), { logger: memoryLogger(), ...options }));
  return { server, ...(await server.listen({ port })) };
}

/** The names of the tools that an app lists. */
export const toolNames = async (app: any): Promise<string[]> => (await app.listTools()).map(({ name }: any) => name);
