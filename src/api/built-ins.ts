import type { Context, Guard, Interceptor } from './context.js';
import type { PromptOptions, ResourceOptions, ToolOptions } from './options.js';
import type { Class, Described, SchemaSource } from './schema-source.js';

/** Who is calling, as a verified token says. A caller is an issuer and a subject, never a client id. */
export interface Auth {
  subject: string;
  issuer: string;
  clientId?: string;
  scopes: readonly string[];
  claims: Readonly<Record<string, unknown>>;
}

/** The current ACP or MCP session. A session-scoped service. */
export class Session {
  /** Unset until `session/new` is answered. */
  id: string | undefined;
  /** Under ACP, the session's working directory. */
  readonly cwd: string | undefined;
  /** Under ACP, `cwd` and then the additional directories. Otherwise empty. */
  readonly workspace: readonly string[];

  constructor(fields: { id?: string; cwd?: string; additionalDirectories?: readonly string[] } = {}) {
    this.id = fields.id;
    this.cwd = fields.cwd;
    this.workspace = fields.cwd === undefined ? [] : [fields.cwd, ...(fields.additionalDirectories ?? [])];
  }
}

/** Who made the current request. A request-scoped service. */
export class Caller {
  constructor(readonly auth?: Auth) {}
}

/** Tells listening clients what has changed. An app-scoped service. */
export abstract class Notifier {
  abstract resourceUpdated(uri: string): void;
  abstract toolsChanged(): void;
  abstract resourcesChanged(): void;
  abstract promptsChanged(): void;
  /** Sends a notification to every open MCP session. */
  abstract notify(method: string, params?: object): void;
}

/** The three kinds of thing in a catalog. */
export type ItemKind = 'tool' | 'resource' | 'prompt';

/** A tool, resource or prompt that is added at run time. `handler` stands for the decorated method. */
export type CatalogItem<Input extends SchemaSource = SchemaSource> = {
  name: string;
  handler(input: Described<Input>, ctx: Context): unknown;
  /** They follow those of the modules that the adding service is in. */
  guards?: readonly Class<Guard>[];
  interceptors?: readonly Class<Interceptor>[];
} & (
  | ({ kind: 'tool' } & ToolOptions<Input>)
  | ({ kind: 'resource'; uri: string } & ResourceOptions<Input>)
  | ({ kind: 'prompt' } & PromptOptions<Input>)
);

/**
 * Changes what the app offers, and announces the change. An app-scoped service.
 * A tool or prompt is known by its name, a resource by its URI or template. `kind` is `'tool'` by default.
 */
export abstract class Catalog {
  abstract enable(name: string, kind?: ItemKind): void;
  abstract disable(name: string, kind?: ItemKind): void;
  abstract add<Input extends SchemaSource>(item: CatalogItem<Input>): void;
  abstract remove(name: string, kind?: ItemKind): void;
}

/** Adds resources alone, so that the app need not declare all that a `Catalog` could add. An app-scoped service. */
export abstract class ResourceCatalog {
  abstract add<Input extends SchemaSource>(item: CatalogItem<Input> & { kind: 'resource' }): void;
}

/** Offers items to one session alone, until it ends. A session-scoped service. */
export abstract class SessionCatalog {
  abstract add<Input extends SchemaSource>(item: CatalogItem<Input>): void;
  abstract remove(name: string, kind?: ItemKind): void;
}
