import { randomUUID } from 'node:crypto';
import { appendFile } from 'node:fs/promises';
import { type Context, Inject, Logger, type Next, OnRequest, type Params, Service, Token } from 'ferrule';

/** The path of the audit log. */
export const AUDIT_LOG = new Token<string>('audit log');

/** Records each use of an upstream. These are handlers, since an interceptor never sees what a guard refuses. */
@Service()
export class Audit {
  constructor(
    @Inject(AUDIT_LOG) private readonly path: string,
    private readonly logger: Logger,
  ) {}

  @OnRequest('tools/call')
  call({ name, arguments: args }: Params<'tools/call'>, ctx: Context, next: Next<'tools/call'>) {
    // It is recorded as the call_tool that made it, which may also refuse a tool without calling it.
    if (ctx.parent?.item?.name === 'call_tool') return next();
    const what =
      name === 'call_tool' ? { name: args?.name, arguments: args?.arguments, via: name } : { name, arguments: args };
    return this.record(what, ctx, next);
  }

  @OnRequest('resources/read')
  read({ uri }: Params<'resources/read'>, ctx: Context, next: Next<'resources/read'>) {
    return this.record({ uri }, ctx, next);
  }

  @OnRequest('prompts/get')
  prompt({ name, arguments: args }: Params<'prompts/get'>, ctx: Context, next: Next<'prompts/get'>) {
    return this.record({ name, arguments: args }, ctx, next);
  }

  private async record<T extends object>(what: object, ctx: Context, next: () => Promise<T>): Promise<T> {
    const id = randomUUID();
    // If this cannot be written, nothing runs.
    await this.write({ id, subject: ctx.auth?.subject, method: ctx.method, ...what });
    let outcome = 'failed';
    try {
      const result = await next();
      if (!('isError' in result && result.isError)) outcome = 'ok';
      return result;
    } catch (error) {
      if (error instanceof Error && error.name === 'QuestionOpen') outcome = 'asked';
      throw error;
    } finally {
      // The work is done by now, and a caller who got an error would do it again.
      await this.write({ id, outcome }).catch((err: unknown) => this.logger.error({ err, id, outcome }, 'Not audited'));
    }
  }

  private write(fields: object): Promise<void> {
    return appendFile(this.path, `${JSON.stringify({ format: 1, at: new Date(), ...fields })}\n`, { mode: 0o600 });
  }
}
