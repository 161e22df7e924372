import type { ServerCapabilities } from '@modelcontextprotocol/client';
import type { Backend } from '../api/backend.js';
import type { ItemKind } from '../api/built-ins.js';
import type { Replica } from '../backend/replica.js';
import { lateAtShutdown } from '../common/errors.js';
import { HeldMemory } from '../common/held-memory.js';
import type { Settings } from '../common/settings.js';
import type { Warnings } from '../common/warnings.js';
import type { Scope } from '../container/scope.js';
import type { Chains } from '../router/chains.js';
import type { Plans } from '../router/plans.js';
import type { Telemetry } from '../rpc/telemetry.js';
import { type Deferred, deferred, within } from '../util/awaitable.js';
import { type JsonObject, viaJson } from '../util/json.js';
import { LinkedBag } from '../util/linked-bag.js';
import { mergeDeep } from '../util/merge.js';
import type { McpCall } from './call.js';
import type { ItemRegistry } from './catalog/item-registry.js';
import { ListCache } from './catalog/list-cache.js';
import type { Era } from './eras/era.js';
import type { BuiltInMethod, ProtocolFeature } from './feature.js';
import { builtInMethods } from './methods/built-in.js';
import { Seal } from './questions/seal.js';
import { SpentStates } from './questions/spent-states.js';
import { WaitingCalls } from './questions/waiting-calls.js';
import type { NotificationBus } from './subscriptions/notification-bus.js';

/** What an app's MCP side is made of. */
export interface McpParts {
  settings: Settings;
  warnings: Warnings;
  plans: Plans;
  chains: Chains;
  registry: ItemRegistry;
  bus: NotificationBus;
  features: readonly ProtocolFeature[];
  /** The extensions that the modules declare. */
  extensions: JsonObject | undefined;
  backend: Backend | undefined;
  /** The app's scope. A restarted app has a new one. */
  scope: () => Scope;
}

/** All that an app's MCP connections share. */
export class McpServer {
  readonly settings: Settings;
  readonly warnings: Warnings;
  readonly plans: Plans;
  readonly chains: Chains;
  readonly registry: ItemRegistry;
  readonly bus: NotificationBus;
  readonly features: readonly ProtocolFeature[];
  readonly scope: () => Scope;
  readonly methods: ReadonlyMap<string, BuiltInMethod>;
  readonly seal: Seal;
  readonly spentStates: SpentStates;
  readonly held: HeldMemory;
  readonly listCache: ListCache;
  readonly waitingCalls: WaitingCalls;
  /** What it offers in either era, but for extensions. */
  readonly capabilities: ServerCapabilities;
  isClosing = false;
  /** Set while the app runs, if an OpenTelemetry SDK is registered. */
  telemetry: Telemetry | undefined;
  /** Set while the backend is open. */
  replica: Replica | undefined;
  readonly #open = new LinkedBag<McpCall>();
  #idle: Deferred<void> | undefined;
  #hasWarned = false;

  constructor(private readonly parts: McpParts) {
    this.settings = parts.settings;
    this.warnings = parts.warnings;
    this.plans = parts.plans;
    this.chains = parts.chains;
    this.registry = parts.registry;
    this.bus = parts.bus;
    this.features = parts.features;
    this.scope = parts.scope;
    this.methods = builtInMethods(parts.features);
    this.seal = new Seal(this.settings.secrets, this.settings.limits.questionMs);
    this.spentStates = new SpentStates(this.settings, () =>
      parts.backend?.isShared ? this.replica?.store : undefined,
    );
    this.held = new HeldMemory(this.settings.limits);
    this.listCache = new ListCache(this.registry);
    this.waitingCalls = new WaitingCalls(this.settings.limits);

    // An app whose catalog can grow may gain anything later, and capabilities are told only once.
    const has = (kind: ItemKind, ...methods: string[]) =>
      this.registry.growing.includes(kind) ||
      this.registry.app.byKind[kind].size > 0 ||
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
    return (tools ?? resources ?? prompts ?? this.parts.extensions) !== undefined;
  }

  /** Whether one of the app's modules declares an extension. */
  declares(id: string): boolean {
    return this.parts.extensions?.[id] !== undefined;
  }

  /** What a client of an era is told of the server. It is a copy, since handlers may edit it. */
  capabilitiesFor(era: Era): JsonObject {
    const sources = [...this.registry.app.late, this.parts, ...this.features];
    const extensions = era.extensionsOf(sources.map((source) => source.extensions).reduce(mergeDeep) ?? {});
    return viaJson({ ...this.capabilities, ...(Object.keys(extensions).length > 0 && { extensions }) });
  }

  /** Opens the backend, unless it is open. An app that has no use for it loads none of its code. */
  async openBackend(): Promise<Replica> {
    if (this.replica) return this.replica;
    const { backend } = this.parts;
    const { Replica } = await import('../backend/replica.js');
    this.replica = await Replica.open(backend, this.settings);
    if (backend?.isShared) this.bus.join(this.replica);
    return this.replica;
  }

  async closeBackend(): Promise<void> {
    await this.replica?.store.close();
    this.replica = undefined;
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
    const requests = this.#open.isEmpty ? Promise.resolve() : (this.#idle ??= deferred()).promise;
    // No later round will be let in, so the calls that wait for one end too.
    const ended = Promise.all([this.waitingCalls.close(), requests.then(() => this.waitingCalls.close())]);
    await Promise.all([within(shutdownMs, ended), ...this.features.map((feature) => feature.drain())]);
    this.#idle = undefined;
    const late = lateAtShutdown(shutdownMs);
    for (const call of this.#open.takeAll()) {
      call.exchange?.reject(late);
      call.abort(late);
    }
    void this.waitingCalls.close();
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
