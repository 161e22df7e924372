import { isDeepStrictEqual } from 'node:util';
import type { Class } from '../api/schema-source.js';
import { checkOptionNames } from '../common/option-names.js';
import type { Problems } from '../common/problems.js';
import type { Warnings } from '../common/warnings.js';
import { isDecoratorModule } from '../decorators/custom.js';
import { type Decorations, decorationsOf, type Mark, membersOf } from '../decorators/metadata.js';
import {
  type Identifier,
  type ModuleOptions,
  moduleOptionsOf,
  type Provider,
  UNNAMED_MODULE,
} from '../decorators/module.js';
import { isObject, type JsonObject } from '../util/json.js';
import { mergeDeep } from '../util/merge.js';
import { CIRCULAR_HINT, classesOf, type Listing, readListings } from './listings.js';
import type { Asker } from './recipe.js';
import { nameOf } from './typedi.js';

/** One module of an app, with its place among the others. */
export class ModuleNode implements Asker {
  readonly lifetime = 'app';
  readonly home = this;
  readonly listedIn: ReadonlySet<ModuleNode> = new Set([this]);
  readonly imports: ModuleNode[] = [];
  readonly importers: ModuleNode[] = [];
  readonly decorations: Decorations;
  /** Unset for an open module, whose providers all modules share. */
  readonly exports: readonly Identifier[] | undefined;
  /** Whether it is a custom decorator's, so that its rules cover what that marks. */
  isOfDecorator: boolean;

  constructor(
    readonly name: string,
    readonly type: Class,
    readonly options: ModuleOptions,
    readonly listings: readonly Listing[],
  ) {
    this.decorations = decorationsOf(type);
    this.isOfDecorator = isDecoratorModule(type);
    this.exports = options.exports && [options.exports].flat();
  }

  /** Whether it imports `other`, directly or through others. */
  isAbove(other: ModuleNode): boolean {
    return other !== this && withImporters([other]).has(this);
  }
}

/** Some modules and all that import them. The search does not go past one that `isLast`. */
function withImporters(modules: Iterable<ModuleNode>, isLast?: (module: ModuleNode) => boolean): Set<ModuleNode> {
  const found = new Set(modules);
  for (const module of found) if (!isLast?.(module)) for (const importer of module.importers) found.add(importer);
  return found;
}

const MODULE_OPTIONS = ['name', 'version', 'instructions', 'imports', 'providers', 'exports', 'extensions'];

/** An app's modules, and who imports whom. */
export class ModuleGraph {
  readonly root: ModuleNode;
  /** Each module after its imports. */
  readonly all: readonly ModuleNode[];
  /** The `providers` option. */
  readonly overrides: readonly Listing[];
  readonly #byType = new Map<unknown, ModuleNode>();
  /** The longest way from the root. */
  readonly #depths = new Map<ModuleNode, number>();

