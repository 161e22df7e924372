import type { ItemKind } from '../../api/built-ins.js';
import { Problems } from '../../common/problems.js';
import type { Warnings } from '../../common/warnings.js';
import type { Recipe } from '../../container/recipe.js';
import type { Scope } from '../../container/scope.js';
import type { Call } from '../../router/call.js';
import type { McpCall } from '../call.js';
import { CHANGES, type NotificationBus } from '../subscriptions/notification-bus.js';
import { type ItemOf, ItemTable } from './item-table.js';
import type { Item } from './items.js';
import { fitsPattern, mayFitUnder, passesFilter, type ToolFilter } from './tool-filter.js';
import { hrefOf } from './uri-spellings.js';

/** What a registry is made from. */
export interface RegistryParts {
  readonly filter: ToolFilter;
  readonly bus: NotificationBus;
  /** The kinds of item that can be added once the app runs. */
  readonly growing: readonly ItemKind[];
  /** The session-scoped services that have a `SessionCatalog`, or depend on one that has. */
  readonly sessionSuppliers: readonly Recipe[];
}

/** Resources that are in no list, and that only some callers know of. */
export interface UnlistedResources {
  /** The one to serve at a URI, in place of whatever the catalog has there. Its guards are still to be asked. */
  find(uri: string, call: McpCall): ItemOf<'resource'> | undefined;
}

/** All that an app offers: its own items, and each session's. */
export class ItemRegistry {
  readonly app: ItemTable;
  readonly growing: readonly ItemKind[];
  readonly sessionSuppliers: readonly Recipe[];
  /** Each hears of every item that is added while the app runs. */
  readonly onAdded = new Set<(item: Item) => void>();
  unlisted: UnlistedResources | undefined;
  readonly #ofSessions = new WeakMap<Scope, ItemTable>();
  /** The run of the app that added an item. */
  readonly #addedIn = new WeakMap<Item, Scope>();
  readonly #hrefs = new WeakMap<Item, string>();

  constructor(private readonly parts: RegistryParts) {
    this.app = new ItemTable((kind) => parts.bus.notify(CHANGES[`${kind}s`]));
    this.growing = parts.growing;
    this.sessionSuppliers = parts.sessionSuppliers;
  }

  /** The items of the session that a scope holds. */
  ofSession(scope: Scope): ItemTable {
    const table =
      this.#ofSessions.get(scope) ?? new ItemTable((kind) => this.parts.bus.notifySession(scope, CHANGES[`${kind}s`]));
    this.#ofSessions.set(scope, table);
    return table;
  }

  /** Adds an item for everyone. It replaces one of the same key that a `run` other than this one added. */
  add(item: Item, run?: Scope): void {
    const earlier = this.app.byKind[item.kind].get(item.key);
    const earlierRun = earlier && this.#addedIn.get(earlier);
    if (run && earlierRun && earlierRun !== run) this.app.drop(earlier);
    this.app.add(item);
    if (run) this.#addedIn.set(item, run);
    for (const listener of this.onAdded) listener(item);
  }

  /** Adds an item for one session. It may not take the key of one of the app's, whose guards it would escape. */
  addToSession(item: Item, scope: Scope): void {
    const problems = new Problems();
    this.app.isFree(item, problems);
    problems.check();
    this.ofSession(scope).add(item);
    for (const listener of this.onAdded) listener(item);
  }

  /** Whether an item is enabled and passes the filter. */
  offers({ kind, key, enabled }: Item): boolean {
    return enabled && (kind !== 'tool' || passesFilter(key, this.parts.filter));
  }

  /** The item with a key, on offer or not. With a call, that may be one of its session's. */
  get<Kind extends ItemKind>(kind: Kind, key: string, call?: Call): ItemOf<Kind> | undefined {
    return this.app.byKind[kind].get(key) ?? this.#tableOf(call)?.byKind[kind].get(key);
  }

  /** The resource or template that a client names, as it is listed or as its `href`. It may not be on offer. */
  resourceNamed(uri: string, call: Call): ItemOf<'resource'> | undefined {
    return this.get('resource', uri, call) ?? this.all('resource', call).find((item) => this.#hrefOf(item) === uri);
  }

  /** An item, if it is on offer. */
  find<Kind extends ItemKind>(kind: Kind, key: string, call?: Call): ItemOf<Kind> | undefined {
    const item = this.get(kind, key, call);
    return item && this.offers(item) ? item : undefined;
  }

  /** The items of a kind, on offer or not: the app's in the order written, and then the session's. */
  all<Kind extends ItemKind>(kind: Kind, call?: Call): ItemOf<Kind>[] {
    const ofApp = this.app.byKind[kind];
    const ofSession = [...(this.#tableOf(call)?.byKind[kind].values() ?? [])];
    return [...ofApp.values(), ...ofSession.filter(({ key }) => !ofApp.has(key))];
  }

  /** The items of a kind that are on offer. */
  list<Kind extends ItemKind>(kind: Kind, call?: Call): ItemOf<Kind>[] {
    return this.all(kind, call).filter((item) => this.offers(item));
  }

  /** A misspelt name in a deny list would leave the tool exposed. One may also be meant for a session's tool. */
  checkFilter(problems: Problems, warnings: Warnings): void {
    const unmatched = this.unmatchedPatterns();
    const { only, except } = this.parts.filter;
    for (const [list, patterns = []] of Object.entries({ only, except })) {
      for (const pattern of patterns.filter((one) => unmatched.includes(one))) {
        const where = `options.tools.${list}`;
        if (this.sessionSuppliers.length === 0) problems.add('UNKNOWN_NAME', where, this.app.unknown(pattern, 'tool'));
        else if (list === 'except') {
          const message = `names "${pattern}", which no tool of the app's fits. Check its spelling, unless it is meant for a session's.`;
          warnings.add('UNMATCHED_FILTER', where, message);
        }
      }
    }
  }

  /** The filter's patterns that fit no tool, nor any that is awaited. */
  unmatchedPatterns(): string[] {
    const { only = [], except = [] } = this.parts.filter;
    const names = [...this.app.byKind.tool.keys()];
    const prefixes = [...this.app.late].flatMap((source) => source.awaitedPrefix('tool') ?? []);
    return [...only, ...except].filter(
      (pattern) =>
        !names.some((name) => fitsPattern(name, pattern)) && !prefixes.some((prefix) => mayFitUnder(prefix, pattern)),
    );
  }

  #hrefOf(item: Item): string {
    let href = this.#hrefs.get(item);
    if (href === undefined) this.#hrefs.set(item, (href = hrefOf(item.key)));
    return href;
  }

  #tableOf(call: Call | undefined): ItemTable | undefined {
    const scope = this.sessionSuppliers.length > 0 ? call?.services.sessionScope : undefined;
    return scope && this.#ofSessions.get(scope);
  }
}
