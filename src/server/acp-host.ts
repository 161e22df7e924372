import { randomUUID } from 'node:crypto';
import { AcpEndpoint } from '../acp/network/endpoint.js';
import type { Component } from '../acp/pipeline/component.js';
import type { ChainSettings } from '../acp/pipeline/conductor.js';
import { withoutTerminalMethods } from '../acp/pipeline/terminal-sign-in.js';
import { ResourceServer } from '../auth/resource-server.js';
import type { HeldMemory } from '../common/held-memory.js';
import { checkOptionNames } from '../common/option-names.js';
import { Problems } from '../common/problems.js';
import { listenOnPort } from '../transport/http-listener.js';
import { acceptWebSocket } from '../transport/web-socket.js';
import { refuseInWorkerd } from '../util/workerd.js';
import { agentFrontend, proxyFrontend } from './frontends.js';
import type { Lifecycle } from './lifecycle.js';
import { type AcpListenOptions, checkAccessOptions, type ServerOptions } from './options.js';
import { servePublicPage } from './public-pages.js';

const PATH = '/acp';

/** ACP gives a WebSocket an id too, though no request takes it. */
const handshake = () => ({ subprotocol: 'acp', header: `Acp-Connection-Id: ${randomUUID()}` });

/** A row of components that each connection gets a running copy of. */
export interface HostedChain {
  readonly name: string;
  readonly role: 'agent' | 'proxy';
  readonly components: readonly Component[];
  readonly settings: ChainSettings;
  readonly lifecycle: Lifecycle;
  /** A server's options, which hold wherever it is served. */
  readonly options?: ServerOptions;
  readonly held?: HeldMemory;
}

function check(where: AcpListenOptions): void {
  const problems = new Problems();
  checkOptionNames(where, ['port', 'host', 'auth', 'allowedHosts', 'allowedOrigins'], 'listen', problems);
  problems.check();
  const { port, auth } = where as Partial<AcpListenOptions>;
  if (port === undefined) problems.add('BAD_OPTION', 'listen', 'has no `port`. Give one, or 0 for any that is free.');
  if (auth === undefined)
    problems.add('BAD_OPTION', 'listen', 'has no `auth`, which is needed even on loopback: an agent runs commands.');
  problems.check();
}

/** Serves ACP over HTTP and WebSocket, until the chain's lifecycle closes. */
export async function listenOnNetwork(chain: HostedChain, where: AcpListenOptions): Promise<{ url: string }> {
  refuseInWorkerd('listen on a port', 'Run agents under Node.');
  check(where);
  const { name, role, components, settings, lifecycle, options = {}, held } = chain;
  const { auth, allowedHosts = options.allowedHosts, allowedOrigins = options.allowedOrigins } = where;
  const problems = new Problems();
  checkAccessOptions({ auth, allowedHosts, allowedOrigins }, problems);
  problems.check();

  const authenticator = new ResourceServer(auth, name, settings.logger, 'acp');
  const row = components.map((component) => (component.command ? withoutTerminalMethods(component) : component));
  const endpoint = new AcpEndpoint({
    ...{ settings, held, authenticator, allowedHosts, allowedOrigins },
    rateLimit: options.rateLimit,
    publicUrl: auth.resource,
    frontendFor: (origin) => (peer, fail) => {
      const chain = (role === 'agent' ? agentFrontend : proxyFrontend)(row, settings, origin.auth)(peer, fail);
      return { drain: () => chain.finishTurns(), close: (deadline) => chain.close(deadline) };
    },
  });
  const pages = {
    healthPath: options.healthPath ?? '/health',
    health: () => Promise.resolve(lifecycle.isClosing ? 'draining' : 'ok'),
    metadata: authenticator.metadata,
  };

  await lifecycle.start();
  const listener = await listenOnPort(
    where,
    (http) => servePublicPage(http, pages) || endpoint.handle(http, PATH),
    (upgrade) =>
      void endpoint.upgrade(upgrade, PATH, (origin, onLink, budgets) =>
        acceptWebSocket(upgrade, handshake(), origin, settings.limits, budgets, onLink),
      ),
  );
  if (lifecycle.isClosing) {
    await listener.close();
    throw new Error('It was closed before it could listen');
  }
  // The port stays open while requests drain, since the answer to a dialog comes by a new request.
  lifecycle.add(() => endpoint.close().then(() => listener.close()));
  lifecycle.hearSignals();
  return { url: listener.origin + PATH };
}
