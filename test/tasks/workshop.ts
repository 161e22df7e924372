import { once } from 'node:events';
import { IsOptional, IsString } from 'class-validator';
import {
  type Context,
  type Guard,
  type Interceptor,
  Module,
  NoInput,
  Notifier,
  Resource,
  RpcError,
  type ServerOptions,
  Service,
  Tool,
  UseGuards,
  UseInterceptors,
} from 'ferrule';
import { deferred } from '../../src/util/awaitable.js';

const SECRET = 'the secret of the committed sample';

/** What one server's tools have done, and the gate at which they wait. */
@Service()
export class Bench {
  name = '';
  readonly done: string[] = [];
  readonly gate = deferred();
  sanded = false;
  lateContext?: Context;
}

class Job {
  @IsOptional() @IsString() what: string = 'job';
}

@Service()
class Doorman implements Guard {
  canActivate(ctx: Context) {
    return ctx.method !== 'tools/call' || ctx.confirm('Come in?', { key: 'door' });
  }
}

@Service()
class Censor implements Interceptor {
  async intercept(_input: unknown, ctx: Context, next: () => Promise<unknown>) {
    if (!(await ctx.confirm('Censor it?', { key: 'censor' }))) return 'not run';
    return String(await next().catch(() => 'a fallback')).replace('secret', '***');
  }
}

@Service()
class Workshop {
  constructor(
    private readonly bench: Bench,
    private readonly notifier: Notifier,
  ) {}

  @Tool({ task: 'optional' })
  echo({ what }: Job) {
    return what;
  }

  @Tool({ task: 'required', scopes: ['build'] })
  scoped(_: NoInput, ctx: Context) {
    return `${ctx.auth?.subject} with ${ctx.headers['mcp-name']}`;
  }

  @Tool({ task: 'required' })
  async build({ what }: Job, ctx: Context) {
    const { bench } = this;
    ctx.signal.addEventListener('abort', () => bench.done.push(ctx.signal.reason.message));
    const first = await ctx.once('cut', () => (bench.done.push(`cut ${what}`), bench.name));
    await ctx.progress(1, 2, 'Cut');
    await bench.gate.promise;
    await ctx.once('sand', () => (bench.sanded = true));
    return `${what} cut on ${first}, finished on ${bench.name}`;
  }

  @Tool({ task: 'required' })
  async paint(_: NoInput, ctx: Context) {
    const mixer = await ctx.once('mix', () => (this.bench.done.push('mix'), this.bench.name));
    const both = await Promise.all(['walls', 'doors'].map((key) => ctx.confirm(`Paint the ${key}?`, { key })));
    return `${both.join()} mixed on ${mixer}`;
  }

  @Tool({ task: 'required' })
  async nag(_: NoInput, ctx: Context) {
    return ctx.confirm(`Sure, at attempt ${this.bench.done.push('nag') > 1 ? 'two' : 'one'}?`, { key: 'sure' });
  }

  @Tool({ task: 'required' })
  @UseGuards(Doorman)
  @UseInterceptors(Censor)
  async guarded(_: NoInput, ctx: Context) {
    return (await ctx.confirm('Tell?', { key: 'tell' })) ? 'the secret' : 'nothing';
  }

  @Tool({ task: 'required' })
  fail({ what }: Job) {
    throw what === 'protocol' ? new RpcError(-32050, 'Broken', { part: 7 }) : new Error('Snapped');
  }

  @Tool({ task: 'required', timeoutMs: 10 })
  hurried() {
    return this.bench.gate.promise;
  }

  @Tool()
  whoami(_: NoInput, ctx: Context) {
    this.bench.lateContext = ctx;
    return `${ctx.clientInfo?.name} ${ctx.protocolVersion} ${ctx.session?.id} on ${this.bench.name}`;
  }

  @Tool()
  async ask({ what }: Job, ctx: Context) {
    return `${what}: ${await ctx.confirm(what)}`;
  }

  @Tool()
  async hang(_: NoInput, ctx: Context) {
    ctx.log.warn('hanging');
    await once(ctx.signal, 'abort');
    this.bench.done.push('let go');
  }

  @Tool()
  chat(_: NoInput, ctx: Context) {
    ctx.log.debug('quiet');
    ctx.log.error('loud');
  }

  @Tool()
  touch({ what }: Job) {
    this.notifier.resourceUpdated(`part://${what}`);
  }

  @Resource('part://{what}')
  part({ what }: Job) {
    return what;
  }
}

@Module({ name: 'workshop', providers: [Workshop] })
export class WorkshopModule {}

/** A token is a subject and its scopes, with dots between. */
export function workshopOptions(bench: Bench, onLog: (message: string) => void): ServerOptions {
  const log = (_fields: unknown, message: string) => onLog(message);
  return {
    secret: SECRET,
    auth: { verify: (token) => ({ issuer: 'test', subject: token.split('.')[0]!, scopes: token.split('.').slice(1) }) },
    logger: { debug: () => undefined, info: log, warn: log, error: log },
    providers: [{ provide: Bench, useValue: bench }],
    limits: { shutdownMs: 0 },
  };
}
