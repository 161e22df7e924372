import { type AcpContext, type Context, createDecorator, type Guard, Service } from 'ferrule';

/** The roles that may use what a module serves. Those that may write may also read. */
export const Access = createDecorator<{ read: string[]; write: string[] }>();

/** Each of these judges again what it finds or runs. */
const SEARCH_TOOLS = ['search_tools', 'call_tool'];

/** Compares the token's `roles` with the item's `@Access`. An item without one is for nobody. */
@Service()
export class RoleGuard implements Guard {
  canActivate({ item, auth }: Context | AcpContext): boolean {
    if (!item) return false;
    const access = item.get(Access);
    if (!access) return item.kind === 'handler' || (item.kind === 'tool' && SEARCH_TOOLS.includes(item.name));

    const onlyReads = item.kind !== 'tool' || item.annotations?.readOnlyHint === true;
    const allowed: unknown[] = onlyReads ? [...access.read, ...access.write] : access.write;
    return [auth?.claims.roles].flat().some((role) => allowed.includes(role));
  }
}