  /** Throws a `BootError` if the root is no module. */
  constructor(
    root: unknown,
    overrides: readonly Provider[],
    private readonly problems: Problems,
    private readonly warnings: Warnings,
  ) {
    const node = this.#read(root, 'The root module', []);
    if (!node) problems.check();
    this.root = node as ModuleNode;
    this.overrides = readListings(overrides, 'options', problems, warnings);
    this.#importDecoratorModules();
    this.all = importsFirst(this.root);
    for (const module of this.all.toReversed()) {
      const depths = module.importers.map((importer) => (this.#depths.get(importer) ?? 0) + 1);
      this.#depths.set(module, Math.max(0, ...depths));
    }
  }

  /** The node of a module that the app imports. */
  nodeOf(type: unknown): ModuleNode | undefined {
    return this.#byType.get(type);
  }

  /** These modules and all that import them, by any path. The outermost come first. */
  above(modules: Iterable<ModuleNode>): ModuleNode[] {
    const found = withImporters(modules);
    const depthOf = (module: ModuleNode) => this.#depths.get(module) ?? 0;
    return this.all.filter((module) => found.has(module)).sort((a, b) => depthOf(a) - depthOf(b));
  }

  /** The innermost use of each custom decorator: among `nearer`, or else on the modules `own` or those above them. */
  marksOf(
    own: ReadonlySet<ModuleNode>,
    nearer: ReadonlyMap<object, Mark>,
    where: string,
    problems: Problems,
  ): Map<object, Mark> {
    const marks = new Map(this.above(own).flatMap(({ decorations }) => [...decorations.marks]));
    for (const decorator of nearer.keys()) marks.delete(decorator);
    for (const [decorator, { value }] of marks) {
      const isMarked = ({ decorations }: ModuleNode) => decorations.marks.has(decorator);
      // Each path to the root has a nearest value of its own, and the laxer of two must not win unseen.
      const nearest = [...withImporters(own, isMarked)].filter(isMarked);
      if (nearest.every(({ decorations }) => isDeepStrictEqual(decorations.marks.get(decorator)?.value, value)))
        continue;
      const message =
        `is under ${nearest.map(({ name }) => name).join(' and ')}, which give one decorator different values. ` +
        'Put the decorator on its own class or method, to say which holds.';
      problems.add('AMBIGUOUS_VALUE', where, message);
    }
    return new Map([...marks, ...nearer]);
  }

  /** The MCP extensions of all modules, each module's laid over those of its imports. */
  get extensions(): JsonObject | undefined {
    return this.all.reduce<JsonObject | undefined>((all, { options }) => mergeDeep(all, options.extensions), undefined);
  }

  /** `path` holds the modules that are being read, so that one which imports itself adds no loop. */
  #read(type: unknown, where: string, path: readonly ModuleNode[]): ModuleNode | undefined {
    const { problems, warnings } = this;
    const options = moduleOptionsOf(type);
    if (!options) {
      const message = `${nameOf(type)} is not a module. Mark it with @Module(), make one with defineModule(), or list it in providers.`;
      problems.add('NOT_A_MODULE', where, type === undefined ? `${message} ${CIRCULAR_HINT}` : message);
      return undefined;
    }
    const known = this.#byType.get(type);
    if (known) return path.includes(known) ? undefined : known;

    const name = nameOf(type) === UNNAMED_MODULE ? (options.name ?? where) : nameOf(type);
    const listings = readListings(options.providers ?? [], name, problems, warnings);
    const node = new ModuleNode(name, type as Class, options, listings);
    this.#byType.set(type, node);
    this.#check(node);
    options.imports?.forEach((imported, index) => {
      const child = this.#read(imported, `${name}.imports[${index}]`, [...path, node]);
      if (child) link(node, child);
    });
    return node;
  }

  #check({ name, type, options }: ModuleNode): void {
    checkOptionNames(options, MODULE_OPTIONS, name, this.problems);
    const { extensions = {} } = options;
    if (!isObject(extensions) || !Object.values(extensions).every(isObject))
      this.problems.add('BAD_OPTION', name, "has bad `extensions`. Write them like { 'com.example/thing': {} }.");
    for (const { key } of membersOf(type)) {
      const message = 'is a method of a module, which is never built. Move it to a service in `providers`.';
      this.warnings.add('IGNORED_DECORATOR', `${name}.${String(key)}`, message);
    }
  }

  /** A module that nobody imports by hand goes first, so that the app's own providers can replace its ones. */
  #importDecoratorModules(): void {
    const { root } = this;
    const unlisted: ModuleNode[] = [];
    // The map grows as decorators bring modules, whose own decorators are then read in turn.
    for (const module of this.#byType.values()) {
      const listings = module === root ? [...module.listings, ...this.overrides] : module.listings;
      for (const type of [module.type, ...listings.flatMap(classesOf)]) {
        for (const { findModule } of [decorationsOf(type), ...membersOf(type)].flatMap(({ marks }) => [
          ...marks.values(),
        ])) {
          if (!findModule) continue;
          const wanted = findModule();
          const isNew = !this.#byType.has(wanted);
          const node = this.#read(wanted, `the module of a decorator on ${type.name}`, [root]);
          if (!node) continue;
          node.isOfDecorator = true;
          link(root, node);
          if (isNew) unlisted.push(node);
        }
      }
    }
    root.imports.sort((a, b) => Number(unlisted.includes(b)) - Number(unlisted.includes(a)));
  }
}

function link(importer: ModuleNode, imported: ModuleNode): void {
  if (importer.imports.includes(imported)) return;
  importer.imports.push(imported);
  imported.importers.push(importer);
}

function importsFirst(root: ModuleNode): ModuleNode[] {
  const order = new Set<ModuleNode>();
  const visit = (module: ModuleNode) => {
    if (order.has(module)) return;
    module.imports.forEach(visit);
    order.add(module);
  };
  visit(root);
  return [...order];
}
