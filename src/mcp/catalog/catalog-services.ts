// The catalog services. Each service gets its own, so that what it adds is under the rules of its modules.
import { Catalog, type CatalogItem, type ItemKind, ResourceCatalog, SessionCatalog } from '../../api/built-ins.js';
import type { Context } from '../../api/context.js';
import type { SchemaSource } from '../../api/schema-source.js';
import { Problems } from '../../common/problems.js';
import { isRecipe, needsSession } from '../../container/recipe.js';
import type { Scope } from '../../container/scope.js';
import type { Decorations, MethodRole } from '../../decorators/metadata.js';
import { factsOf, isItemRole } from '../../router/routes.js';
import type { Target } from '../../router/target.js';
import type { JsonObject } from '../../util/json.js';
import type { ItemSupplier } from '../feature.js';
import { buildItem, type Declaration } from './build-item.js';
import type { ItemTable } from './item-table.js';
import type { Item } from './items.js';

function build(added: CatalogItem<never>, method: string, supplier: ItemSupplier): Item {
  const { kind, uri, handler, guards = [], interceptors = [], ...options } = added as object as JsonObject;
  const where = `${method}(${added.name})`;
  const role = { kind, ...(kind === 'resource' && { uri }), options } as MethodRole;
  const problems = new Problems();
  if (!isItemRole(role) || typeof handler !== 'function' || (kind === 'resource') !== (typeof uri === 'string')) {
    const message =
      "needs a `handler`, and the `kind` 'tool', 'prompt' or 'resource'. Give a `uri` to a resource alone.";
    problems.add('BAD_OPTION', where, message);
    problems.check();
  }
  const own = { guards: [guards].flat(), interceptors: [interceptors].flat(), marks: new Map() } as Decorations;
  const invoke: Target['invoke'] = function (input, attempt) {
    return added.handler(input as never, attempt.call.context(attempt, this.owner, this.item) as Context);
  };
  const target = supplier.target(where, factsOf(role, added.name), invoke, [own]);
  const item = buildItem({ target, ...role } as Declaration, supplier.server, problems);
  problems.check();
  return item;
}

/** `Catalog`, as one service has it. */
export class AppCatalog extends Catalog {
  constructor(private readonly supplier: ItemSupplier) {
    super();
  }

  /** Another asker's. It inherits from this one, so that a test's spy on `app.get(Catalog)` sees every call. */
  forAsker(supplier: ItemSupplier): AppCatalog {
    if (supplier.asker === this.supplier.asker) return this;
    return Object.create(this, { supplier: { value: supplier } }) as AppCatalog;
  }

  private get table(): ItemTable {
    return this.supplier.server.registry.app;
  }

  enable(name: string, kind: ItemKind = 'tool'): void {
    this.table.setEnabled(name, kind, true);
  }

  disable(name: string, kind: ItemKind = 'tool'): void {
    this.table.setEnabled(name, kind, false);
  }

  add(item: CatalogItem<never>): void {
    const { supplier } = this;
    const { asker } = supplier;
    const { registry, warnings, scope } = supplier.server;
    if (isRecipe(asker) && needsSession(asker)) {
      const message =
        'belongs to one session, but adds to the Catalog, which every session sees. Inject SessionCatalog instead.';
      warnings.add('SESSION_ITEM_IN_CATALOG', asker.name, message);
    }
    registry.add(build(item, 'Catalog.add', supplier), scope());
  }

  remove(name: string, kind: ItemKind = 'tool'): void {
    this.table.remove(name, kind, 'Catalog.remove');
  }
}

/** `ResourceCatalog`, as one service has it. */
export class AppResourceCatalog extends ResourceCatalog {
  constructor(private readonly catalog: Catalog) {
    super();
  }

  add<Input extends SchemaSource>(item: CatalogItem<Input>): void {
    const problems = new Problems();
    if (item.kind !== 'resource')
      problems.add('BAD_OPTION', `ResourceCatalog.add(${item.name})`, 'is no resource. Inject Catalog instead.');
    problems.check();
    this.catalog.add(item);
  }
}

/** `SessionCatalog`, as one service has it in one session. */
export class OneSessionCatalog extends SessionCatalog {
  constructor(
    private readonly supplier: ItemSupplier,
    private readonly scope: Scope,
  ) {
    super();
  }

  add(item: CatalogItem<never>): void {
    this.supplier.server.registry.addToSession(build(item, 'SessionCatalog.add', this.supplier), this.scope);
  }

  remove(name: string, kind: ItemKind = 'tool'): void {
    this.supplier.server.registry.ofSession(this.scope).remove(name, kind, 'SessionCatalog.remove');
  }
}
