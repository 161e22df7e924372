import type { ServerCapabilities } from '@modelcontextprotocol/server';
import { type Deferred, deferred, within } from '../api/awaitable.js';
import type { Backend } from '../api/backend.js';
import { Catalog, type ItemKind } from '../api/built-ins.js';
import { ErrorCode, Refusal } from '../api/errors.js';
import type { JsonObject } from '../api/json.js';
import { Roster } from '../api/roster.js';
import type { Settings } from '../api/settings.js';
import type { ServiceGraph } from '../container/graph.js';
import type { Scope } from '../container/scope.js';
import type { Chains } from '../router/chains.js';
import type { Plans } from '../router/plans.js';
import type { Telemetry } from '../rpc/telemetry.js';
import type { Replica } from './backend/replica.js';
import type { McpCall } from './call.js';
import { META } from './eras.js';
import type { Hub } from './hub.js';
import { Listings } from './listings.js';
import type { Registry } from './registry.js';
import { Seal } from './seal.js';
import type { Tasks } from './tasks/tasks.js';

/** What an app's MCP side is made of. */
export interface McpParts {
  settings: Settings;
  graph: ServiceGraph;
  plans: Plans;
  chains: Chains;
  registry: Registry;
  hub: Hub;
  /** The app's scope. A restarted app has a new one. */
  scope: () => Scope;
}

/** All that an app's MCP connections share. */
export class McpServer {
  readonly settings: Settings;
  readonly graph: ServiceGraph;
  readonly plans: Plans;
  readonly chains: Chains;
  readonly registry: Registry;
  readonly hub: Hub;
  readonly scope: () => Scope;
  readonly seal: Seal;
  readonly listings: Listings;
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
  readonly #open = new Roster<McpCall>();
  #idle: Deferred<void> | undefined;
  #hasWarned = false;

  constructor(parts: McpParts) {
    this.settings = parts.settings;
    this.graph = parts.graph;
    this.plans = parts.plans;
    this.chains = parts.chains;
    this.registry = parts.registry;
    this.hub = parts.hub;
    this.scope = parts.scope;
    this.seal = new Seal(this.settings.secret, this.settings.limits.questionMs);
    this.listings = new Listings(this.registry);
    this.resultMeta = { [META.serverInfo]: this.settings.info };

    // A module that injects the catalog may add anything later, and capabilities are told only once.
    const has = (kind: ItemKind, ...methods: string[]) =>
      this.graph.recipe(Catalog) !== undefined ||
      this.registry.shelves[kind].size > 0 ||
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
    const tools = [...this.registry.shelves.tool.values()];
    const hasTasks = this.graph.recipe(Catalog) !== undefined || tools.some(({ task }) => task);
    if (!hasTasks && !backend?.isShared) return;
    const { Replica } = await import('./backend/replica.js');
    const replica = (this.replica = await Replica.open(backend, this.settings));
    if (backend?.isShared) this.hub.join(replica);
    if (hasTasks) this.tasks = new (await import('./tasks/tasks.js')).Tasks(this, replica);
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
    for (const listener of this.hub.listeners) listener.end?.();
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
