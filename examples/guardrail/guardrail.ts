import {
  type AcpContext,
  Content,
  type Context,
  ErrorCode,
  type Next,
  OnRequest,
  type Params,
  RpcError,
  Service,
} from 'ferrule';
import { Approvals } from './approvals.js';
import { CommandLine } from './command-line.js';
import { Policy } from './policy.js';
import { Referee, refusal, type Wish } from './referee.js';
import { deny } from './ruling.js';
import { Witness } from './witness.js';

type Read = 'fs/read_text_file';
type Write = 'fs/write_text_file';
type Run = 'terminal/create';

/** Stands in every way by which an agent acts through the editor, whether or not it asked for permission first. */
@Service({ scope: 'session' })
export class Guardrail {
  constructor(
    private readonly policy: Policy,
    private readonly referee: Referee,
    private readonly approvals: Approvals,
    private readonly witness: Witness,
  ) {}

  @OnRequest('fs/read_text_file')
  async read({ path }: Params<Read>, ctx: AcpContext, next: Next<Read>) {
    const isApproved = this.approvals.useForFile('read', path);
    await this.#require(ctx, { subject: `Read ${path}`, ruling: this.policy.onFile('read', path), isApproved });
    return next();
  }

  @OnRequest('fs/write_text_file')
  async write({ path }: Params<Write>, ctx: AcpContext, next: Next<Write>) {
    const isApproved = this.approvals.useForFile('edit', path);
    await this.#require(ctx, { subject: `Write ${path}`, ruling: this.policy.onFile('edit', path), isApproved });
    return next();
  }

  @OnRequest('terminal/create')
  async run(params: Params<Run>, ctx: AcpContext, next: Next<Run>) {
    const cwd = params.cwd ?? ctx.session?.cwd ?? '';
    const line = new CommandLine(params.command, params.args ?? [], cwd);
    const env = params.env ?? [];
    const subject = `Run ${line.text} in ${cwd}${env.length > 0 ? ` with ${env.map(({ name }) => name).join(', ')} set` : ''}`;
    const isApproved = this.approvals.useForCommand(line);
    await this.#require(ctx, { subject, ruling: this.policy.onCommand(line, env, isApproved), isApproved });
    // The editor gets the very words and folder that were judged, and is left no default to fill in.
    const [command = '', ...args] = line.words ?? [params.command, ...(params.args ?? [])];
    return next({ ...params, command, args, cwd });
  }

  /** A later version of ACP may have more ways to touch files than there are rules for. */
  @OnRequest('*', { protocol: 'acp', from: 'agent' })
  async refuseUnknown(_params: Params<'*'>, ctx: AcpContext, next: Next<'*'>) {
    if (/^fs\/(?!(read|write)_text_file$)/.test(ctx.method)) await this.#refuse(ctx);
    return next();
  }

  /** v2 has no such methods, but an editor that speaks both versions might still serve them. */
  @OnRequest('*', { protocol: 'acp2', from: 'agent' })
  async refuseInV2(_params: Params<'*'>, ctx: AcpContext, next: Next<'*'>) {
    if (/^(fs|terminal)\//.test(ctx.method)) await this.#refuse(ctx);
    return next();
  }

  @OnRequest('tools/call')
  async call({ name }: Params<'tools/call'>, { acp }: Context, next: Next<'tools/call'>) {
    if (!acp) throw new RpcError(ErrorCode.invalidRequest, 'The guardrail serves its tools only in an ACP session');
    const { allowed, reason } = await this.#decide(acp, {
      subject: `Call ${name}`,
      ruling: this.policy.onOwnTool(name),
      isApproved: this.approvals.useForTool(name),
    });
    return allowed ? next() : Content.result({ isError: true, content: [Content.text(refusal(reason))] });
  }

  #decide(ctx: AcpContext, wish: Wish) {
    this.witness.sawAct();
    return this.referee.decide(ctx, wish);
  }

  #refuse(ctx: AcpContext): Promise<void> {
    return this.#require(ctx, { subject: ctx.method, ruling: deny('no rule covers this method') });
  }

  async #require(ctx: AcpContext, wish: Wish): Promise<void> {
    const { allowed, reason } = await this.#decide(ctx, wish);
    if (!allowed) throw new RpcError(ErrorCode.invalidParams, refusal(reason));
  }
}
