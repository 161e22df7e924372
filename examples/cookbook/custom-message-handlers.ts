import { IsString } from 'class-validator';
import { type AcpContext, Module, type Next, OnNotification, OnRequest, type Params, Service } from 'ferrule';

class CountInput {
  @IsString() method!: string;
}

declare module 'ferrule' {
  interface AcpRequests {
    '_meter/count': { params: CountInput; result: { count: number } };
  }
}

@Service()
class Meter {
  private readonly counts = new Map<string, number>();

  /** Sees every request that the editor sends. */
  @OnRequest('*', { protocol: 'acp', from: 'client' })
  count(_params: Params<'*'>, ctx: AcpContext, next: Next<'*'>) {
    this.counts.set(ctx.method, (this.counts.get(ctx.method) ?? 0) + 1);
    return next();
  }

  /** Answers a method of our own, so the agent never hears of it. */
  @OnRequest('_meter/count', { protocol: 'acp', from: 'client', input: CountInput })
  report({ method }: CountInput) {
    return { count: this.counts.get(method) ?? 0 };
  }

  @OnNotification('session/update')
  hideThoughts({ update }: Params<'session/update'>) {
    return update.sessionUpdate === 'agent_thought_chunk' ? null : undefined;
  }
}

@Module({ name: 'meter', version: '1.0.0', providers: [Meter] })
export class MeterModule {}
