import { acpVocabularies } from '../acp/vocabulary.js';
import {
  Caller,
  Catalog,
  type ItemKind,
  Notifier,
  ResourceCatalog,
  Session,
  SessionCatalog,
} from '../api/built-ins.js';
import { Discovery } from '../api/discovery.js';
import { Logger } from '../api/log.js';
import type { Class } from '../api/schema-source.js';
import { checkOptionNames } from '../common/option-names.js';
import { Problems } from '../common/problems.js';
import type { Settings } from '../common/settings.js';
import { Warnings } from '../common/warnings.js';
import { ServiceGraph } from '../container/graph.js';
import type { BuiltInService } from '../container/lookup.js';
import { ModuleGraph } from '../container/module-graph.js';
import type { Asker } from '../container/recipe.js';
import { Scope } from '../container/scope.js';
import type { Identifier } from '../decorators/module.js';
import { TasksFeature } from '../features/tasks/feature.js';
import { AppCatalog, AppResourceCatalog, OneSessionCatalog } from '../mcp/catalog/catalog-services.js';
import { declareItems } from '../mcp/catalog/declared-items.js';
import { ItemRegistry } from '../mcp/catalog/item-registry.js';
import { AppDiscovery } from '../mcp/discovery.js';
import { ItemSupplier } from '../mcp/feature.js';
import { selfDescription } from '../mcp/outgoing/options.js';
import { McpServer } from '../mcp/server.js';
import { NotificationBus } from '../mcp/subscriptions/notification-bus.js';
import { mcpVocabulary } from '../mcp/vocabulary.js';
import { warnOfIdleRules } from '../router/idle-rules.js';
import { Plans } from '../router/plans.js';
import { Router } from '../router/router.js';
import { findRoutes, type Route } from '../router/routes.js';
import { RuleBook } from '../router/rules.js';
import { loadTelemetry, type Telemetry } from '../rpc/telemetry.js';
import { unlessAborted } from '../util/awaitable.js';
import { isMinified } from '../util/minified.js';
import { once } from '../util/once.js';
import { type AppOptions, checkOptions, peerSettings, SERVER_OPTIONS, type ServerOptions } from './options.js';
import { warnOfSecondCopies } from './second-copies.js';

const ALL_KINDS: readonly ItemKind[] = ['tool', 'resource', 'prompt'];

/** The services through which an app gains items as it runs, and the kinds that each can add. */
const CATALOGS = new Map<Identifier, readonly ItemKind[]>([
  [Catalog, ALL_KINDS],
  [SessionCatalog, ALL_KINDS],
  [ItemSupplier, ALL_KINDS],
  [ResourceCatalog, ['resource']],
]);

/** A module, checked and built. Its services run for as long as anything holds a lease on it. */
export class App {
  readonly settings: Settings;
  readonly warnings = new Warnings();
  readonly graph: ServiceGraph;
  readonly router: Router;
  readonly registry: ItemRegistry;
  readonly mcp: McpServer;
  scope: Scope;
  telemetry: Telemetry | undefined;
  readonly #bus: NotificationBus;
  readonly #book: RuleBook;
  readonly #routes: readonly Route[];
  #leases = 0;
  /** Starts and stops, one after another. */
  #life: Promise<void> = Promise.resolve();

