import { chainOf } from '../acp/pipeline/conductor.js';
import type { Class } from '../api/schema-source.js';
import { disposable } from '../util/disposable.js';
import { acpListen } from './acp-entrances.js';
import { App } from './app.js';
import { moduleComponent, runnable } from './components.js';
import { Lifecycle } from './lifecycle.js';
import { type AcpListenOptions, APP_OPTIONS, type AppOptions } from './options.js';

/** A module, ready to serve as an ACP agent. */
export interface Agent extends AsyncDisposable {
  /** Serves stdio. */
  listen(): Promise<void>;
  /** Serves ACP over HTTP and WebSocket, with a chain for each connection. */
  listen(options: AcpListenOptions): Promise<{ url: string }>;
  close(): Promise<void>;
}

/** Makes an ACP agent of a module that handles `session/prompt`. Throws a `BootError` with every mistake. */
export function createAgent(module: Class, options: AppOptions = {}): Agent {
  const app = new App(module, options, APP_OPTIONS);
  const lifecycle = new Lifecycle(app.settings, (signal) => app.lease(signal));
  const settings = { ...app.settings, trace: options.trace };
  const component = moduleComponent(app, 'agent');
  const agent = {
    listen: acpListen({ name: component.name, role: 'agent', components: [component], settings, lifecycle }),
    close: () => lifecycle.close(),
  };
  return runnable(
    disposable(agent),
    'agent',
    lifecycle.own(options.trace === undefined ? component : chainOf(component.name, [component], settings)),
  );
}
