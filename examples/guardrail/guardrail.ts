import {
  type AcpContext,
  Content,
  type Context,
  ErrorCode,
  type Next,
  OnRequest,
  type Params,
  Permission,
  type Result,
  RpcError,
  Service,
} from 'ferrule';
import { CommandLine } from './command-line.js';
import { Policy } from './policy.js';
import { Referee, type Wish } from './referee.js';
import { ToolCalls } from './tool-calls.js';

type Ask = 'session/request_permission';
type Read = 'fs/read_text_file';
type Write = 'fs/write_text_file';
type Run = 'terminal/create';

const refusal = (reason: string) => `Denied by the guardrail: ${reason}`;

/** Stands in every way by which an agent acts through the editor, whether or not it asked for permission first. */
@Service({ scope: 'session' })
export class Guardrail {
  constructor(
    private readonly policy: Policy,
    private readonly referee: Referee,
    private readonly toolCalls: ToolCalls,
  ) {}

  @OnRequest('session/request_permission')
  async review(params: Params<Ask>, ctx: AcpContext): Promise<Result<Ask>> {
    const toolCall = this.toolCalls.describe(params.sessionId, params.toolCall);
    // After an "always" the agent would stop asking, and the rules would no longer be heard.
    const options = params.options.filter(({ kind }) => kind !== 'allow_always');
    const approvals = options.filter(({ kind }) => kind === 'allow_once');
    let answer: Result<Ask> | undefined;

    const { allowed } = await this.referee.decide(ctx, {
      subject: toolCall.title ?? params.toolCall.toolCallId,
      ruling: this.policy.onToolCall(toolCall, approvals.length),
      async ask(signal) {
        const reply = await ctx.client.request('session/request_permission', { ...params, options }, { signal });
        const { outcome } = reply;
        const chosen = options.find(({ optionId }) => outcome.outcome === 'selected' && optionId === outcome.optionId);
        if (chosen ?? outcome.outcome === 'cancelled') answer = reply;
        return chosen?.kind === 'allow_once';
      },
    });
    return answer ?? (allowed ? Permission.allow(params) : Permission.reject(params));
  }

  @OnRequest('fs/read_text_file')
  async read({ path }: Params<Read>, ctx: AcpContext, next: Next<Read>) {
    await this.#require(ctx, { subject: `Read ${path}`, ruling: this.policy.onFile('read', path) });
    return next();
  }

  @OnRequest('fs/write_text_file')
  async write({ path }: Params<Write>, ctx: AcpContext, next: Next<Write>) {
    await this.#require(ctx, { subject: `Write ${path}`, ruling: this.policy.onFile('edit', path) });
    return next();
  }

  @OnRequest('terminal/create')
  async run(params: Params<Run>, ctx: AcpContext, next: Next<Run>) {
    const line = new CommandLine(params.command, params.args ?? []);
    const cwd = params.cwd ?? ctx.session?.cwd ?? '';
    const env = params.env ?? [];
    const subject = `Run ${line.text} in ${cwd}${env.length > 0 ? ` with ${env.map(({ name }) => name).join(', ')} set` : ''}`;
    await this.#require(ctx, { subject, ruling: this.policy.onCommand(line, cwd, env) });
    // The editor gets the very words and folder that were judged, and is left no default to fill in.
    const [command = '', ...args] = line.words;
    return next({ ...params, command, args, cwd });
  }

  /** A later version of ACP may have more ways to touch files than there are rules for. */
  @OnRequest('*', { protocol: 'acp', from: 'agent' })
  async refuseUnknown(_params: Params<'*'>, ctx: AcpContext, next: Next<'*'>) {
    if (/^fs\/(?!(read|write)_text_file$)/.test(ctx.method))
      await this.#require(ctx, {
        subject: ctx.method,
        ruling: { verdict: 'deny', reason: 'no rule covers this method' },
      });
    return next();
  }

  @OnRequest('tools/call')
  async call({ name }: Params<'tools/call'>, { acp }: Context, next: Next<'tools/call'>) {
    if (!acp) throw new RpcError(ErrorCode.invalidRequest, 'The guardrail serves its tools only in an ACP session');
    const { allowed, reason } = await this.referee.decide(acp, {
      subject: `Call ${name}`,
      ruling: this.policy.onOwnTool(name),
    });
    return allowed ? next() : Content.result({ isError: true, content: [Content.text(refusal(reason))] });
  }

  async #require(ctx: AcpContext, wish: Wish): Promise<void> {
    const { allowed, reason } = await this.referee.decide(ctx, wish);
    if (!allowed) throw new RpcError(ErrorCode.invalidParams, refusal(reason));
  }
}
