import { type Job, Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { StoreUser } from '../../api/backend.js';
import { messageOf } from '../../common/errors.js';
import { type Deferred, deferred, within } from '../../util/awaitable.js';
import { inOwnDatabase } from './connections.js';

const NAME = 'queue';
/** A replica that has not renewed a job's lock for this long is taken for dead. */
const LOCK_MS = 10_000;
const STALL_CHECK_MS = 2000;
const RETRY_MS = 500;
/** How long shutdown waits for BullMQ to record the finished jobs. Any others are picked up when their locks expire. */
const REPORT_MS = 1000;
/** BullMQ must never give a job up, since the task's own record decides when to. */
const UNLIMITED = 2 ** 31 - 1;

/** The queue of jobs, on BullMQ. */
export class JobQueue {
  readonly #queue: Queue;
  readonly #unreported = new Map<Job, Deferred<void>>();
  readonly #common;
  #working: { worker: Worker; connection: Redis } | undefined;

  constructor(
    private readonly commands: Redis,
    prefix: string,
    private readonly user: StoreUser,
  ) {
    // BullMQ makes these checks once, and would never recover from a Redis that was down for them.
    this.#common = { prefix, skipVersionCheck: true, skipWaitingForReady: true };
    const defaultJobOptions = { attempts: UNLIMITED, backoff: RETRY_MS, removeOnComplete: true, stackTraceLimit: 0 };
    this.#queue = new Queue(NAME, { ...this.#common, connection: commands, defaultJobOptions });
    this.#queue.on('error', this.#log);
  }

  async add(job: string): Promise<void> {
    await this.#queue.add('task', {}, { jobId: job });
  }

  work(run: (job: string) => Promise<void>): () => void {
    // The worker needs a connection whose commands wait during an outage. Those of requests must fail at once.
    const connection = this.commands.duplicate({
      enableOfflineQueue: true,
      maxRetriesPerRequest: null,
      autoResendUnfulfilledCommands: true,
      commandTimeout: undefined,
    });
    const take = (job: Job) => {
      this.#unreported.set(job, deferred());
      return run(String(job.id));
    };
    const worker = new Worker(NAME, take, {
      ...this.#common,
      connection: inOwnDatabase(connection).on('error', this.#log),
      concurrency: Math.min(Math.floor(this.user.limits.tasksRunning), UNLIMITED),
      lockDuration: LOCK_MS,
      lockRenewTime: LOCK_MS / 4,
      stalledInterval: STALL_CHECK_MS,
      maxStalledCount: UNLIMITED,
      runRetryDelay: RETRY_MS,
    });
    const reported = (job: Job | undefined) => {
      this.#unreported.get(job as Job)?.resolve();
      this.#unreported.delete(job as Job);
    };
    worker.on('error', this.#log).on('completed', reported).on('failed', reported);
    this.#working = { worker, connection };
    return () => void worker.pause(true);
  }

  async close(): Promise<void> {
    await within(REPORT_MS, Promise.all([...this.#unreported.values()].map(({ promise }) => promise)));
    await Promise.all([this.#queue.close(), this.#working?.worker.close(true)]);
    this.#working?.connection.disconnect();
  }

  /** An outage is reported once, by the connections, and not for every attempt. */
  readonly #log = (error: Error) => this.user.logger.debug({}, `The task queue failed: ${messageOf(error)}`);
}
