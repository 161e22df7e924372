import type { ServerCapabilities } from '@modelcontextprotocol/server';
import type { Backend } from '../api/backend.js';
import { Catalog, type ItemKind } from '../api/built-ins.js';
import { ErrorCode } from '../api/errors.js';
import type { Replica } from '../backend/replica.js';
import { Refusal } from '../common/errors.js';
import type { Settings } from '../common/settings.js';
import type { ServiceGraph } from '../container/graph.js';
import type { Scope } from '../container/scope.js';
import type { Tasks } from '../features/tasks/tasks.js';
import type { Chains } from '../router/chains.js';
import type { Plans } from '../router/plans.js';
import type { Telemetry } from '../rpc/telemetry.js';
import { type Deferred, deferred, within } from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import { LinkedBag } from '../util/linked-bag.js';
import type { McpCall } from './call.js';
import type { ItemRegistry } from './catalog/item-registry.js';
import { ListCache } from './catalog/list-cache.js';
import { META } from './eras.js';
import { Seal } from './questions/seal.js';
import type { NotificationBus } from './subscriptions/notification-bus.js';

/** What an app's MCP side is made of. */
export interface McpParts {
  settings: Settings;
  graph: ServiceGraph;
  plans: Plans;
  chains: Chains;
  registry: ItemRegistry;
  bus: NotificationBus;
  /** The app's scope. A restarted app has a new one. */
  scope: () => Scope;
}

/** All that an app's MCP connections share. */
export class McpServer {
  readonly settings: Settings;
  readonly graph: ServiceGraph;
  readonly plans: Plans;
  readonly chains: Chains;
  readonly registry: ItemRegistry;
  readonly bus: NotificationBus;
  readonly scope: () => Scope;
  readonly seal: Seal;
  readonly listCache: ListCache;
  readonly capabilities: ServerCapabilities;
  /** The `_meta` of every 2026 result. */
  readonly resultMeta: JsonObject;
  isClosing = false;
  /** Set while the app runs, if an OpenTelemetry SDK is registered. */
  telemetry: Telemetry | undefined;
  /** Set while the app runs, if it has tasks or other replicas. */
  replica: Replica | undefined;
  /** Set while the app runs, if any tool is a task or could become one. */
  tasks: Tasks | undefined;
  readonly #open = new LinkedBag<McpCall>();
  #idle: Deferred<void> | undefined;
  #hasWarned = false;

  constructor(parts: McpParts) {
    this.settings = parts.settings;
    this.graph = parts.graph;
    this.plans = parts.plans;
    this.chains = parts.chains;
    this.registry = parts.registry;
    this.bus = parts.bus;
    this.scope = parts.scope;
    this.seal = new Seal(this.settings.secret, this.settings.limits.questionMs);
    this.listCache = new ListCache(this.registry);
    this.resultMeta = { [META.serverInfo]: this.settings.info };

    // A module that injects the catalog may add anything later, and capabilities are told only once.
    const has = (kind: ItemKind, ...methods: string[]) =>
      this.graph.recipe(Catalog) !== undefined ||
      this.registry.byKind[kind].size > 0 ||
      methods.some((method) => this.chains.handles(method));
    const resources = has('resource', 'resources/list', 'resources/templates/list', 'resources/read');
    const prompts = has('prompt', 'prompts/list', 'prompts/get');
    this.capabilities = {
      logging: {},
      ...(has('tool', 'tools/list', 'tools/call') && { tools: { listChanged: true } }),
      ...(resources && { resources: { subscribe: true, listChanged: true } }),
      ...(prompts && { prompts: { listChanged: true } }),
      ...((resources || prompts || this.chains.handles('completion/complete')) && { completions: {} }),
    };
  }

  /** Whether there is anything here for an agent to use. */
  get hasOffer(): boolean {
    const { tools, resources, prompts } = this.capabilities;
    return (tools ?? resources ?? prompts) !== undefined;
  }

  /** Opens the backend. An app that has no use for it loads none of its code. */
  async openBackend(backend: Backend | undefined): Promise<void> {
    const tools = [...this.registry.byKind.tool.values()];
    const hasTasks = this.graph.recipe(Catalog) !== undefined || tools.some(({ task }) => task);
    if (!hasTasks && !backend?.isShared) return;
    const { Replica } = await import('../backend/replica.js');
    const replica = (this.replica = await Replica.open(backend, this.settings));
    if (backend?.isShared) this.bus.join(replica);
    if (hasTasks) this.tasks = new (await import('../features/tasks/tasks.js')).Tasks(this, replica);
  }

  async closeBackend(): Promise<void> {
    await this.replica?.store.close();
    this.replica = this.tasks = undefined;
  }

  /** Counts a call as open until its work ends, and then answers it. */
  track(call: McpCall, work: PromiseLike<unknown>, fail: (thrown: unknown) => unknown): void {
    const leave = this.#open.add(call);
    const end = () => {
      leave();
      if (this.#open.isEmpty) this.#idle?.resolve();
    };
    work.then(
      (result) => {
        call.exchange?.resolve(result);
        end();
      },
      (thrown: unknown) => {
        fail(thrown);
        end();
      },
    );
  }

  /** Refuses new requests, ends the subscriptions, and gives the other requests until the deadline. */
  async drain(): Promise<void> {
    const { shutdownMs } = this.settings.limits;
    this.isClosing = true;
    for (const listener of this.bus.listeners) listener.end?.();
    const requests = !this.#open.isEmpty && within(shutdownMs, (this.#idle = deferred()).promise);
    await Promise.all([requests, this.tasks?.worker.drain()]);
    const late = new Refusal(
      503,
      ErrorCode.internalError,
      `The server shut down before the request ended: limits.shutdownMs is ${shutdownMs}`,
    );
    for (const call of this.#open.takeAll()) {
      call.exchange?.reject(late);
      call.abort(late);
    }
  }

  warnOfNoSession(service: string): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    this.settings.logger.warn(
      {},
      `${service} is session-scoped, but this client has no session (MCP 2026 has none), so it lasts one request`,
    );
  }
}
