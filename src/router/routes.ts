import type { ItemKind } from '../api/built-ins.js';
import type { ToolOptions } from '../api/options.js';
import type { Problems } from '../common/problems.js';
import type { Warnings } from '../common/warnings.js';
import type { ServiceGraph } from '../container/graph.js';
import { needsSession, renamed } from '../container/recipe.js';
import { type ServedClass, takesPrefix } from '../container/service-checks.js';
import { decorationsOf, isHook, isRoute, type Member, membersOf, type MethodRole } from '../decorators/metadata.js';
import { prefixOf } from '../decorators/module.js';
import { andThen } from '../util/awaitable.js';
import { valueAt } from '../util/json.js';
import { describeItem, type ItemFacts, type RuleBook } from './rules.js';
import type { Target } from './target.js';

/** The role of a method that only a custom decorator marks. */
const MARKED = { kind: 'marked' } as const;

type RouteRole = MethodRole | typeof MARKED;

/** A method in one of its roles. */
export type Route<Kind = RouteRole['kind']> = RouteRole & {
  kind: Kind;
  target: Target;
  service: ServedClass;
  member: Member;
};

type Methods = Record<string | symbol, ((...args: unknown[]) => unknown) | undefined>;

/** Whether a role is a tool, a resource or a prompt. */
export const isItemRole = <T extends { kind: string }>(role: T): role is T & { kind: ItemKind } =>
  role.kind === 'tool' || role.kind === 'resource' || role.kind === 'prompt';

/** Every role of every decorated method of an app, in the order written. */
export function findRoutes(graph: ServiceGraph, book: RuleBook, problems: Problems, warnings: Warnings): Route[] {
  return graph.served.flatMap((service) => {
    const { recipe, type } = service;
    const owner = renamed(recipe, type.name);
    const ofClass = decorationsOf(type);
    return membersOf(type).flatMap((member): Route[] => {
      const { key, parameterTypes = [] } = member;
      const where = `${type.name}.${String(key)}`;
      checkPlacement(member, where, problems, warnings);
      if (!isRoute(member)) return [];
      const rules = book.rulesFor(owner, [ofClass, member], where, problems);
      const base = { ...rules, owner, where, name: String(key), parameterTypes, needsSession: needsSession(recipe) };
      const invoke: Target['invoke'] = function (first, attempt, third) {
        return andThen(attempt.call.resolve(recipe), ({ instance }) => {
          const method = (instance as Methods)[key];
          if (!method) throw new Error(`${where} is missing from the value that is provided for ${recipe.name}`);
          return method.call(instance, first, attempt.call.context(attempt, owner, this.item), third);
        });
      };
      const roles = member.roles.filter((role) => !isHook(role));
      return (roles.length > 0 ? roles : [MARKED]).map((role) => {
        const item = describeItem(rules, factsOf(role, base.name, prefixOf(type)), { where, problems, warnings });
        return { ...role, service, member, target: { ...base, item, invoke } };
      });
    });
  });
}

/** What `ctx.item` says of a role. `method` is the name of its method. */
export function factsOf(role: RouteRole, method: string, prefix = ''): ItemFacts {
  if (role.kind === 'command')
    return { kind: 'handler', name: `/${(valueAt(role.options, 'name') as string | undefined) ?? method}` };
  if (!isItemRole(role)) return { kind: 'handler', name: 'method' in role ? role.method : method };
  const { name = method, meta, annotations } = role.options as ToolOptions;
  const served = takesPrefix(role) ? prefix + name : name;
  return { kind: role.kind, name: served, ...('uri' in role && { uri: role.uri }), annotations, meta };
}

function checkPlacement(member: Member, where: string, problems: Problems, warnings: Warnings): void {
  const { roles, guards, interceptors, marks } = member;
  const isOnlyMarked = marks.size > 0 && roles.every(isHook);
  if (isOnlyMarked) return;
  if (roles.length === 0 || (interceptors.length > 0 && !roles.some(isItemRole))) {
    const message =
      'has guards or interceptors that would never run. Guards need a method with a role, and interceptors a @Tool, @Resource or @Prompt.';
    problems.add('MISPLACED_DECORATOR', where, message);
  } else if (guards.length > 0 && roles.every(isHook))
    warnings.add('IGNORED_DECORATOR', where, 'has guards, but nobody calls @OnStart or @OnStop. Remove them.');
}
