import type { IncomingMessage, ServerResponse } from 'node:http';
import { Problems } from '../common/problems.js';
import { andThen, type Awaitable } from '../util/awaitable.js';
import type { App } from './app.js';
import type { HttpHost, ListenOptions } from './http-host.js';
import type { Lifecycle } from './lifecycle.js';
import type { ServerOptions } from './options.js';

/** A server's three ways into HTTP. Their code is loaded only now, so a stdio server starts without it. */
export function httpEntrances(app: App, options: ServerOptions, lifecycle: Lifecycle) {
  if (!options.auth) refuseScopes(app);
  let host: Awaitable<HttpHost> = import('./http-host.js').then(
    ({ HttpHost }) => (host = new HttpHost(app, options, lifecycle)),
  );
  return {
    listen: async (where: ListenOptions) => (await host).listen(where),
    handler: (request: IncomingMessage, response: ServerResponse) =>
      void andThen(host, (ready) => ready.handler(request, response)),
    fetch: async (request: Request) => (await host).fetch(request),
  };
}

function refuseScopes({ registry }: App): void {
  const problems = new Problems();
  const message = 'has scopes, but nothing checks tokens. Give createServer the `auth` option.';
  for (const { scopes, target } of Object.values(registry.byKind).flatMap((shelf) => [...shelf.values()]))
    if (scopes.length > 0) problems.add('SCOPES_WITHOUT_AUTH', target.where, message);
  problems.check();
}
