import { Catalog, type CatalogItem, type ItemKind, type Notifier } from '../../api/built-ins.js';
import type { Context } from '../../api/context.js';
import { Problems } from '../../common/problems.js';
import type { Plans } from '../../router/plans.js';
import type { Route, Target } from '../../router/target.js';
import type { JsonObject } from '../../util/json.js';
import { buildItem, type Declaration, fieldsOf, type Item } from './items.js';

/** Which tools are offered. A hidden tool looks exactly like an unknown one. */
export interface ToolFilter {
  only?: readonly string[];
  except?: readonly string[];
}

type Shelves = { [Kind in ItemKind]: Map<string, Extract<Item, { kind: Kind }>> };

/** All of an app's tools, resources and prompts. Users know it as `Catalog`. */
export class ItemRegistry extends Catalog {
  readonly byKind: Shelves = { tool: new Map(), resource: new Map(), prompt: new Map() };
  /** Counts the changes, so that what was worked out from the catalog can tell that it is stale. */
  revision = 0;
  readonly #unannounced = new Set<ItemKind>();

  constructor(
    private readonly plans: Plans,
    private readonly notifier: Notifier,
    private readonly filter: ToolFilter,
  ) {
    super();
  }

  /** Takes the decorated methods. */
  load(routes: readonly Route[], problems: Problems): void {
    for (const route of routes) {
      const isItem = route.kind === 'tool' || route.kind === 'resource' || route.kind === 'prompt';
      if (isItem) this.#shelve(buildItem(route, this.plans, problems), problems);
    }
    for (const route of routes) {
      if (route.kind === 'list') this.#attachLister(route, problems);
      if (route.kind === 'complete') this.#attachCompleter(route, problems);
    }
  }

  /** A misspelt name in a deny list would leave the tool exposed. */
  checkFilter(problems: Problems): void {
    for (const [list, names] of Object.entries({ only: this.filter.only, except: this.filter.except })) {
      for (const name of names?.filter((listed) => !this.byKind.tool.has(listed)) ?? []) {
        problems.add('UNKNOWN_NAME', `options.tools.${list}`, this.#unknown(name, 'tool'));
      }
    }
  }

  /** Whether an item is enabled and passes the filter. */
  offers({ kind, key, enabled }: Item): boolean {
    const { only, except } = this.filter;
    return enabled && (kind !== 'tool' || ((only?.includes(key) ?? true) && !except?.includes(key)));
  }

  /** An item, if it is on offer. */
  find<Kind extends ItemKind>(kind: Kind, key: string): Extract<Item, { kind: Kind }> | undefined {
    const item = this.byKind[kind].get(key);
    return item && this.offers(item) ? item : undefined;
  }

  /** The items of a kind that are on offer, in the order written. */
  list<Kind extends ItemKind>(kind: Kind): Extract<Item, { kind: Kind }>[] {
    return [...this.byKind[kind].values()].filter((item) => this.offers(item));
  }

  enable(name: string, kind: ItemKind = 'tool'): void {
    this.#switch(name, kind, true);
  }

  disable(name: string, kind: ItemKind = 'tool'): void {
    this.#switch(name, kind, false);
  }

  add(item: CatalogItem<never>): void {
    const target: Target = {
      owner: 'Catalog',
      where: `Catalog.add(${item.name})`,
      name: item.name,
      parameterTypes: [],
      guards: [],
      interceptors: [],
      needsSession: false,
      invoke: (input, call) => item.handler(input as never, call.context(item.name) as Context),
    };
    const problems = new Problems();
    const { kind, uri, handler: _, ...options } = item as object as JsonObject;
    const built = buildItem({ kind, uri, options, target } as Declaration, this.plans, problems);
    problems.check();
    this.put(built);
  }

  /** Adds an item that is already built. Throws a `BootError` if its name is taken. */
  put(item: Item): void {
    const problems = new Problems();
    this.#shelve(item, problems);
    problems.check();
    this.#changed(item.kind);
  }

  remove(name: string, kind: ItemKind = 'tool'): void {
    if (!this.byKind[kind].delete(name)) throw new Error(`Catalog.remove ${this.#unknown(name, kind)}`);
    this.#changed(kind);
  }

  #switch(name: string, kind: ItemKind, enabled: boolean): void {
    const item = this.byKind[kind].get(name);
    if (!item) throw new Error(`Catalog.${enabled ? 'enable' : 'disable'} ${this.#unknown(name, kind)}`);
    if (item.enabled === enabled) return;
    item.enabled = enabled;
    this.#changed(kind);
  }

  /** Changes that are made together are announced once. */
  #changed(kind: ItemKind): void {
    this.revision++;
    this.#unannounced.add(kind);
    queueMicrotask(() => {
      if (this.#unannounced.delete(kind)) this.notifier[`${kind}sChanged`]();
    });
  }

  #shelve(item: Item, problems: Problems): void {
    const shelf = this.byKind[item.kind] as Map<string, Item>;
    const taken = shelf.get(item.key);
    if (!taken) return void shelf.set(item.key, item);
    const fix = item.kind === 'resource' ? 'another URI' : 'another `name`';
    problems.add(
      'DUPLICATE_NAME',
      item.target.where,
      `is the ${item.kind} "${item.key}", as ${taken.target.where} is. Give one of them ${fix}.`,
    );
  }

  #attachLister({ template, target }: Route<'list'>, problems: Problems): void {
    const item = this.byKind.resource.get(template);
    if (!item?.template) return problems.add('UNKNOWN_NAME', target.where, this.#unknown(template, 'resource'));
    if (item.lister)
      problems.add('DUPLICATE_NAME', target.where, `lists ${template}, as ${item.lister.where} does. Keep one.`);
    item.lister = target;
  }

  #attachCompleter(route: Route<'complete'>, problems: Problems): void {
    const { of, argument, target } = route;
    const item = this.byKind.prompt.get(of) ?? this.byKind.resource.get(of);
    if (!item)
      return problems.add('UNKNOWN_NAME', target.where, this.#unknown(of, of.includes('{') ? 'resource' : 'prompt'));
    const names = item.kind === 'resource' ? (item.template?.variables ?? []) : [...fieldsOf(item.inputSchema).keys()];
    const other = item.completers.get(argument);
    if (other) problems.add('DUPLICATE_NAME', target.where, `completes ${argument}, as ${other.where} does. Keep one.`);
    if (!names.includes(argument)) {
      problems.add(
        'UNKNOWN_NAME',
        target.where,
        `completes "${argument}", which ${of} does not take. Use one of: ${names.join(', ')}.`,
      );
    }
    item.completers.set(argument, target);
  }

  #unknown(name: string, kind: ItemKind): string {
    const known = [...this.byKind[kind].keys()];
    return `names "${name}", but there is no such ${kind}. ${known.length > 0 ? `Use one of: ${known.slice(0, 30).join(', ')}.` : `Add the ${kind}, or remove the name.`}`;
  }
}
