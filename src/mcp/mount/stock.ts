import { toJson } from '../../api/json.js';
import type { Item } from '../items.js';
import type { Registry } from '../registry.js';

const idOf = ({ kind, key }: Item) => `${kind} ${key}`;

/** A mount's share of the catalog. What the app has disabled or removed stays so, whatever the server lists later. */
export class Stock {
  readonly #shelved = new Map<string, Item>();
  readonly #disabled = new Set<string>();
  readonly #removed = new Set<string>();

  constructor(private readonly registry: Registry) {}

  /** Makes the catalog hold `items`, changing only what differs. Gives those whose names others have taken. */
  replace(items: readonly Item[]): Item[] {
    const { registry } = this;
    const wanted = new Map(items.map((item) => [idOf(item), item]));
    for (const [id, old] of this.#shelved) {
      if (registry.shelves[old.kind].get(old.key) !== old) this.#removed.add(id);
      else if (toJson(wanted.get(id)?.listing) === toJson(old.listing)) continue;
      else registry.remove(old.key, old.kind);
      if (!old.enabled) this.#disabled.add(id);
      this.#shelved.delete(id);
    }
    return [...wanted].flatMap(([id, item]) => {
      if (this.#shelved.has(id) || this.#removed.has(id)) return [];
      if (registry.shelves[item.kind].has(item.key)) return [item];
      item.enabled = !this.#disabled.delete(id);
      registry.put(item);
      this.#shelved.set(id, item);
      return [];
    });
  }
}
