import { type AcpContext, Service, Session } from 'ferrule';
import { AuditLog } from './audit-log.js';
import { Policy } from './policy.js';
import type { ToolCall } from './tool-call.js';

/** An agent can run a call without asking. That cannot be stopped, but one that breaks a rule is reported. */
@Service({ scope: 'session' })
export class Witness {
  readonly #open = new Map<string, { hasRun?: boolean; wasJudged?: boolean }>();
  /** There is none while a loaded session's history is replayed. */
  #turn?: { hasWarned: boolean };

  constructor(
    private readonly session: Session,
    private readonly policy: Policy,
    private readonly log: AuditLog,
  ) {}

  startTurn(): void {
    this.#turn = { hasWarned: false };
  }

  startReplay(): void {
    this.#turn = undefined;
  }

  sawUpdate(key: string, status?: string | null): void {
    const seen = this.#open.get(key) ?? {};
    seen.hasRun ||= status === 'in_progress' || status === 'completed';
    if (this.#turn) this.#open.set(key, seen);
  }

  sawPermissionRequest(key: string): void {
    this.#open.set(key, { wasJudged: true });
  }

  /** A request for a file, a terminal or a tool does not say which call it serves, so it counts for all that are open. */
  sawAct(): void {
    for (const seen of this.#open.values()) seen.wasJudged = true;
  }

  sawEnd(key: string, call: ToolCall, ctx: AcpContext): Promise<void> | undefined {
    const { hasRun, wasJudged } = this.#open.get(key) ?? {};
    this.#open.delete(key);
    if (!hasRun || wasJudged) return undefined;
    // A handler that fails would drop the update, and the call would never end in the editor.
    return this.#report(call, ctx).catch((error: unknown) => ctx.log.error(`A call went unchecked: ${String(error)}`));
  }

  async #report(call: ToolCall, ctx: AcpContext): Promise<void> {
    const { verdict, reason } = await this.policy.onToolCall(call, 1);
    if (verdict !== 'deny') return;
    const subject = call.subject ?? call.kind;
    const outcome = { allowed: false, reason: `the agent went ahead without asking, though ${reason}` };
    this.log.record(this.session, { method: ctx.method, subject, ...outcome });
    if (!this.#turn || this.#turn.hasWarned) return;
    this.#turn.hasWarned = true;
    await ctx.say(`\n\nNot stopped by the guardrail: ${outcome.reason}\n\n`);
  }
}
