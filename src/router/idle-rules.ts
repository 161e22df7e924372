// Rules that are written where no message would ever meet them.
import { Discovery } from '../api/discovery.js';
import type { Warnings } from '../common/warnings.js';
import type { ServiceGraph } from '../container/graph.js';
import type { Asker } from '../container/recipe.js';
import { decorationsOf, hasRules } from '../decorators/metadata.js';
import type { Identifier } from '../decorators/module.js';
import { isItemRole, type Route } from './routes.js';
import type { RuleBook } from './rules.js';

const ONLY_ITEMS = 'but those wrap only tools, resources and prompts. Use an @OnRequest handler, or remove it.';

/** Where Nest's decorators keep what they were given, with our own rule of the same name. */
const NEST_KEYS = [
  ['__guards__', '@UseGuards', 'guards'],
  ['__interceptors__', '@UseInterceptors', 'interceptors'],
] as const;

/** What the checks need of an app. */
export interface RuleUse {
  readonly graph: ServiceGraph;
  readonly book: RuleBook;
  readonly routes: readonly Route[];
  /** The built-in services through which a module can gain items later. */
  readonly catalogs: readonly Identifier[];
}

const takesInterceptors = (route: Route) => isItemRole(route) || route.kind === 'marked';

/** Warns of each guard, interceptor and custom decorator that would do nothing. */
export function warnOfIdleRules(use: RuleUse, warnings: Warnings): void {
  warnOfIdleModules(use, warnings);
  for (const route of use.routes) {
    warnOfIdleRoute(route, use, warnings);
    warnOfNests(route, use.book, warnings);
  }
}

function warnOfIdleModules({ graph, book, routes, catalogs }: RuleUse, warnings: Warnings): void {
  const above = (askers: readonly Asker[]) => new Set(askers.flatMap((asker) => book.modulesAbove(asker)));
  const ownersOf = (some: readonly Route[]) => [...new Set(some.map(({ target }) => target.owner))];
  const adders = catalogs.flatMap((id) => graph.usersOf(id));
  const overAnything = above([...adders, ...ownersOf(routes)]);
  const overItems = above([...adders, ...ownersOf(routes.filter(takesInterceptors))]);
  for (const module of graph.modules.all.filter(({ isOfDecorator }) => !isOfDecorator)) {
    const { name, decorations } = module;
    if (hasRules(decorations) && !overAnything.has(module)) {
      const message =
        'has rules that cover nothing: they reach what a module imports, and not its importers. Move them to the module above.';
      warnings.add('IGNORED_DECORATOR', name, message);
    } else if (decorations.interceptors.length > 0 && !overItems.has(module))
      warnings.add('IGNORED_DECORATOR', name, `has interceptors, ${ONLY_ITEMS}`);
  }
}

function warnOfIdleRoute(
  { kind, member, target, service }: Route,
  { graph, routes }: RuleUse,
  warnings: Warnings,
): void {
  const warn = (where: string, message: string) => warnings.add('IGNORED_DECORATOR', where, message);
  if (kind === 'marked' && !graph.uses(Discovery))
    warn(
      target.where,
      'has only a custom decorator, which direct calls skip, and nothing injects Discovery to call it. Add @Tool, or remove it.',
    );
  if (kind === 'marked' || member.roles.some(isItemRole)) return;
  const isWrapped = (route: Route) => route.service === service && takesInterceptors(route);
  if (decorationsOf(service.type).interceptors.length > 0 && !routes.some(isWrapped))
    warn(service.type.name, `has interceptors, ${ONLY_ITEMS}`);
  const modules = [...member.marks.values()].map(({ findModule }) => graph.modules.nodeOf(findModule?.()));
  if (modules.some((module) => module?.decorations.interceptors.length))
    warn(target.where, `has a decorator that works by an interceptor, ${ONLY_ITEMS}`);
}

/** Nest's decorators have the names of ours, so an editor's automatic import may well pick them. */
function warnOfNests({ member, service: { type }, target }: Route, book: RuleBook, warnings: Warnings): void {
  const method = (type.prototype as Record<string | symbol, object | undefined>)[member.key];
  for (const [key, decorator, ours] of NEST_KEYS) {
    const hasTheirs = (holder: object | undefined) => holder && Reflect.hasMetadata(key, holder);
    // A rule of ours on some module above was not written in place of this one.
    const isOnClass =
      [method, type].some(hasTheirs) && [member, decorationsOf(type)].every((own) => own[ours].length === 0);
    const isOnModule = book
      .modulesAbove(target.owner)
      .some((module) => hasTheirs(module.type) && module.decorations[ours].length === 0);
    if (!isOnClass && !isOnModule) continue;
    const message = `has Nest's ${decorator}, which ferrule does not run. Use the ${decorator} that 'ferrule' exports.`;
    warnings.add('FOREIGN_DECORATOR', target.where, message);
  }
}
