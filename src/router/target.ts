import type { Context, Guard, Interceptor } from '../api/context.js';
import { ErrorCode, type RpcError } from '../api/errors.js';
import type { ItemInfo } from '../api/item-info.js';
import { Refusal } from '../common/errors.js';
import type { Asker } from '../container/recipe.js';
import { andThen, type Awaitable } from '../util/awaitable.js';
import { type Attempt, nextOf, type Step } from './attempt.js';
import type { Rules } from './rules.js';

/** Something that can be called, with all that boot learnt of it. */
export interface Target extends Rules {
  /** Its service, or whatever added it to the catalog. */
  readonly owner: Asker;
  /** Its class and member, for messages. */
  readonly where: string;
  readonly name: string;
  readonly parameterTypes: readonly unknown[];
  /** Whether its own service lives in a session. */
  readonly needsSession: boolean;
  /** What it and its guards and interceptors get as `ctx.item`. */
  readonly item: ItemInfo;
  /** Calls it as `(first, ctx, third)`. */
  invoke(this: Target, first: unknown, attempt: Attempt, third?: unknown): Awaitable<unknown>;
}

/** Whether every guard lets the attempt through. Only `true` does. */
export function passesGuards(target: Target, attempt: Attempt, index = 0): Awaitable<boolean> {
  const guard = target.guards[index];
  if (!guard) return true;
  const { call } = attempt;
  const verdict: Awaitable<unknown> = andThen(call.resolve(guard), ({ instance }) =>
    (instance as Guard).canActivate(call.context(attempt, guard, target.item)),
  );
  return andThen(verdict, (allowed) => allowed === true && passesGuards(target, attempt, index + 1));
}

/** The error for a handler or a marked method whose guard says no. */
export const notAllowed = (what: string): RpcError =>
  new Refusal(200, ErrorCode.invalidRequest, `${what} is not allowed`);

/** A step inside a target's interceptors. By default it is the target's own method. */
export function intercepted(target: Target, innermost: Step = (input, attempt) => target.invoke(input, attempt)): Step {
  return target.interceptors.reduceRight<Step>(
    (rest, interceptor, position) => (input, attempt) =>
      andThen(attempt.call.resolve(interceptor), ({ instance }) => {
        const ctx = attempt.call.context(attempt, interceptor, target.item) as Context;
        const next = nextOf(rest, input, attempt, {
          where: `${interceptor.name}.intercept`,
          position,
          wrapsItem: true,
        });
        return (instance as Interceptor).intercept(input, ctx, next);
      }),
    innermost,
  );
}
