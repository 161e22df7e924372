import { isSigningIn, signIn, signingInThroughUs } from '../acp/pipeline/terminal-sign-in.js';
import type { HostedChain } from './acp-host.js';
import { agentFrontend, proxyFrontend } from './frontends.js';
import type { AcpListenOptions } from './options.js';

/** The two ways to serve a chain. */
interface AcpListen {
  (): Promise<void>;
  (where: AcpListenOptions): Promise<{ url: string }>;
  (where?: AcpListenOptions): Promise<unknown>;
}

/** If the editor only wants to sign in, the agent's command does that. */
function listenOnStdio({ role, components, settings, lifecycle }: HostedChain): Promise<void> {
  if (role === 'proxy') return lifecycle.listenOnStdio(proxyFrontend(components, settings));
  const command = components.at(-1)?.command;
  if (command && isSigningIn()) return signIn(command);
  const row = components.map((component) => (component.command ? signingInThroughUs(component) : component));
  return lifecycle.listenOnStdio(agentFrontend(row, settings));
}

/** A chain's `listen`. The HTTP code is imported here, so that a chain on stdio starts without it. */
export function acpListen(chain: HostedChain): AcpListen {
  const listen = async (where?: AcpListenOptions) =>
    where ? (await import('./acp-host.js')).listenOnNetwork(chain, where) : listenOnStdio(chain);
  return listen as AcpListen;
}
