import { toJson } from '../../util/json.js';
import type { Item } from '../../mcp/catalog/items.js';
import type { ItemRegistry } from '../../mcp/catalog/item-registry.js';

const idOf = ({ kind, key }: Item) => `${kind} ${key}`;

/**
 * A mount's items in the catalog. One that the app has disabled or removed stays so, whatever the server lists later.
 */
export class MountedItems {
  readonly #listed = new Map<string, Item>();
  readonly #disabled = new Set<string>();
  readonly #removed = new Set<string>();

  constructor(private readonly registry: ItemRegistry) {}

  /** Makes the catalog hold `items`, changing only what differs. Gives those whose names others have taken. */
  replace(items: readonly Item[]): Item[] {
    const { registry } = this;
    const wanted = new Map(items.map((item) => [idOf(item), item]));
    for (const [id, old] of this.#listed) {
      if (registry.app.byKind[old.kind].get(old.key) !== old) this.#removed.add(id);
      else if (toJson(wanted.get(id)?.listing) === toJson(old.listing)) continue;
      else registry.app.remove(old.key, old.kind, 'mount');
      if (!old.enabled) this.#disabled.add(id);
      this.#listed.delete(id);
    }
    return [...wanted].flatMap(([id, item]) => {
      if (this.#listed.has(id) || this.#removed.has(id)) return [];
      if (registry.app.byKind[item.kind].has(item.key)) return [item];
      item.enabled = !this.#disabled.delete(id);
      registry.add(item);
      this.#listed.set(id, item);
      return [];
    });
  }
}
