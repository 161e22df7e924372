import type { AcpProtocol, Protocol, Side } from '../api/methods.js';
import { checkOptionNames } from '../common/option-names.js';
import type { Problems } from '../common/problems.js';
import type { Warnings } from '../common/warnings.js';
import { versionObstacles } from './acp-versions.js';
import { Chains, type Handler } from './chains.js';
import type { Plans } from './plans.js';
import type { Route } from './routes.js';
import type { RuleBook } from './rules.js';
import type { Target } from './target.js';
import { TurnRoutes } from './turn-routes.js';
import type { MessageKind, Vocabulary } from './vocabulary.js';

const PROTOCOLS: readonly Protocol[] = ['mcp', 'acp', 'acp2'];
const DECORATORS = { request: '@OnRequest', notification: '@OnNotification' };

/** What the router needs from the rest of the app. */
export interface RouterParts {
  vocabularies: Record<Protocol, Vocabulary>;
  plans: Plans;
  book: RuleBook;
  problems: Problems;
  warnings: Warnings;
}

const turnHandler = ({ target, service }: Route): Handler => ({
  kind: 'request',
  method: 'session/prompt',
  protocols: ['acp', 'acp2'],
  from: 'client',
  hearsNested: true,
  target,
  service,
  input: undefined,
  wrapsTurn: true,
});

const runsLast = (route: Route) =>
  (route.kind === 'request' || route.kind === 'notification') && route.options.last === true;

/** An app's handler chains for every protocol and sender, built once. */
export class Router {
  readonly chains: Record<Protocol, Record<Side, Chains>>;
  /** For each version of ACP, the classes that keep the module from speaking it. */
  readonly obstacles: Record<AcpProtocol, string[]>;
  readonly turns: TurnRoutes;

  constructor(
    routes: readonly Route[],
    private readonly parts: RouterParts,
  ) {
    const inOrder = routes.toSorted((a, b) => Number(runsLast(a)) - Number(runsLast(b)));
    const handlers = inOrder.flatMap((route) => {
      if (route.kind === 'turn') return turnHandler(route);
      return route.kind in DECORATORS ? this.#handler(route as Route<MessageKind>) : [];
    });
    this.turns = new TurnRoutes(routes, parts.problems);
    for (const { kind, target } of this.turns.all) {
      if (kind === 'turn' || kind === 'session') this.#checkGuards(target, 'session/prompt');
      else if (kind === 'text') this.#checkGuards(target, 'session/update');
    }
    const build = (protocol: Protocol) => {
      const own = handlers.filter(({ protocols }) => protocols.includes(protocol));
      const definitions = own.length > 0 ? parts.vocabularies[protocol]() : [];
      const sentBy = (side: Side) => {
        const hears = ({ from, method, kind }: Handler) => {
          const senders = definitions.filter((known) => known.method === method && known.kind === kind);
          return from ? from === side : senders.length === 0 || senders.some((known) => known.from === side);
        };
        return new Chains(own.filter(hears), definitions, side);
      };
      return { client: sentBy('client'), agent: sentBy('agent') };
    };
    this.chains = { mcp: build('mcp'), acp: build('acp'), acp2: build('acp2') };
    this.obstacles = versionObstacles(handlers, parts);
  }

  #handler(route: Route<MessageKind>): Handler {
    const { kind, method, options, target, service } = route;
    checkOptionNames(options, ['protocol', 'from', 'input', 'nested', 'last'], target.where, this.parts.problems);
    const input = options.input && this.parts.plans.input(options.input, target, this.parts.problems);
    const protocols = this.#protocolsOf(route);
    if (method !== '*') for (const protocol of protocols) this.#checkFit(route, protocol);
    const { from, nested: hearsNested = true } = options;
    if (!hearsNested && (kind !== 'request' || !protocols.includes('mcp')))
      this.parts.problems.add('BAD_OPTION', target.where, 'has `nested`, but only MCP requests nest. Leave it out.');
    const defines = (protocol: Protocol) =>
      this.parts.vocabularies[protocol]().some((known) => known.method === method);
    this.#checkGuards(target, method, () => method === '*' || protocols.some(defines));
    return { kind, method, protocols, from, hearsNested, target, service, input };
  }

  /** A refusal at a handler fails the request, and that may be one which other modules serve too. */
  #checkGuards(target: Target, method: string, isShared = () => true): void {
    const { book, warnings } = this.parts;
    const guarded = book
      .modulesAbove(target.owner)
      .find(({ importers, decorations }) => importers.length > 0 && decorations.guards.length > 0);
    if (!guarded || !isShared()) return;
    const message =
      `handles '${method}' under the guards of ${guarded.name}, so whoever they refuse loses that method for the ` +
      'whole app. Move the handler to a module without guards, or the guards to the root.';
    warnings.add('GUARDED_SHARED_HANDLER', target.where, message);
  }

  #protocolsOf({ method, options: { protocol }, target }: Route<MessageKind>): readonly Protocol[] {
    const { problems, vocabularies } = this.parts;
    if (protocol) {
      if (PROTOCOLS.includes(protocol)) return [protocol];
      problems.add('BAD_OPTION', target.where, `has protocol '${protocol}'. Use 'mcp', 'acp' or 'acp2'.`);
      return [];
    }
    if (method === '*') return PROTOCOLS;
    const defining = (['mcp', 'acp'] as const).filter((name) =>
      vocabularies[name]().some((known) => known.method === method),
    );
    if (defining.length === 1) return defining;
    const cause = defining.length > 0 ? 'both MCP and ACP define' : 'neither MCP nor ACP v1 defines';
    const message = `handles '${method}', which ${cause}. Check its spelling, and add { protocol: 'mcp' }, 'acp' or 'acp2'.`;
    problems.add('PROTOCOL_NEEDED', target.where, message);
    return [];
  }

  /** A handler that could never run is a rule that silently does not hold. */
  #checkFit({ kind, method, options: { from }, target }: Route<MessageKind>, protocol: Protocol): void {
    const refuse = (cause: string) =>
      this.parts.problems.add('WRONG_HANDLER', target.where, `would never run: ${cause}`);
    const named = this.parts.vocabularies[protocol]().filter((known) => known.method === method);
    const fitting = named.filter((known) => known.kind === kind);
    const [definition] = fitting;
    if (named[0] && !definition) refuse(`'${method}' is a ${named[0].kind}. Use ${DECORATORS[named[0].kind]}.`);
    else if (protocol === 'mcp' && (from ?? definition?.from) === 'agent') {
      refuse(`an MCP server hears only what clients send. Remove the handler, or its \`from\`.`);
    } else if (definition && from && !fitting.some((known) => known.from === from)) {
      refuse(`only the ${definition.from} sends '${method}'. Remove \`from\`.`);
    }
  }
}