  /** Throws a `BootError` with every mistake that it finds. `optionNames` are all those that its maker takes. */
  constructor(
    module: Class,
    private readonly options: AppOptions & Pick<ServerOptions, 'backend'>,
    optionNames: readonly string[] = SERVER_OPTIONS,
  ) {
    const { warnings } = this;
    const problems = new Problems();
    const modules = new ModuleGraph(module, options.providers ?? [], problems, warnings);
    const { name, version, instructions } = selfDescription(module.name, modules.root.options, problems);
    checkOptionNames(options, optionNames, 'options', problems);
    checkOptions(options, problems);
    const settings = (this.settings = {
      ...peerSettings(options, problems),
      info: { name, version },
      instructions,
      maskErrors: options.maskErrors ?? false,
      strictInput: options.strictInput ?? false,
      secrets: [options.secret ?? []].flat(),
    });

    warnOfSecondCopies(warnings);
    if (isMinified && modules.root.options.name === undefined) {
      const message = 'is named after its class, which a minifier renames at each build. Give its @Module a `name`.';
      warnings.add('MINIFIED_NAME', name, message);
    }

    const parts = { modules, builtIns: this.#builtIns(), resolve: options.resolve, warnings };
    const graph = (this.graph = new ServiceGraph(parts, problems));
    const plans = new Plans(graph, settings, warnings);
    const book = (this.#book = new RuleBook(graph, problems));
    const routes = (this.#routes = findRoutes(graph, book, problems, warnings));
    const vocabularies = { mcp: mcpVocabulary, ...acpVocabularies };
    this.router = new Router(routes, { vocabularies, plans, book, problems, warnings });

    const sessionSuppliers = graph.sessionServicesUsing(SessionCatalog);
    const bus = (this.#bus = new NotificationBus(sessionSuppliers.length > 0, settings));
    const growing = [...CATALOGS].flatMap(([id, kinds]) => (graph.uses(id) ? kinds : []));
    warnOfIdleRules({ graph, book, routes, catalogs: [...CATALOGS.keys()] }, warnings);
    const registry = (this.registry = new ItemRegistry({
      filter: options.tools ?? {},
      bus,
      growing,
      sessionSuppliers,
    }));
    const features = [new TasksFeature(graph.uses(Catalog) || graph.uses(SessionCatalog))];
    declareItems(registry.app, routes, { plans, features }, problems);
    // Otherwise a service may add the filter's tools as it starts.
    if (!growing.includes('tool')) registry.checkFilter(problems, warnings);
    // A second copy is the likely cause of any boot error, so it is told even then.
    if (warnings.all.some(({ code }) => code === 'SECOND_COPY')) warnings.logTo(settings.logger);
    problems.check();
    graph.compareWithTypedi();
    warnings.logTo(settings.logger);

    this.scope = Scope.forApp(graph, settings);
    this.mcp = new McpServer({
      settings,
      warnings,
      plans,
      registry,
      bus,
      features,
      extensions: modules.extensions,
      backend: options.backend,
      chains: this.router.chains.mcp.client,
      scope: () => this.scope,
    });
  }

  /** Whether starting it may show items or mistakes that boot cannot see. */
  get learnsAtStart(): boolean {
    return this.registry.growing.length > 0 || this.graph.uses(Discovery) || this.graph.host !== undefined;
  }

  /** Starts the services unless they are running. Resolves to the function that ends the lease. `signal` gives up the wait. */
  async lease(signal?: AbortSignal): Promise<() => Promise<void>> {
    if (this.#leases++ === 0) this.#life = this.#life.catch(() => undefined).then(() => this.#start());
    let released: Promise<void> | undefined;
    const release = () => (released ??= --this.#leases === 0 ? (this.#life = this.#stop()) : Promise.resolve());
    try {
      await unlessAborted(this.#life, signal);
    } catch (error) {
      if (this.#leases === 1) this.scope.abandonStarts();
      await release();
      throw error;
    }
    return release;
  }

  /** None is made before the app starts, and so each may use all its parts. */
  #builtIns(): Map<Identifier, BuiltInService> {
    const supplier = (asker: Asker) => new ItemSupplier(this.mcp, this.#book, asker);
    const rootCatalog = once(() => new AppCatalog(supplier(this.graph.modules.root)));
    const catalog = (asker: Asker) => rootCatalog().forAsker(supplier(asker));
    return new Map<Identifier, BuiltInService>([
      [Logger, { make: () => this.settings.logger }],
      [Notifier, { make: () => this.#bus }],
      [Session, { lifetime: 'session', make: (_asker, scope) => scope.session }],
      [Caller, { lifetime: 'request', make: (_asker, scope) => scope.caller }],
      [Catalog, { isPerAsker: true, make: catalog }],
      [ResourceCatalog, { isPerAsker: true, make: (asker) => new AppResourceCatalog(catalog(asker)) }],
      [
        SessionCatalog,
        {
          lifetime: 'session',
          isPerAsker: true,
          make: (asker, scope) => new OneSessionCatalog(supplier(asker), scope),
        },
      ],
      [Discovery, { isPerAsker: true, make: (asker) => new AppDiscovery(this.mcp, this.#routes, asker) }],
      [ItemSupplier, { isPerAsker: true, make: supplier }],
    ]);
  }

  async #start(): Promise<void> {
    const { mcp, graph, scope } = this;
    mcp.isClosing = false;
    await graph.host?.fill(graph.all);
    if (this.options.backend?.isShared) await mcp.openBackend();
    await scope.start();
    graph.compareWithTypedi((recipe) => scope.instanceOf(recipe));
    // A service may be what registers the SDK.
    this.telemetry = mcp.telemetry = await loadTelemetry();
    const problems = new Problems();
    this.#book.checkInstances((recipe) => scope.instanceOf(recipe), problems);
    this.registry.checkFilter(problems, this.warnings);
    problems.check();
    for (const feature of mcp.features) await feature.start(mcp);
  }

  async #stop(): Promise<void> {
    await this.mcp.drain();
    await this.scope.stop();
    await this.mcp.closeBackend();
    this.scope = Scope.forApp(this.graph, this.settings);
  }
}
