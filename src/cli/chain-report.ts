import type { Protocol, Side } from '../api/methods.js';
import type { Item } from '../mcp/catalog/items.js';
import type { Handler } from '../router/chains.js';
import type { Target } from '../router/target.js';
import type { App } from '../server/app.js';

/** What runs for one message, in order. */
export interface ChainReport {
  protocol: Protocol;
  from: Side;
  method: string;
  /** The tool, resource or prompt that the message names. */
  item?: string;
  steps: string[];
}

const METHODS = { tool: 'tools/call', resource: 'resources/read', prompt: 'prompts/get' };

const stepsOfTarget = ({ guards, interceptors, where }: Target) => [
  ...guards.map(({ name }) => `${name} (guard)`),
  ...interceptors.map(({ name }) => `${name} (interceptor)`),
  where,
];

const stepsOf = (handlers: readonly Handler[] = []) => handlers.flatMap(({ target }) => stepsOfTarget(target));

/** The chain of each item, and of each method that a handler names. */
export function reportChains({ router }: App, items: readonly Item[]): ChainReport[] {
  const ofItems = items.map(({ kind, key, target }): ChainReport => {
    const method = METHODS[kind];
    const before = stepsOf(router.chains.mcp.client.find('request', method)?.handlers);
    return { protocol: 'mcp', from: 'client', method, item: key, steps: [...before, ...stepsOfTarget(target)] };
  });
  const ofHandlers = (['mcp', 'acp', 'acp2'] as const).flatMap((protocol) =>
    // An MCP server hears only its client.
    (protocol === 'mcp' ? (['client'] as const) : (['client', 'agent'] as const)).flatMap((from) => {
      const chains = router.chains[protocol][from];
      const named = new Map(chains.handlers.map((handler) => [`${handler.kind} ${handler.method}`, handler]));
      return [...named.values()].map(({ kind, method }) => ({
        protocol,
        from,
        method: method === '*' ? `any other ${kind}` : method,
        steps: stepsOf(chains.find(kind, method)?.handlers),
      }));
    }),
  );
  return [...ofItems, ...ofHandlers];
}
