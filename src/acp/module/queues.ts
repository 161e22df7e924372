import type { Side } from '../../api/methods.js';
import { messageOf } from '../../common/errors.js';
import { overLimit } from '../../common/limits.js';
import { type LaneJob, Lanes } from '../../rpc/lanes.js';
import type { PeerSettings } from '../../rpc/peer.js';
import { toJson } from '../../util/json.js';

/**
 * The queue for an agent's requests while their own queue waits for a set-up's reply. The agent may need their answers
 * before it sends that reply.
 */
const BYPASS = '\0bypass';

/**
 * Keeps a module's messages in order. A proxy has a queue for each session and sender. An agent or a client has one for
 * each sender.
 */
export class Queues {
  readonly #lanes = { client: new Lanes(), agent: new Lanes() };
  readonly #waitingForSetUp = new Set<string>();
  #isOverflowing = false;

  constructor(
    private readonly isBySession: boolean,
    private readonly settings: PeerSettings,
  ) {}

  isFree(from: Side, sessionId: string | undefined): boolean {
    return this.#lanes[from].isFree(this.#key(sessionId));
  }

  /** The bytes that a message would add to the queues: 0 if it need not wait. Throws if there is no room for it. */
  measure(from: Side, sessionId: string | undefined, params: unknown): number {
    if (this.isFree(from, sessionId)) return 0;
    const { queuedBytes } = this.settings.limits;
    const bytes = toJson([params]).length;
    if (this.#lanes.client.bytes + this.#lanes.agent.bytes + bytes <= queuedBytes) return bytes;
    throw overLimit('queuedBytes', queuedBytes, 'Too much is waiting for a slow handler');
  }

  run(from: Side, sessionId: string | undefined, job: LaneJob, bytes = 0): void {
    this.#lanes[from].run(this.#key(sessionId), job, bytes);
  }

  /** Resolves when the jobs that are queued now have ended. */
  drained(): Promise<unknown> {
    return Promise.all([this.#lanes.client.drained(), this.#lanes.agent.drained()]);
  }

  /** Queues an action, and frees the queue as soon as the action returns. */
  pass(from: Side, sessionId: string | undefined, action: () => void, params?: unknown): void {
    const job: LaneJob = (release) => {
      action();
      release();
    };
    this.run(from, sessionId, job, params === undefined ? 0 : this.measure(from, sessionId, params));
  }

  admitRequest(from: Side, sessionId: string | undefined, job: LaneJob, bytes: number): void {
    const key = this.#key(sessionId);
    this.#lanes[from].run(from === 'agent' && this.#waitingForSetUp.has(key) ? BYPASS : key, job, bytes);
  }

  /**
   * Queues a notification, or drops it if there is no room. Its sender cannot be told, so each overflow is logged once.
   */
  admitNotification(from: Side, sessionId: string | undefined, method: string, params: unknown, job: LaneJob): void {
    let bytes;
    try {
      bytes = this.measure(from, sessionId, params);
    } catch (error) {
      if (!this.#isOverflowing) this.settings.logger.error({}, `Dropping ${method}: ${messageOf(error)}`);
      this.#isOverflowing = true;
      return;
    }
    if (bytes === 0) this.#isOverflowing = false;
    this.run(from, sessionId, job, bytes);
  }

  /** Marks one of the agent's queues as waiting for a set-up, and calls `resume` once `whenNamed` resolves. */
  waitForSetUp(sessionId: string | undefined, whenNamed: Promise<void>, resume: () => void): void {
    const key = this.#key(sessionId);
    this.#waitingForSetUp.add(key);
    void whenNamed.then(() => {
      this.#waitingForSetUp.delete(key);
      resume();
    });
  }

  #key(sessionId: string | undefined): string {
    return this.isBySession ? (sessionId ?? '') : '';
  }
}
