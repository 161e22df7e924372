import { randomUUID } from 'node:crypto';
import { type AcpContext, OnRequest, type Params, Permission, type Result, Service } from 'ferrule';
import { Approvals } from './approvals.js';
import { Policy } from './policy.js';
import { Referee, refusal } from './referee.js';
import { type CallUpdate, fromV2, keyOf, ToolCalls } from './tool-calls.js';
import { Witness } from './witness.js';

type Ask = 'session/request_permission';
type Request = Params<Ask> | Params<Ask, 'acp2'>;

/** The subject of a v2 request, as an update to a tool call. */
function updateFrom({ subject }: Params<Ask, 'acp2'>): CallUpdate {
  const { type, toolCall, toolCallId, command, cwd } = (subject ?? {}) as Record<string, unknown>;
  if (type === 'tool_call') return fromV2(toolCall as CallUpdate);
  if (type !== 'command') return { toolCallId: randomUUID() };
  const id = typeof toolCallId === 'string' ? toolCallId : randomUUID();
  return { toolCallId: id, kind: 'execute', rawInput: { command, cwd } };
}

/** Answers an agent that asks for permission, or puts its question to the user. */
@Service({ scope: 'session' })
export class PermissionRequests {
  constructor(
    private readonly policy: Policy,
    private readonly referee: Referee,
    private readonly toolCalls: ToolCalls,
    private readonly approvals: Approvals,
    private readonly witness: Witness,
  ) {}

  @OnRequest('session/request_permission')
  review(params: Params<Ask>, ctx: AcpContext): Promise<Result<Ask>> {
    return this.#review(params, params.toolCall, ctx, (title) => ({ toolCall: { ...params.toolCall, title } }));
  }

  @OnRequest('session/request_permission', { protocol: 'acp2' })
  reviewV2(params: Params<Ask, 'acp2'>, ctx: AcpContext): Promise<Result<Ask, 'acp2'>> {
    const update = updateFrom(params);
    const isUntitled = params.subject?.type !== 'tool_call';
    return this.#review(params, isUntitled ? { ...update, title: params.title } : update, ctx, (title) => ({ title }));
  }

  /** `titled` gives the fields that put a title on the editor's dialog. */
  async #review(params: Request, update: CallUpdate, ctx: AcpContext, titled: (title: string) => object) {
    const key = keyOf(params.sessionId, update.toolCallId);
    this.witness.sawPermissionRequest(key);
    const call = this.toolCalls.describe(params.sessionId, update);
    const subject = call.subject ?? ('title' in params ? params.title : update.toolCallId);
    // After an "always" the agent would stop asking, and the rules would no longer be heard.
    const options = params.options.filter(({ kind }) => kind !== 'allow_always');
    const user: { wasAsked?: boolean; answer?: Result<Ask> } = {};

    const { allowed, reason } = await this.referee.decide(ctx, {
      subject,
      ruling: this.policy.onToolCall(call, options.filter(({ kind }) => kind === 'allow_once').length),
      async ask(signal) {
        user.wasAsked = true;
        // An agent's own title may hide the command, or cut it short.
        const question = { ...params, ...(call.lines.length > 0 && titled(subject)), options } as Params<Ask>;
        const reply = await ctx.client.request('session/request_permission', question, { signal });
        const { outcome } = reply;
        const chosen = options.find(({ optionId }) => outcome.outcome === 'selected' && optionId === outcome.optionId);
        if (chosen ?? outcome.outcome === 'cancelled') user.answer = reply;
        return chosen?.kind === 'allow_once';
      },
    });

    if (allowed && user.wasAsked) this.approvals.grant(key, call);
    // An answer has no room for a reason, and some agents end their turn without a word.
    if (!allowed && !user.wasAsked && !ctx.signal.aborted) await ctx.say(`\n\n${refusal(reason)}\n\n`);
    return user.answer ?? (allowed ? Permission.allow(params) : Permission.reject(params));
  }
}
