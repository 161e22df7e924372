import { bridge } from '../acp/bridge/bridge.js';
import { chainOf } from '../acp/pipeline/conductor.js';
import type { Spelling } from '../acp/pipeline/envelope.js';
import { checkOptionNames } from '../common/option-names.js';
import { Problems } from '../common/problems.js';
import { disposable } from '../util/disposable.js';
import { acpListen } from './acp-entrances.js';
import { componentOf, type Program, runnable } from './components.js';
import { Lifecycle } from './lifecycle.js';
import { type AcpListenOptions, CONNECTION_OPTIONS, type ConnectionOptions, peerSettings } from './options.js';

/** The options of `createConductor`. */
export interface ConductorOptions extends ConnectionOptions {
  /** From the client's side to the agent's. */
  proxies: readonly Program[];
  /** Without one, the chain is itself a proxy. */
  agent?: Program;
  /** The chain's name in errors and traces. */
  name?: string;
  /** Forces the spelling of the proxy methods for child proxies. By default `'proxy'` is tried, and then `'_proxy'`. */
  spelling?: Spelling;
}

/** A chain of ACP proxies, with or without an agent at its end. */
export interface Conductor extends AsyncDisposable {
  /** Serves stdio. The components start on the first `initialize`. */
  listen(): Promise<void>;
  /** Serves ACP over HTTP and WebSocket, with a chain for each connection. */
  listen(options: AcpListenOptions): Promise<{ url: string }>;
  close(): Promise<void>;
}

/** Joins proxies and an agent, in this process, in child processes or on the network, into one agent or one proxy. */
export function createConductor(options: ConductorOptions): Conductor {
  const { proxies, agent, name = 'conductor', spelling, trace } = options;
  const problems = new Problems();
  checkOptionNames(options, [...CONNECTION_OPTIONS, 'proxies', 'agent', 'name', 'spelling'], 'options', problems);
  const settings = { ...peerSettings(options, problems), trace };
  problems.check();
  const last = agent === undefined ? undefined : componentOf(agent, 'agent', settings);
  const components = [
    ...proxies.map((proxy) => componentOf(proxy, 'proxy', settings, spelling)),
    bridge(settings, last),
    ...(last ? [last] : []),
  ];
  const lifecycle = new Lifecycle(settings);
  const role = agent === undefined ? 'proxy' : 'agent';
  const conductor = {
    listen: acpListen({ name, role, components, settings, lifecycle }),
    close: () => lifecycle.close(),
  };
  return runnable(disposable(conductor), role, lifecycle.own(chainOf(name, components, settings)));
}
