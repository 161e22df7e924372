import { createDecorator, defineModule, Discovery, Logger, type MarkedMethod, OnStart, OnStop, Service } from 'ferrule';
import { setTimeout as sleep } from 'node:timers/promises';

@Service()
class Scheduler {
  readonly #stopping = new AbortController();

  constructor(
    private readonly discovery: Discovery,
    private readonly logger: Logger,
  ) {}

  @OnStart() start(): void {
    for (const job of this.discovery.methods(Every)) void this.#repeat(job);
  }

  @OnStop() stop(): void {
    this.#stopping.abort();
  }

  async #repeat(job: MarkedMethod<number>): Promise<void> {
    while (await sleep(job.value, true, { signal: this.#stopping.signal }).catch(() => false))
      await job.call().catch((err: unknown) => this.logger.error({ err }, `The job ${job.name} failed`));
  }
}

/** Runs a method again and again, this many milliseconds after its last run ended. */
export const Every = createDecorator<number>({ module: defineModule({ providers: [Scheduler] }) });
