import type { AcpProtocol, Protocol, Side } from '../api/methods.js';
import type { SchemaSource } from '../api/schema-source.js';
import { checkOptionNames } from '../common/option-names.js';
import type { Problems } from '../common/problems.js';
import type { Plan } from '../schema/plan.js';
import { Chains, type Handler } from './chains.js';
import type { Route } from './target.js';
import type { MessageKind, Vocabulary } from './vocabulary.js';

const PROTOCOLS: readonly Protocol[] = ['mcp', 'acp', 'acp2'];
const DECORATORS = { request: '@OnRequest', notification: '@OnNotification' };

/** What the router needs from the rest of the app. */
export interface RouterParts {
  vocabularies: Record<Protocol, Vocabulary>;
  compileInput: (source: SchemaSource, where: string) => Plan;
  problems: Problems;
}

/** An app's handler chains for every protocol and sender, built once. */
export class Router {
  readonly chains: Record<Protocol, Record<Side, Chains>>;
  /** For each version of ACP, the classes that keep the module from speaking it. */
  readonly obstacles: Record<AcpProtocol, string[]>;

  constructor(
    routes: readonly Route[],
    private readonly parts: RouterParts,
  ) {
    const declared = routes.filter((route): route is Route<MessageKind> => route.kind in DECORATORS);
    const handlers = declared.map((route) => this.#handler(route));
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

    // A class whose rules exist for one version only would be bypassed in the other.
    const servicesFor = (protocol: AcpProtocol) =>
      new Set(declared.filter((_, at) => handlers[at]?.protocols.includes(protocol)).map(({ service }) => service));
    const [v1, v2] = [servicesFor('acp'), servicesFor('acp2')];
    this.obstacles = {
      acp: [...v2].filter((service) => !v1.has(service)).map(({ name }) => name),
      acp2: [...v1].filter((service) => !v2.has(service)).map(({ name }) => name),
    };
    const { acp: onlyV2, acp2: onlyV1 } = this.obstacles;
    if (onlyV1.length > 0 && onlyV2.length > 0) {
      const message = `handles only ACP v1, and ${onlyV2.join(', ')} only v2, so the module speaks neither. Give one of them handlers for the other version too.`;
      parts.problems.add('NO_ACP_VERSION', onlyV1.join(', '), message);
    }
  }

  #handler(route: Route<MessageKind>): Handler {
    const { kind, method, options, target } = route;
    checkOptionNames(options, ['protocol', 'from', 'input'], target.where, this.parts.problems);
    const input = options.input && this.parts.compileInput(options.input, target.where);
    const protocols = this.#protocolsOf(route);
    if (method !== '*') for (const protocol of protocols) this.#checkFit(route, protocol);
    return { kind, method, protocols, from: options.from, target, input };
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
