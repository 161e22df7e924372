import { type AcpContext, Service, Session } from 'ferrule';
import { AuditLog } from './audit-log.js';
import { Policy } from './policy.js';
import { Referee } from './referee.js';
import type { ToolCall } from './tool-call.js';

/** An agent can run a call without asking. That cannot be stopped, but one that breaks a rule is reported. */
@Service({ scope: 'session' })
export class Witness {
  /** The calls under way, each with the count of denials when it was announced. */
  readonly #open = new Map<string, { denials: number; hasRun: boolean }>();
  /** There is none while a loaded session's history is replayed. */
  #turn?: { hasWarned: boolean };

  constructor(
    private readonly session: Session,
    private readonly policy: Policy,
    private readonly referee: Referee,
    private readonly log: AuditLog,
  ) {}

  startTurn(): void {
    this.#turn = { hasWarned: false };
  }

  startReplay(): void {
    this.#turn = undefined;
  }

  sawUpdate(key: string, status?: string | null): void {
    const seen = this.#open.get(key) ?? { denials: this.referee.denials, hasRun: false };
    seen.hasRun ||= status === 'in_progress' || status === 'completed';
    if (this.#turn) this.#open.set(key, seen);
  }

  sawEnd(key: string, call: ToolCall, ctx: AcpContext): Promise<void> | undefined {
    const seen = this.#open.get(key);
    this.#open.delete(key);
    // A call that met a denial on its way was stopped, and is in the log already.
    if (!seen?.hasRun || seen.denials !== this.referee.denials) return undefined;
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
