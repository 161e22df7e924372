import { acpVocabularies } from '../acp/vocabulary.js';
import { Catalog, Notifier } from '../api/built-ins.js';
import type { Class } from '../api/schema-source.js';
import { checkOptionNames } from '../common/option-names.js';
import { Problems } from '../common/problems.js';
import type { Settings } from '../common/settings.js';
import { ServiceGraph } from '../container/graph.js';
import { listProviders } from '../container/modules.js';
import { Scope } from '../container/scope.js';
import { type Identifier, moduleOptionsOf } from '../decorators/module.js';
import { ItemRegistry } from '../mcp/catalog/item-registry.js';
import { McpServer } from '../mcp/server.js';
import { NotificationBus } from '../mcp/subscriptions/notification-bus.js';
import { mcpVocabulary } from '../mcp/vocabulary.js';
import { Plans } from '../router/plans.js';
import { Router } from '../router/router.js';
import { findRoutes } from '../router/target.js';
import { loadTelemetry, type Telemetry } from '../rpc/telemetry.js';
import { type AppOptions, checkOptions, peerSettings, SERVER_OPTIONS, type ServerOptions } from './options.js';

/** A module, checked and built. Its services run for as long as anything holds a lease on it. */
export class App {
  readonly settings: Settings;
  readonly graph: ServiceGraph;
  readonly router: Router;
  readonly registry: ItemRegistry;
  readonly mcp: McpServer;
  scope: Scope;
  telemetry: Telemetry | undefined;
  #leases = 0;
  /** Starts and stops, one after another. */
  #life: Promise<void> = Promise.resolve();

  /** Throws a `BootError` with every mistake that it finds. `optionNames` are all those that its maker takes. */
  constructor(
    module: Class,
    private readonly options: AppOptions & Pick<ServerOptions, 'backend'>,
    optionNames: readonly string[] = SERVER_OPTIONS,
  ) {
    const problems = new Problems();
    const listings = listProviders(module, options.providers ?? [], problems);
    const root = moduleOptionsOf(module);
    if (!root) problems.check();
    checkOptionNames(options, optionNames, 'options', problems);
    checkOptions(options, problems);
    const settings = (this.settings = {
      ...peerSettings(options, problems),
      info: { name: root?.name ?? module.name, version: root?.version ?? '0.0.0' },
      instructions: root?.instructions,
      maskErrors: options.maskErrors ?? false,
      strictInput: options.strictInput ?? false,
      secret: options.secret,
    });

    const bus = new NotificationBus();
    const builtIns = new Map<Identifier, () => unknown>([
      [Notifier, () => bus],
      [Catalog, () => this.registry],
      [McpServer, () => this.mcp],
    ]);
    const graph = (this.graph = new ServiceGraph(listings, builtIns, problems));
    const plans = new Plans(graph, settings);
    const routes = findRoutes(graph, problems);
    this.router = new Router(routes, {
      vocabularies: { mcp: mcpVocabulary, ...acpVocabularies },
      compileInput: (source, where) => plans.input(source, where, problems),
      problems,
    });
    const registry = (this.registry = new ItemRegistry(plans, bus, options.tools ?? {}));
    registry.load(routes, problems);
    // A service that has the catalog may add the filter's tools as it starts.
    if (!graph.recipe(Catalog)) registry.checkFilter(problems);
    problems.check();

    this.scope = Scope.forApp(graph, settings.logger);
    this.mcp = new McpServer({
      settings,
      graph,
      plans,
      registry,
      bus,
      chains: this.router.chains.mcp.client,
      scope: () => this.scope,
    });
  }

  /** Starts the services unless they are running. Resolves to the function that ends the lease. */
  async lease(): Promise<() => Promise<void>> {
    if (this.#leases++ === 0) this.#life = this.#life.catch(() => undefined).then(() => this.#start());
    let released: Promise<void> | undefined;
    const release = () => (released ??= --this.#leases === 0 ? (this.#life = this.#stop()) : Promise.resolve());
    try {
      await this.#life;
    } catch (error) {
      await release();
      throw error;
    }
    return release;
  }

  async #start(): Promise<void> {
    this.mcp.isClosing = false;
    await this.mcp.openBackend(this.options.backend);
    await this.scope.start();
    // A service may be what registers the SDK.
    this.telemetry = this.mcp.telemetry = await loadTelemetry();
    const problems = new Problems();
    this.registry.checkFilter(problems);
    problems.check();
    await this.mcp.tasks?.worker.start();
  }

  async #stop(): Promise<void> {
    await this.mcp.drain();
    await this.scope.stop();
    await this.mcp.closeBackend();
    this.scope = Scope.forApp(this.graph, this.settings.logger);
  }
}
