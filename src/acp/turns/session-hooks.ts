import { messageOf } from '../../common/errors.js';
import { notAllowed, passesGuards, type Target } from '../../router/target.js';
import { AcpCall } from '../module/call.js';
import type { AcpSession } from '../module/session.js';

/** The `@OnSession` methods of one set-up. No prompt goes on until all have run, so one that failed is tried again. */
export class SessionHooks {
  readonly #waiting: Target[];
  #running: Promise<void> | undefined;

  constructor(
    private readonly setUp: AcpCall,
    private readonly session: AcpSession,
  ) {
    const { router, settings } = setUp.endpoint.app;
    this.#waiting = [...router.turns.hooks];
    this.run().catch((err: unknown) => {
      const where = this.#waiting[0]?.where ?? '@OnSession';
      if (!session.hasEnded) settings.logger.error({ err }, `${where} failed: ${messageOf(err)}`);
    });
  }

  get haveRun(): boolean {
    return this.#waiting.length === 0;
  }

  /** Runs those that have not succeeded yet, unless that is under way. */
  run(): Promise<void> {
    return (this.#running ??= this.#runWaiting().finally(() => (this.#running = undefined)));
  }

  async #runWaiting(): Promise<void> {
    const { setUp, session } = this;
    const call = new AcpCall(setUp.endpoint, 'client', setUp.method, { sessionId: session.id }, session);
    const { attempt } = call;
    session.calls.add(call);
    try {
      await call.run(async () => {
        for (let target; (target = this.#waiting[0]); this.#waiting.shift()) {
          if (!(await passesGuards(target, attempt))) throw notAllowed(target.where);
          await target.invoke(call.context(attempt, target.owner, target.item), attempt);
        }
      }, undefined);
    } finally {
      session.forget(call);
    }
  }
}
