import type { Component } from '../acp/pipeline/component.js';
import type { Spelling } from '../acp/pipeline/envelope.js';
import { childEnd, type FarEnd, remoteEnd } from '../acp/pipeline/far-end.js';
import { linkedAgent, linkedProxy } from '../acp/pipeline/linked-component.js';
import { withoutTerminalMethods } from '../acp/pipeline/terminal-sign-in.js';
import type { Position } from '../acp/module/endpoint.js';
import { isObject } from '../util/json.js';
import type { PeerSettings } from '../rpc/peer.js';
import type { Command } from '../transport/command.js';
import { type Remote, toRemote } from '../transport/remote.js';
import type { App } from './app.js';

/** What `createServer`, `createAgent` and `createConductor` make. Each can run inside another's chain. */
export interface InProcess {
  listen(): Promise<unknown>;
  close(): Promise<void>;
}

/** An agent or a proxy: an object that runs in this process, a command, or a server. */
export type Program = InProcess | Command | Remote;

const components = new WeakMap<object, { role: 'agent' | 'proxy'; component: Component }>();

/** Registers the component behind an object, so that a chain can run it and users see no extra member. */
export function runnable<T extends object>(object: T, role: 'agent' | 'proxy', component: Component): T {
  components.set(object, { role, component });
  return object;
}

/** The component for what a user gave as an agent or a proxy. */
export function componentOf(
  program: Program,
  role: 'agent' | 'proxy',
  settings: PeerSettings,
  spelling?: Spelling,
): Component {
  const made = typeof program === 'object' ? components.get(program) : undefined;
  if (made?.role === role) return made.component;
  const linked = (end: FarEnd) =>
    role === 'agent' ? linkedAgent(end, settings) : linkedProxy(end, settings, spelling);
  const remote = toRemote(program, role);
  if (remote) return role === 'agent' ? withoutTerminalMethods(linked(remoteEnd(remote))) : linked(remoteEnd(remote));
  const isCommand =
    typeof program === 'string' || Array.isArray(program) || (isObject(program) && typeof program.command === 'string');
  if (isCommand) return linked(childEnd(program as Command));
  const makers =
    role === 'agent'
      ? 'createAgent(Module), or createConductor with an agent'
      : 'createServer(Module), or createConductor without an agent';
  throw new TypeError(
    `The ${role} must be a command, { url }, or made by ${makers}${made ? `. This is ${made.role === 'agent' ? 'an agent' : 'a proxy'}` : ''}`,
  );
}

/** A module as a component. Its services run from its start to its close. */
export function moduleComponent(app: App, role: Position): Component {
  if (role !== 'proxy') app.router.turns.checkFit(role);
  return {
    name: app.settings.info.name,
    async start(neighbours) {
      const { openEndpoint } = await import('../acp/open-endpoint.js');
      const release = await app.lease(neighbours.gaveUp);
      const endpoint = openEndpoint(app, role, neighbours);
      const close = (deadline?: number) => endpoint.close(deadline).then(release);
      return { fromClient: endpoint.fromClient, fromAgent: endpoint.fromAgent, close };
    },
  };
}
