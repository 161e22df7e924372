import { InsufficientScope } from '../../auth/refusals.js';
import { disclose } from '../../common/settings.js';
import { passesGuards, type Target } from '../../router/target.js';
import { andThen, type Awaitable, inTurn, recovering } from '../../util/awaitable.js';
import type { McpCall } from '../call.js';
import type { Item } from './items.js';

/** Scopes bind callers with a token. On stdio there is none: whoever starts the process has every right. */
export function hasScopes(scopes: readonly string[], { auth }: McpCall): boolean {
  return !auth || scopes.every((scope) => auth.scopes.includes(scope));
}

/** Whether the caller may use an item. It is false where a guard hides it, and throws where scopes are missing. */
export function mayUse(item: Item, call: McpCall): Awaitable<boolean> {
  return andThen(passesGuards(item.target.guards, call), (allowed) => {
    if (allowed && !hasScopes(item.scopes, call)) throw new InsufficientScope(item.scopes);
    return allowed;
  });
}

/** Whether a method's guards let the caller see it. A guard that throws hides one item, and fails no list. */
export function maySee({ guards, where }: Target, call: McpCall): Awaitable<boolean> {
  if (guards.length === 0) return true;
  call.isSameForAll = false;
  return recovering(
    () => passesGuards(guards, call),
    (error) => {
      disclose(error, `A guard of ${where}`, call.server.settings);
      return false;
    },
  );
}

/** The items that the caller may see. */
export function visible<T extends Item>(items: readonly T[], call: McpCall): Awaitable<T[]> {
  const shown: T[] = [];
  const sifted = inTurn(items, (item) => andThen(maySee(item.target, call), (allowed) => allowed && shown.push(item)));
  return andThen(sifted, () => shown);
}
