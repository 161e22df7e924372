import type { ClientCapabilities } from '@modelcontextprotocol/client';
import type { Session } from '../../api/built-ins.js';
import { messageOf } from '../../common/errors.js';
import type { Settings } from '../../common/settings.js';
import { OnStart, OnStop } from '../../decorators/module.js';
import type { McpAttempt, McpCall } from '../../mcp/call.js';
import type { ResourceItem } from '../../mcp/catalog/items.js';
import { unsealResult } from '../../mcp/eras/modern.js';
import type { ItemSupplier } from '../../mcp/feature.js';
import type { HeldRequest } from '../../mcp/questions/held-request.js';
import { HeldRequests, type HeldWork } from '../../mcp/questions/held-requests.js';
import { VIEWS_EXTENSION } from '../../mcp/view-link.js';
import type { JsonObject } from '../../util/json.js';
import { CatalogSync } from './catalog-sync.js';
import type { Source } from './channel.js';
import { askable, type InstanceOwner, ServerInstance, type UpstreamRequest } from './instance.js';
import { LinkedResources, type LinkGiver } from './linked-resources.js';
import { MountedItems } from './mounted-items.js';
import type { MountOptions } from './options.js';
import { sourceOf } from './source.js';
import { type ItemUpstream, resourceItem } from './upstream-items.js';
import { viewing, VIEWS } from './views.js';

/**
 * The capabilities declared to a server that all callers share. Roots are left out, since the server would apply one
 * caller's roots to everyone.
 */
const SHARED_CAPABILITIES: ClientCapabilities = { elicitation: { form: {}, url: {} }, sampling: { tools: {} } };

/** How many warnings are remembered, so that each is given once. */
const MAX_WARNINGS = 10_000;

const NO_LONGER_WAITS = 'The mounted server no longer waits for this answer. Start the call again.';

/** One mounted server in one running app. */
export class Mount implements ItemUpstream, InstanceOwner, LinkGiver {
  readonly prefix: string;
  readonly source: Source;
  readonly settings: Settings;
  readonly items: MountedItems;
  readonly links: LinkedResources;
  readonly #isOptional: boolean;
  readonly #isFactory: boolean;
  /** Whether the server hears that its client shows views. It may then give less text, so the app must ask for this. */
  readonly #asksForViews: boolean;
  /** The instance whose lists fill the catalog. It takes every call too, unless the mount has a factory. */
  readonly #main: ServerInstance;
  readonly #bySession = new WeakMap<Session, ServerInstance>();
  readonly #fromFactory = new Set<ServerInstance>();
  readonly #heldRequests: HeldRequests;
  readonly #sync: CatalogSync;
  readonly #warned = new Set<string>();

  constructor(
    options: MountOptions,
    readonly supplier: ItemSupplier,
  ) {
    const { settings, registry } = supplier.server;
    this.prefix = options.prefix ?? '';
    this.settings = settings;
    this.source = sourceOf(options, settings);
    this.#isOptional = options.optional ?? false;
    this.#isFactory = this.source.kind === 'factory';
    this.#asksForViews = supplier.server.declares(VIEWS_EXTENSION);
    // Servers list some tools only for a client that can be asked.
    const capabilities = {
      ...SHARED_CAPABILITIES,
      ...(this.#isFactory && { roots: {} }),
      ...(this.#asksForViews && { extensions: VIEWS }),
    };
    this.#main = new ServerInstance(this, capabilities, () => this.#sync.refresh());
    this.#heldRequests = new HeldRequests(settings.limits, 'mount', NO_LONGER_WAITS);
    this.items = new MountedItems(registry, this.prefix);
    this.links = LinkedResources.of(supplier.server);
    this.#sync = new CatalogSync(this, this.#main.upstream);
  }

  get where(): string {
    return `mount(${this.#main.upstream.name})`;
  }

  @OnStart()
  async start(): Promise<void> {
    this.links.mounts.add(this);
    await this.#sync.start(this.#isOptional).catch(async (error: unknown) => {
      await this.stop();
      throw error;
    });
  }

  @OnStop()
  async stop(): Promise<void> {
    void this.#heldRequests.close();
    const closing = [this.#main, ...this.#fromFactory].map((instance) => this.#close(instance));
    await Promise.all([this.#sync.stop(), ...closing]);
    this.links.mounts.delete(this);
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

  gave(result: JsonObject, call: McpCall): void {
    this.links.note(this, result, call);
  }

  passedOn(capabilities: ClientCapabilities): ClientCapabilities {
    return { ...askable(capabilities), ...(this.#asksForViews && viewing(capabilities)) };
  }

  itemAt(uri: string): ResourceItem {
    return resourceItem(this, uri, { uri, name: uri });
  }

  warn(message: string): void {
    if (!this.#warned.has(message)) this.settings.logger.warn({}, `${this.where}: ${message}`);
    // A server's errors may differ each time.
    if (this.#warned.add(message).size > MAX_WARNINGS) this.#warned.clear();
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
    const instance = new ServerInstance(this, this.passedOn(client.capabilities));
    this.#fromFactory.add(instance);
    return instance;
  }

  async #close(instance: ServerInstance): Promise<void> {
    this.#fromFactory.delete(instance);
    await instance.upstream.close().catch((error: unknown) => this.warn(`closing failed: ${messageOf(error)}`));
  }
}
