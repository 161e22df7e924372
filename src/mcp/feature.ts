// The internal seam for features that reach below the public API. The core knows them by these shapes alone.
import type { ToolOptions } from '../api/options.js';
import { Problems } from '../common/problems.js';
import { type Asker, renamed } from '../container/recipe.js';
import type { Decorations } from '../decorators/metadata.js';
import { describeItem, type ItemFacts, type RuleBook } from '../router/rules.js';
import type { Target } from '../router/target.js';
import type { Awaitable } from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import type { McpAttempt, McpCall } from './call.js';
import type { McpServer } from './server.js';

/** What ends one method's chain. */
export type BuiltInMethod = (params: JsonObject, attempt: McpAttempt) => Awaitable<JsonObject>;

/** What a feature does in each call of one tool. */
export interface ToolHooks {
  /** Runs once the guards have passed. It may throw. */
  admit(call: McpCall, name: string): void;
  /** Runs inside the interceptors. It may end the round with `call.endWith`. */
  beforeMethod(call: McpCall): void;
}

/** A feature's part in one `subscriptions/listen` request. */
export interface FeatureSubscription {
  /** The fields of the filter that it will serve. */
  readonly acknowledged: JsonObject;
  /** Gives the function that stops it. */
  start(send: (method: string, params: JsonObject) => unknown): () => void;
}

/** Something that adds to the protocol itself. */
export interface ProtocolFeature {
  readonly methods: Readonly<Record<string, BuiltInMethod>>;
  /** The extensions to declare now. */
  readonly extensions: JsonObject | undefined;
  /** Sees each tool as it is built, and checks the options that are the feature's own. */
  hooksFor(options: ToolOptions, where: string, problems: Problems): ToolHooks | undefined;
  subscribe(filter: JsonObject, call: McpCall): Promise<FeatureSubscription | undefined>;
  /** Runs after the app's services have started. */
  start(server: McpServer): Promise<void>;
  /** Runs at shutdown, while open requests end. */
  drain(): Promise<void>;
}

/** Lets a module add items that are already built. A built-in service, which each asker has its own of. */
export class ItemSupplier {
  constructor(
    readonly server: McpServer,
    private readonly book: RuleBook,
    readonly asker: Asker,
  ) {}

  /** A target under the rules of the asker's modules. */
  target(where: string, facts: ItemFacts, invoke: Target['invoke'], own: Decorations[] = []): Target {
    const problems = new Problems();
    const owner = renamed(this.asker, facts.name);
    const rules = this.book.rulesFor(owner, own, where, problems);
    const item = describeItem(rules, facts, { where, problems, warnings: this.server.warnings });
    problems.check();
    // V8 gives each object that begins with a spread a shape of its own, which makes a long list slow to walk.
    return { owner, where, name: facts.name, parameterTypes: [], needsSession: false, item, invoke, ...rules };
  }
}
