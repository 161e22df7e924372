import { MAX_TIMER_MS } from '../../common/limits.js';
import type { PeerSettings } from '../../rpc/peer.js';
import { type Command, commandName, toSpec } from '../../transport/command.js';
import { isLoopback } from '../../transport/http.js';
import type { Link } from '../../transport/link.js';
import type { RemoteSpec } from '../../transport/remote.js';
import type { Component } from './component.js';

/** A proxy may spend all of `limits.shutdownMs` on its open requests, and needs this much more to stop its services. */
const PROXY_STOP_MS = 1000;

/** A program outside this process, and the link to it. */
export interface Reached {
  readonly link: Link & { stopPausing?(): void };
  /** Resolves when it has ended, to the rest of a sentence that says how. */
  readonly ended: Promise<string>;
  close(): Promise<void>;
}

/** How to reach an agent or a proxy that runs outside this process. */
export interface FarEnd extends Omit<Component, 'start'> {
  reach(role: 'agent' | 'proxy', settings: PeerSettings, signal: AbortSignal): Promise<Reached>;
}

/** A child process. */
export function childEnd(command: Command): FarEnd {
  const spec = toSpec(command);
  return {
    name: commandName(spec),
    command: spec,
    async reach(role, { limits }) {
      const { Child } = await import('../../transport/child.js');
      const shutdownMs = Math.min(limits.shutdownMs + (role === 'proxy' ? PROXY_STOP_MS : 0), MAX_TIMER_MS);
      return new Child(spec, { ...limits, shutdownMs });
    },
  };
}

/** A server. Its name leaves out the query, which may hold a secret. */
export function remoteEnd(remote: RemoteSpec): FarEnd {
  const { protocol, host, hostname, pathname } = remote.url;
  return {
    name: host + pathname,
    isElsewhere: !isLoopback(hostname),
    async reach(role, settings, signal) {
      // Over HTTP nothing can be sent before the reply to `initialize`, and a proxy must first ask its successor.
      if (role === 'agent' && protocol.startsWith('http'))
        return new (await import('../network/http-client.js')).HttpClient(remote, settings.limits);
      return (await import('../network/web-socket-client.js')).dial(remote, settings, signal);
    },
  };
}
