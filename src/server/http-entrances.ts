import type { IncomingMessage, ServerResponse } from 'node:http';
import { Problems } from '../common/problems.js';
import type { Tap } from '../rpc/tap.js';
import { andThen, type Awaitable } from '../util/awaitable.js';
import type { App } from './app.js';
import type { HttpHost, ListenOptions } from './http-host.js';
import type { Lifecycle } from './lifecycle.js';
import type { ServerOptions } from './options.js';

/** A server's `listen`, `handler` and `fetch`. The HTTP code is imported here, so a stdio server starts without it. */
export function httpEntrances(app: App, options: ServerOptions, lifecycle: Lifecycle, tap?: () => Tap) {
  if (!options.auth) refuseScopes(app);
  let host: Awaitable<HttpHost> = import('./http-host.js').then(
    ({ HttpHost }) => (host = new HttpHost(app, options, lifecycle, tap)),
  );
  return {
    listen: async (where: ListenOptions) => (await host).listen(where),
    handler: (request: IncomingMessage, response: ServerResponse) =>
      void andThen(host, (ready) => ready.handler(request, response)),
    fetch: async (request: Request) => (await host).fetch(request),
  };
}

/** Throws if an item has scopes, which need `auth`. An item that is added later gets a warning instead. */
function refuseScopes({ registry, warnings }: App): void {
  const problems = new Problems();
  const fix = 'Give createServer the `auth` option.';
  for (const { scopes, target } of (['tool', 'resource', 'prompt'] as const).flatMap((kind) => registry.all(kind)))
    if (scopes.length > 0)
      problems.add('SCOPES_WITHOUT_AUTH', target.where, `has scopes, but nothing checks tokens. ${fix}`);
  problems.check();
  registry.onAdded.add(({ scopes, target }) => {
    const message = `has scopes, but nothing checks tokens, so every call over HTTP is refused. ${fix}`;
    if (scopes.length > 0) warnings.add('UNCHECKABLE_SCOPES', target.where, message);
  });
}
