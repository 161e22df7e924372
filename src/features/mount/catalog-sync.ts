import type { ItemKind } from '../../api/built-ins.js';
import { BootError } from '../../api/boot-error.js';
import { messageOf } from '../../common/errors.js';
import { patienceMs } from '../../common/limits.js';
import { Problems } from '../../common/problems.js';
import type { Item } from '../../mcp/catalog/items.js';
import { mayFitUnder } from '../../mcp/catalog/tool-filter.js';
import { within } from '../../util/awaitable.js';
import { Backoff } from './backoff.js';
import type { InstanceOwner } from './instance.js';
import type { LinkedResources } from './linked-resources.js';
import type { MountedItems } from './mounted-items.js';
import type { Upstream } from './upstream.js';
import { itemsOf, type ItemUpstream, resourceItem } from './upstream-items.js';
import { LISTS, UpstreamLists } from './upstream-lists.js';
import { unlistedViews, VIEWS, viewsIn } from './views.js';

/** The longest delay before a list that keeps failing is asked for again. */
const FAILING_LIST_MS = 5 * 60_000;

type SyncedMount = ItemUpstream & InstanceOwner & { readonly items: MountedItems; readonly links: LinkedResources };

/** Keeps the catalog in step with what a mounted server lists. */
export class CatalogSync {
  readonly #lists: UpstreamLists;
  readonly #untilJoined = new Backoff();
  readonly #untilListed = new Backoff(FAILING_LIST_MS);
  #loaded: Promise<unknown> = Promise.resolve();
  #retry: AbortController | undefined;
  #isRefreshDue = false;
  #hasJoined = false;
  #hasStarted = false;

  constructor(
    private readonly mount: SyncedMount,
    private readonly upstream: Upstream,
  ) {
    this.#lists = new UpstreamLists(upstream, mount);
  }

  /** Fills the catalog. An optional server that is down or slow is left to join later. */
  async start(isOptional: boolean): Promise<void> {
    const { mount } = this;
    mount.supplier.server.registry.app.late.add(mount.items);
    const loading = this.#load();
    // Once the start has stopped waiting, what goes wrong can only be a warning.
    const first = () => (this.#hasStarted ? this.#warnOf(loading) : undefined);
    this.#loaded = loading.then(first, first);
    try {
      const patience = patienceMs(mount.settings.limits);
      if (isOptional && !(await within(patience, loading))) throw new Error(`it has not answered in ${patience} ms`);
      this.#refuse(await loading);
    } catch (cause) {
      if (cause instanceof BootError) throw cause;
      if (isOptional) mount.warn(`it will join when it is up: ${messageOf(cause)}`);
      else throw new Error(`The mounted server "${this.upstream.name}" did not start: ${messageOf(cause)}`, { cause });
    }
    this.#hasStarted = true;
  }

  /** Empties the catalog. The server must have been closed. */
  async stop(): Promise<void> {
    const { items, supplier } = this.mount;
    this.#retry?.abort();
    await this.#loaded;
    items.replace([]);
    supplier.server.registry.app.late.delete(items);
  }

  /** Lists are fetched one after another, and a burst of changes costs one more fetch. */
  refresh(): void {
    if (this.#isRefreshDue || this.upstream.hasStopped) return;
    this.#isRefreshDue = true;
    this.#loaded = this.#loaded.then(() => {
      this.#isRefreshDue = false;
      return this.#warnOf(this.#load());
    });
  }

  /** Brings the catalog up to date. Gives the items whose names are taken. */
  async #load(): Promise<Item[]> {
    const { mount } = this;
    this.#retry?.abort();
    await this.#lists.read().catch((error: unknown) => {
      void this.#retryLater();
      throw error;
    });
    const views = await unlistedViews(this.#lists, this.upstream, (message) => mount.warn(message));
    const viewItems = views.map((entry) => resourceItem(mount, entry.uri as string, entry));
    const taken = mount.items.replace([...itemsOf(this.#lists, mount), ...viewItems]);
    this.#declareViews();
    if (this.#hasStarted && !this.#hasJoined) mount.settings.logger.info({}, `${mount.where}: it has joined`);
    this.#hasJoined = true;
    const unread = [...this.#lists.unread].map((list): ItemKind => LISTS[list].kind);
    for (const kind of mount.items.awaited) if (!unread.includes(kind)) this.#arrived(kind);
    if (unread.length > 0) void this.#retryLater();
    return taken;
  }

  #declareViews(): void {
    const { items, prefix, supplier, where } = this.mount;
    const hasViews = viewsIn(this.#lists).length > 0;
    items.extensions = hasViews ? VIEWS : undefined;
    if (!hasViews || !prefix) return;
    const message = `has views, whose calls to its tools will fail, since they know nothing of the prefix "${prefix}". Mount it without one.`;
    supplier.server.warnings.addForeign({ code: 'VIEW_BEHIND_PREFIX', where, message });
  }

  async #retryLater(): Promise<void> {
    if (this.upstream.hasStopped) return;
    const { signal } = (this.#retry = new AbortController());
    await (this.#hasJoined ? this.#untilListed : this.#untilJoined).wait(signal);
    if (!signal.aborted) this.refresh();
  }

  /** Names could not be checked while their list was awaited, and a misspelt one would leave an item exposed. */
  #arrived(kind: ItemKind): void {
    const { items, prefix, supplier } = this.mount;
    items.awaited.delete(kind);
    if (!this.#hasStarted) return;
    const patterns = kind === 'tool' ? supplier.server.registry.unmatchedPatterns() : [];
    const removed = items.withheld(kind);
    const unmatched = patterns.filter((pattern) => mayFitUnder(prefix, pattern) && !removed.includes(pattern));
    for (const name of [...items.unknown(kind), ...unmatched])
      this.mount.warn(`it has no ${kind} "${name}", which the app hides or filters. Check its spelling.`);
  }

  /** At the start a taken name is an error, unless it is a URI that two mounts share, which no option could change. */
  #refuse(taken: Item[]): void {
    const { where, links, supplier } = this.mount;
    const problems = new Problems();
    for (const item of taken) {
      const { kind, key } = item;
      const holder = supplier.server.registry.get(kind, key);
      const fix = kind === 'resource' ? 'Give the other one another URI' : 'Give the mount a `prefix`';
      if (kind === 'resource' && holder && links.isMounted(holder)) this.#leaveOut(item);
      else problems.add('DUPLICATE_NAME', where, `has the ${kind} "${key}", which is taken. ${fix}.`);
    }
    problems.check();
  }

  #leaveOut({ kind, key }: Item): void {
    this.mount.warn(`the ${kind} "${key}" is left out: its name is taken`);
  }

  async #warnOf(loading: Promise<Item[]>): Promise<void> {
    try {
      for (const item of await loading) this.#leaveOut(item);
    } catch (error) {
      const state = this.#hasJoined ? 'its lists could not be read again' : 'it will join when it is up';
      if (!this.upstream.hasStopped) this.mount.warn(`${state}: ${messageOf(error)}`);
    }
  }
}
