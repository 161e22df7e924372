import type { ItemKind } from '../../api/built-ins.js';
import type { ItemRegistry } from '../../mcp/catalog/item-registry.js';
import type { ItemChange, LateItems } from '../../mcp/catalog/item-table.js';
import type { Item } from '../../mcp/catalog/items.js';
import { type JsonObject, toJson } from '../../util/json.js';

type Key = Pick<Item, 'kind' | 'key'>;

const idOf = ({ kind, key }: Key) => `${kind} ${key}`;

/**
 * A mount's items in the catalog. One that the app has disabled or removed stays so, whatever the server lists later.
 */
export class MountedItems implements LateItems {
  /** The kinds of which the server may have items that it has not listed yet. */
  readonly awaited = new Set<ItemKind>(['tool', 'prompt', 'resource']);
  extensions: JsonObject | undefined;
  #offered = new Map<string, Item>();
  readonly #listed = new Map<string, Item>();
  readonly #withheld = new Map<string, Key & { isRemoved: boolean; isKnown: boolean }>();

  constructor(
    private readonly registry: ItemRegistry,
    private readonly prefix: string,
  ) {}

  awaitedPrefix(kind: ItemKind): string | undefined {
    if (!this.awaited.has(kind)) return undefined;
    return kind === 'resource' ? '' : this.prefix;
  }

  offers(kind: ItemKind, key: string): boolean {
    return this.#offered.has(idOf({ kind, key }));
  }

  hold(kind: ItemKind, key: string, change: ItemChange, isKnown: boolean): void {
    const id = idOf({ kind, key });
    if (this.#withheld.get(id)?.isRemoved) return;
    if (change === 'enable') this.#withheld.delete(id);
    else this.#withheld.set(id, { kind, key, isRemoved: change === 'remove', isKnown });
    if (change === 'remove') this.#listed.delete(id);
  }

  /** Whether an item of the catalog is this mount's. */
  has(item: Item): boolean {
    return this.#listed.get(idOf(item)) === item;
  }

  /** The keys of a kind that the app has disabled or removed. */
  withheld(kind: ItemKind): string[] {
    return [...this.#withheld.values()].filter((held) => held.kind === kind).map(({ key }) => key);
  }

  /** Those of them that named no item at the time, and that the server does not list either. */
  unknown(kind: ItemKind): string[] {
    return this.withheld(kind).filter(
      (key) => !this.#withheld.get(idOf({ kind, key }))?.isKnown && !this.offers(kind, key),
    );
  }

  /** Makes the catalog hold `items`, changing only what differs. Gives those whose names others have taken. */
  replace(items: readonly Item[]): Item[] {
    const { registry } = this;
    const offered = (this.#offered = new Map(items.map((item) => [idOf(item), item])));
    for (const [id, old] of this.#listed) {
      if (toJson(offered.get(id)?.listing) === toJson(old.listing)) continue;
      registry.app.drop(old);
      this.#listed.delete(id);
    }
    return [...offered].flatMap(([id, item]) => {
      const withheld = this.#withheld.get(id);
      if (this.#listed.has(id) || withheld?.isRemoved) return [];
      if (registry.app.byKind[item.kind].has(item.key)) return [item];
      item.enabled = !withheld;
      registry.add(item);
      this.#listed.set(id, item);
      return [];
    });
  }
}
