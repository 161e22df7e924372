import { type Context, createDecorator, defineModule, type Interceptor, RpcError, Service } from 'ferrule';
import { setTimeout as sleep } from 'node:timers/promises';

@Service()
class Retrier implements Interceptor {
  async intercept(_input: unknown, ctx: Context, next: () => Promise<unknown>): Promise<unknown> {
    const { times = 0, waitMs = 100 } = ctx.item?.get(Retry) ?? {};
    for (let retries = 0; ; retries++) {
      try {
        return await next();
      } catch (error) {
        // A protocol error is no passing fault. An open question and a cancellation come as one too.
        if (retries >= times || error instanceof RpcError) throw error;
        await sleep(waitMs * 2 ** retries, undefined, { signal: ctx.signal });
      }
    }
  }
}

/** Tries a failing method again, up to `times` more. The wait between tries starts at `waitMs`, and doubles. */
export const Retry = createDecorator<{ times: number; waitMs?: number }>({
  module: defineModule({ interceptors: [Retrier] }),
});
