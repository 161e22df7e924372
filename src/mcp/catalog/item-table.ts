import type { JsonObject } from '../../util/json.js';
import type { ItemKind } from '../../api/built-ins.js';
import { Problems } from '../../common/problems.js';
import type { Item } from './items.js';

/** An item of one kind. */
export type ItemOf<Kind extends ItemKind> = Extract<Item, { kind: Kind }>;

/** What an app can do to an item. */
export type ItemChange = 'enable' | 'disable' | 'remove';

/** A source whose items come and go. What the app does to their keys must hold whenever they come. */
export interface LateItems {
  /** The extensions that its items need to have declared. */
  readonly extensions: JsonObject | undefined;
  /** What their keys start with, while it has not said which of a kind it has. */
  awaitedPrefix(kind: ItemKind): string | undefined;
  /** Whether it has an item under a key, even one that is not in the table. */
  offers(kind: ItemKind, key: string): boolean;
  /** Keeps a change. `isKnown` says whether the table had an item under the key. */
  hold(kind: ItemKind, key: string, change: ItemChange, isKnown: boolean): void;
}

/** Tools, resources and prompts by their keys: those of an app, or of one session. */
export class ItemTable {
  readonly byKind: { [Kind in ItemKind]: Map<string, ItemOf<Kind>> } = {
    tool: new Map(),
    resource: new Map(),
    prompt: new Map(),
  };
  /** Counts the changes, so that what was worked out from the table can tell that it is stale. */
  revision = 0;
  readonly late = new Set<LateItems>();
  readonly #unannounced = new Set<ItemKind>();

  constructor(private readonly announce: (kind: ItemKind) => void) {}

  /** Adds an item without announcing it, or reports that its key is taken. */
  declare(item: Item, problems: Problems): void {
    if (this.isFree(item, problems)) (this.byKind[item.kind] as Map<string, Item>).set(item.key, item);
  }

  /** Whether no item has this one's key. If one has, that is reported. */
  isFree({ kind, key, target }: Item, problems: Problems): boolean {
    const taken = this.byKind[kind].get(key);
    if (!taken) return true;
    const fix = kind === 'resource' ? 'another URI' : 'another `name`';
    const message = `is the ${kind} "${key}", as ${taken.target.where} is. Give one of them ${fix}.`;
    problems.add('DUPLICATE_NAME', target.where, message);
    return false;
  }

  /** Throws a `BootError` if its key is taken. */
  add(item: Item): void {
    const problems = new Problems();
    this.declare(item, problems);
    problems.check();
    this.#changed(item.kind);
  }

  /** `caller` names the public method, for the error about an unknown key. */
  remove(key: string, kind: ItemKind, caller: string): void {
    const item = this.#named(key, kind, 'remove', caller);
    if (item) this.drop(item);
  }

  /** Takes out an item that its source no longer has. */
  drop({ kind, key }: Item): void {
    this.byKind[kind].delete(key);
    this.#changed(kind);
  }

  setEnabled(key: string, kind: ItemKind, enabled: boolean): void {
    const change = enabled ? 'enable' : 'disable';
    const item = this.#named(key, kind, change, `Catalog.${change}`);
    if (!item || item.enabled === enabled) return;
    item.enabled = enabled;
    this.#changed(kind);
  }

  /** The end of a sentence about something that names a key which is not here. */
  unknown(key: string, kind: ItemKind): string {
    const known = [...this.byKind[kind].keys()];
    const fix =
      known.length > 0 ? `Use one of: ${known.slice(0, 30).join(', ')}.` : `Add the ${kind}, or remove the name.`;
    return `names "${key}", but there is no such ${kind}. ${fix}`;
  }

  /** The item that a change is for. Each source that may bring its key is told. Throws if the key is nobody's. */
  #named(key: string, kind: ItemKind, change: ItemChange, caller: string): Item | undefined {
    const item = this.byKind[kind].get(key);
    const sources = [...this.late].filter((source) => {
      const prefix = source.awaitedPrefix(kind);
      return (prefix !== undefined && key.startsWith(prefix)) || (item !== undefined && source.offers(kind, key));
    });
    if (!item && sources.length === 0) throw new Error(`${caller} ${this.unknown(key, kind)}`);
    for (const source of sources) source.hold(kind, key, change, item !== undefined);
    return item;
  }

  /** Changes that are made together are announced once. */
  #changed(kind: ItemKind): void {
    this.revision++;
    this.#unannounced.add(kind);
    queueMicrotask(() => {
      if (this.#unannounced.delete(kind)) this.announce(kind);
    });
  }
}
