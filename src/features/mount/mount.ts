import type { ClientCapabilities } from '@modelcontextprotocol/client';
import type { Session } from '../../api/built-ins.js';
import { messageOf } from '../../common/errors.js';
import { Problems } from '../../common/problems.js';
import { OnStart, OnStop } from '../../decorators/module.js';
import type { McpAttempt, McpCall } from '../../mcp/call.js';
import type { Item } from '../../mcp/catalog/items.js';
import { unsealResult } from '../../mcp/eras/modern.js';
import type { ItemSupplier } from '../../mcp/feature.js';
import type { HeldRequest } from '../../mcp/questions/held-request.js';
import { HeldRequests, type HeldWork } from '../../mcp/questions/held-requests.js';
import type { JsonObject } from '../../util/json.js';
import { askable, ServerInstance, type UpstreamRequest } from './instance.js';
import { MountedItems } from './mounted-items.js';
import type { MountOptions } from './options.js';
import { type Source, sourceOf } from './source.js';
import { fetchItems, type ItemUpstream } from './upstream-items.js';

/**
 * The capabilities declared to a server that all callers share. Roots are left out, since the server would apply one
 * caller's roots to everyone.
 */
const SHARED_CAPABILITIES: ClientCapabilities = { elicitation: { form: {}, url: {} }, sampling: { tools: {} } };

const NO_LONGER_WAITS = 'The mounted server no longer waits for this answer. Start the call again.';

/** One mounted server in one running app. */
export class Mount implements ItemUpstream {
  readonly prefix: string;
  readonly #source: Source;
  readonly #isFactory: boolean;
  /** The instance whose lists fill the catalog. It takes every call too, unless the mount has a factory. */
  readonly #main: ServerInstance;
  readonly #bySession = new WeakMap<Session, ServerInstance>();
  readonly #fromFactory = new Set<ServerInstance>();
  readonly #heldRequests: HeldRequests;
  readonly #items: MountedItems;
  readonly #warned = new Set<string>();
  #refreshed: Promise<unknown> = Promise.resolve();
  #isRefreshDue = false;

  constructor(
    options: MountOptions,
    readonly supplier: ItemSupplier,
  ) {
    const { settings, registry } = supplier.server;
    this.prefix = options.prefix ?? '';
    this.#source = sourceOf(options, settings);
    this.#isFactory = options.server !== undefined;
    // Servers list some tools only for a client that can be asked.
    const capabilities = this.#isFactory ? { ...SHARED_CAPABILITIES, roots: {} } : SHARED_CAPABILITIES;
    this.#main = new ServerInstance(this.#source, capabilities, settings, () => this.#refresh());
    this.#heldRequests = new HeldRequests(settings.limits, 'mount', NO_LONGER_WAITS);
    this.#items = new MountedItems(registry);
  }

  get where(): string {
    return `mount(${this.#main.upstream.name})`;
  }

  @OnStart()
  async start(): Promise<void> {
    const loading = this.#load();
    this.#refreshed = loading.catch(() => undefined);
    const taken = await loading.catch(async (cause: unknown) => {
      await this.stop();
      throw new Error(`The mounted server "${this.#main.upstream.name}" did not start: ${messageOf(cause)}`, { cause });
    });
    const problems = new Problems();
    for (const { kind, key } of taken) {
      const fix = kind === 'resource' ? 'Give the other one another URI' : 'Give the mount a `prefix`';
      problems.add('DUPLICATE_NAME', this.where, `has the ${kind} "${key}", which is taken. ${fix}.`);
    }
    if (taken.length > 0) await this.stop();
    problems.check();
  }

  @OnStop()
  async stop(): Promise<void> {
    void this.#heldRequests.close();
    await Promise.all([this.#main, ...this.#fromFactory].map((instance) => this.#close(instance)));
    await this.#refreshed;
    this.#items.replace([]);
  }

  /** Closes the instance that a session had. */
  async endSession(session: Session): Promise<void> {
    const instance = this.#bySession.get(session);
    if (instance) await this.#close(instance);
  }

  async relay(request: UpstreamRequest, attempt: McpAttempt): Promise<JsonObject> {
    const send: HeldWork = (held, retry) => this.#send({ ...request, params: { ...request.params, ...retry } }, held);
    return unsealResult(await this.#heldRequests.run(attempt, send));
  }

  readonly watch: ItemUpstream['watch'] = async (uri, call, tell, ended) => {
    const instance = this.#ofSession(call) ?? this.#main;
    await instance.subscriptions.add(uri, tell, ended).catch((error: unknown) => {
      throw instance.failure(error, call);
    });
  };

  warn(message: string): void {
    if (!this.#warned.has(message)) this.supplier.server.settings.logger.warn({}, `${this.where}: ${message}`);
    this.#warned.add(message);
  }

  async #send(request: UpstreamRequest, held: HeldRequest): Promise<JsonObject> {
    const reusable = this.#isFactory ? this.#ofSession(held.call) : this.#main;
    const instance = reusable ?? this.#make(held.call);
    try {
      return await instance.send(request, held);
    } finally {
      if (!reusable) await this.#close(instance);
    }
  }

  #ofSession(call: McpCall): ServerInstance | undefined {
    const { session } = call;
    if (!session || !this.#isFactory) return undefined;
    const instance = this.#bySession.get(session) ?? this.#make(call);
    this.#bySession.set(session, instance);
    return instance;
  }

  #make({ client }: McpCall): ServerInstance {
    const instance = new ServerInstance(this.#source, askable(client.capabilities), this.supplier.server.settings);
    this.#fromFactory.add(instance);
    return instance;
  }

  async #close(instance: ServerInstance): Promise<void> {
    this.#fromFactory.delete(instance);
    await instance.upstream.close().catch((error: unknown) => this.warn(`closing failed: ${messageOf(error)}`));
  }

  /** Brings the catalog up to date. Gives the items whose names are taken. */
  async #load(): Promise<Item[]> {
    return this.#items.replace(await this.#main.upstream.use((client) => fetchItems(client, this)));
  }

  /** Lists are fetched one after another, and a burst of changes costs one more fetch. */
  #refresh(): void {
    if (this.#isRefreshDue) return;
    this.#isRefreshDue = true;
    this.#refreshed = this.#refreshed.then(async () => {
      this.#isRefreshDue = false;
      try {
        for (const { kind, key } of await this.#load())
          this.warn(`the ${kind} "${key}" is left out: its name is taken`);
      } catch (error) {
        if (!this.#main.upstream.hasStopped) this.warn(`its lists could not be read again: ${messageOf(error)}`);
      }
    });
  }
}
