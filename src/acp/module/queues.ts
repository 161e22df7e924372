import type { Side } from '../../api/methods.js';
import { toRpcError } from '../../common/errors.js';
import { overLimit } from '../../common/limits.js';
import { type LaneJob, Lanes } from '../../rpc/lanes.js';
import type { PeerSettings } from '../../rpc/peer.js';
import { toJson } from '../../util/json.js';
import { type Loss, lossOf } from '../pipeline/loss.js';
import { Throttle } from './throttle.js';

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
  /** Slows the agent, and never the client: if both could be paused, each might wait for the other. */
  readonly throttle: Throttle;
  readonly #lanes = { client: new Lanes(), agent: new Lanes((key) => this.throttle.sawProgress(key)) };
  readonly #waitingForSetUp = new Set<string>();
  /** The losses that stand last in each of the agent's queues. Another of the same kind would say nothing new. */
  readonly #lastLosses = new Map<string, Set<string>>();
  #isOverflowing = false;

  constructor(
    private readonly isBySession: boolean,
    private readonly settings: PeerSettings,
    private readonly lose: (loss: Loss) => void,
  ) {
    this.throttle = new Throttle(this.#lanes.agent, settings.limits);
  }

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
    const key = this.#key(sessionId);
    if (from === 'agent' && this.#lastLosses.size > 0) this.#lastLosses.delete(key);
    this.#lanes[from].run(key, job, bytes);
  }

  /** Resolves when the jobs that are queued now have ended. */
  drained(): Promise<unknown> {
    return Promise.all([this.#lanes.client.drained(), this.#lanes.agent.drained()]);
  }

  admitRequest(from: Side, sessionId: string | undefined, job: LaneJob, bytes: number): void {
    const key = this.#key(sessionId);
    this.#lanes[from].run(from === 'agent' && this.#waitingForSetUp.has(key) ? BYPASS : key, job, bytes);
  }

  /** Queues a notification, or drops it if there is no room. Its sender cannot be told, so each overflow is reported once. */
  admitNotification(from: Side, sessionId: string | undefined, method: string, params: unknown, job: LaneJob): void {
    let bytes;
    try {
      bytes = this.measure(from, sessionId, params);
    } catch (thrown) {
      const error = toRpcError(thrown);
      if (from === 'agent') return this.#queueLoss(this.#key(sessionId), lossOf(method, params, error));
      if (!this.#isOverflowing) this.settings.logger.error({}, `Dropping ${method}: ${error.message}`);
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
    const replied = this.throttle.awaitReply();
    void whenNamed.then(() => {
      replied();
      this.#waitingForSetUp.delete(key);
      resume();
    });
  }

  /** A loss takes the place of its message, so that it fails the turn that it belongs to and not an earlier one. */
  #queueLoss(key: string, loss: Loss): void {
    const last = this.#lastLosses.get(key) ?? new Set();
    const kind = toJson([loss.sessionId, loss.state]);
    if (last.has(kind)) return;
    this.#lastLosses.set(key, last.add(kind));
    this.#lanes.agent.run(key, (release) => {
      if (this.#lastLosses.get(key) === last) this.#lastLosses.delete(key);
      this.lose(loss);
      release();
    });
  }

  #key(sessionId: string | undefined): string {
    return this.isBySession ? (sessionId ?? '') : '';
  }
}
