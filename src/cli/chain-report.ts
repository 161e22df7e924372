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
  /** The tool, resource, prompt, command, option or kind of text that it is for. */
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

/** What runs beside the chains of ACP, in the versions that the module speaks. `@OnTurn` is in that of a prompt. */
function reportTurns({ turns, chains, obstacles }: App['router']): ChainReport[] {
  return (['acp', 'acp2'] as const).flatMap((protocol) => {
    const row = (from: Side, method: string, item: string | undefined, steps: string[]) =>
      steps.length > 0 && obstacles[protocol].length === 0 ? [{ protocol, from, method, item, steps }] : [];
    const prompt = stepsOf(chains[protocol].client.find('request', 'session/prompt')?.handlers);
    return [
      ...row('client', 'after a set-up', undefined, turns.hooks.flatMap(stepsOfTarget)),
      ...[...turns.commands].flatMap(([name, { target }]) =>
        row('client', 'session/prompt', `/${name}`, [...stepsOfTarget(target), ...prompt]),
      ),
      ...[...turns.options].flatMap(([id, { route }]) =>
        row('client', 'session/set_config_option', id, stepsOfTarget(route.target)),
      ),
      ...[...turns.rewriters].flatMap(([kind, targets]) =>
        row('agent', 'session/update', `${kind} text`, targets.flatMap(stepsOfTarget)),
      ),
    ];
  });
}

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
  return [...ofItems, ...ofHandlers, ...reportTurns(router)];
}
