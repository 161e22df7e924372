import { type AcpContext, type Context, createDecorator, defineModule, type Guard, Service } from 'ferrule';

@Service()
class RoleGuard implements Guard {
  canActivate(ctx: Context | AcpContext): boolean {
    const roles = ctx.item?.get(Roles);
    const role = ctx.protocol === 'mcp' ? ctx.auth?.claims.role : undefined;
    return !roles || (typeof role === 'string' && roles.includes(role));
  }
}

/** Keeps a method, a class or a module for the callers whose token has one of these roles. */
export const Roles = createDecorator<string[]>({ module: defineModule({ guards: [RoleGuard] }) });
