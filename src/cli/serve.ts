import type { Logger } from '../api/log.js';
import { App } from '../server/app.js';
import { createAgent } from '../server/create-agent.js';
import { createServer } from '../server/create-server.js';
import type { AcpListenOptions } from '../server/options.js';
import type { DocumentFlags } from './document-flags.js';
import { UsageError } from './failure.js';
import { isAgent, type ModuleFile } from './module-exports.js';
import { findProgram } from './programs.js';
import { noteUnusedToken, serveAcp, servePort, takeTokens } from './serve-port.js';
import { note } from './terminal.js';

/** The options of `ferrule run`. */
export interface RunFlags extends DocumentFlags {
  port?: number;
  host?: string;
  watch?: boolean;
  as?: 'server' | 'agent';
  trace?: string;
}

const SILENT: Logger = { debug: () => undefined, info: () => undefined, warn: () => undefined, error: () => undefined };

/** Refuses options that contradict each other. */
export function checkRunFlags(agent: readonly string[], { port, host, as }: RunFlags): void {
  if (host !== undefined && port === undefined) throw new UsageError('--host is for HTTP. Give --port as well.');
  if (as === 'agent' && agent.length > 0) throw new UsageError('An agent cannot wrap another. Leave --as out.');
}

/** The module's warnings and mistakes are left for the boot that serves it, so that each is told once. */
function seemsAgent({ module, options }: ModuleFile): boolean {
  try {
    return isAgent(new App(module, { ...options, logger: SILENT }));
  } catch {
    return false;
  }
}

/** Serves a module as the arguments of `ferrule run` say. It resolves once the module is being served. */
export async function serve(load: () => Promise<ModuleFile>, words: string[], flags: RunFlags): Promise<void> {
  checkRunFlags(words, flags);
  const agent = words.length > 0 ? findProgram(words, 'agent') : undefined;
  const address = flags.port === undefined ? undefined : { port: flags.port, host: flags.host };
  // As it loads, the module may copy the environment for its commands, or add a .env file to it.
  const early = address && takeTokens();
  const { module, options: exported } = await load();
  const tokens = address && takeTokens(early);
  const options = { ...exported, trace: flags.trace ?? exported.trace };

  if (agent) {
    const server = createServer(module, options);
    const listen = (where: AcpListenOptions) => server.wrap(agent, where);
    if (address) return serveAcp({ listen, close: () => server.close() }, address, options, tokens);
    await server.wrap(agent);
  } else if (flags.as ? flags.as === 'agent' : seemsAgent({ module, options })) {
    // An agent takes the options for the network where it listens.
    const { auth, allowedHosts, allowedOrigins, ...others } = options;
    const served = createAgent(module, others);
    if (address) return serveAcp(served, address, { auth, allowedHosts, allowedOrigins }, tokens);
    await served.listen();
  } else if (address) {
    noteUnusedToken(tokens);
    return servePort('MCP', createServer(module, options), address);
  } else await createServer(module, options).listen();
  if (process.stdin.isTTY) note('Serving on stdio, and waiting for a client. To try it by hand, see `ferrule --help`.');
}
