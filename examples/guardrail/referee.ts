import { type AcpContext, Service, Session } from 'ferrule';
import { AuditLog, type Decision } from './audit-log.js';
import { Rules } from './rules.js';
import type { Ruling } from './ruling.js';

/** One thing that the agent wants. */
export interface Wish {
  /** What it is, in words for the user and the log. */
  subject: string;
  ruling: Ruling | Promise<Ruling>;
  /** The user has approved it already, as part of a permission request. That lifts no denial. */
  isApproved?: boolean;
  /** Puts it to the user, until `signal` aborts. By default the editor's dialog shows `subject`. */
  ask?: (signal: AbortSignal) => Promise<boolean>;
}

type Outcome = Pick<Decision, 'allowed' | 'reason'>;

const denied = (reason: string): Outcome => ({ allowed: false, reason });

/** A denial, in words for the agent and the user. */
export const refusal = (reason: string) => `Denied by the guardrail: ${reason}`;

/** Turns a ruling into a yes or a no, and logs it before anything is done. Whatever goes wrong is a no. */
@Service({ scope: 'session' })
export class Referee {
  constructor(
    private readonly rules: Rules,
    private readonly session: Session,
    private readonly log: AuditLog,
  ) {}

  async decide(ctx: AcpContext, wish: Wish): Promise<Outcome> {
    const outcome = await this.#settle(ctx, wish).catch((error: unknown) =>
      denied(ctx.signal.aborted ? 'it was cancelled' : `it could not be decided: ${(error as Error).message}`),
    );
    this.log.record(this.session, { method: ctx.method, subject: wish.subject, ...outcome });
    return outcome;
  }

  async #settle(ctx: AcpContext, { subject, ruling, isApproved, ask }: Wish): Promise<Outcome> {
    const { verdict, reason } = await ruling;
    ctx.signal.throwIfAborted();
    if (verdict !== 'ask') return { allowed: verdict === 'allow', reason };
    if (isApproved) return { allowed: true, reason: 'the user approved when the agent asked' };

    const { askSeconds } = this.rules;
    const deadline = AbortSignal.timeout(Math.ceil(askSeconds * 1000));
    const signal = AbortSignal.any([ctx.signal, deadline]);
    try {
      if (await (ask ? ask(signal) : ctx.confirm(subject, { signal })))
        return { allowed: true, reason: 'the user approved' };
    } catch (error) {
      if (!deadline.aborted) throw error;
    }
    return denied(deadline.aborted ? `nobody answered within ${askSeconds} s` : 'the user did not approve');
  }
}
