import type { Context, Guard, Interceptor } from '../api/context.js';
import type { Problems } from '../common/problems.js';
import type { ServiceGraph } from '../container/graph.js';
import { needsSession, type Recipe } from '../container/recipe.js';
import { joinWrappers, membersOf, type MethodRole, wrappersOf } from '../decorators/metadata.js';
import { andThen, type Awaitable } from '../util/awaitable.js';
import { type Call, nextOf, type Step } from './call.js';

/** A method that answers messages, with all that boot learnt of it. */
export interface Target {
  /** The name of its class. */
  readonly owner: string;
  /** Its class and member, for messages. */
  readonly where: string;
  readonly name: string;
  readonly parameterTypes: readonly unknown[];
  readonly guards: readonly Recipe[];
  readonly interceptors: readonly Recipe[];
  /** Whether its own service lives in a session. */
  readonly needsSession: boolean;
  /** Calls it as `(first, ctx, third)`. */
  invoke(first: unknown, call: Call, third?: unknown): Awaitable<unknown>;
}

/** A method in one of its roles. */
export type Route<Kind = MethodRole['kind']> = MethodRole & { kind: Kind; target: Target; service: Recipe };

type Methods = Record<string | symbol, ((...args: unknown[]) => unknown) | undefined>;

/** Every role of every decorated method of an app, in the order written. */
export function findRoutes(graph: ServiceGraph, problems: Problems): Route[] {
  return graph.listed.flatMap(({ recipe, routes: type }) => {
    if (!type) return [];
    const classWrappers = wrappersOf(type);
    return membersOf(type).flatMap((member) => {
      const { key, roles, parameterTypes } = member;
      const owner = type.name;
      const where = `${owner}.${String(key)}`;
      const isItem = roles.some(({ kind }) => kind === 'tool' || kind === 'resource' || kind === 'prompt');
      if (roles.length === 0 || (member.interceptors.length > 0 && !isItem)) {
        const message =
          'has guards or interceptors that would never run. Guards need a method with a role, and interceptors a @Tool, @Resource or @Prompt.';
        problems.add('MISPLACED_DECORATOR', where, message);
      }
      const include = (wrapper: unknown, method: string) => {
        if (typeof wrapper === 'function') return [graph.include(wrapper as never)];
        problems.add(
          'BAD_PROVIDER',
          where,
          `has a guard or interceptor that is not a class. Pass a class with ${method}().`,
        );
        return [];
      };
      const { guards, interceptors } = joinWrappers([classWrappers, member]);
      const target: Target = {
        owner,
        where,
        name: String(key),
        parameterTypes: parameterTypes ?? [],
        guards: guards.flatMap((guard) => include(guard, 'canActivate')),
        interceptors: interceptors.flatMap((interceptor) => include(interceptor, 'intercept')),
        needsSession: needsSession(recipe),
        invoke: (first, call, third) =>
          andThen(call.resolve(recipe), ({ instance }) => {
            const method = (instance as Methods)[key];
            if (!method) throw new Error(`${where} is missing from the value that is provided for ${recipe.name}`);
            return method.call(instance, first, call.context(owner), third);
          }),
      };
      return roles.map((role) => ({ ...role, target, service: recipe }));
    });
  });
}

/** Whether every guard lets the call through. Only `true` does. */
export function passesGuards(guards: readonly Recipe[], call: Call, index = 0): Awaitable<boolean> {
  const guard = guards[index];
  if (!guard) return true;
  const verdict: Awaitable<unknown> = andThen(call.resolve(guard), ({ instance }) =>
    (instance as Guard).canActivate(call.context(guard.name)),
  );
  return andThen(verdict, (allowed) => allowed === true && passesGuards(guards, call, index + 1));
}

/** A step inside its interceptors. */
export function intercepted(interceptors: readonly Recipe[], innermost: Step): Step {
  return interceptors.reduceRight<Step>(
    (rest, interceptor) => (input, call) =>
      andThen(call.resolve(interceptor), ({ instance }) => {
        const next = nextOf(rest, input, call, `${interceptor.name}.intercept`);
        return (instance as Interceptor).intercept(input, call.context(interceptor.name) as Context, next);
      }),
    innermost,
  );
}
