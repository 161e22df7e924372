import type { Side } from '../../api/methods.js';
import { messageOf } from '../../common/errors.js';
import { overLimit } from '../../common/limits.js';
import { type LaneJob, Lanes } from '../../rpc/lanes.js';
import type { PeerSettings } from '../../rpc/peer.js';
import { toJson } from '../../util/json.js';

/** The lane of the requests that would otherwise wait behind a set-up that waits for them. */
const BYPASS = '\0bypass';

/** The order of a module's messages. A proxy has a queue for each session and sender; an agent or a client, one for each sender. */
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

  /** The size that a message would wait with. Throws if there is no room for it. */
  measure(from: Side, sessionId: string | undefined, params: unknown): number {
    if (this.isFree(from, sessionId)) return 0;
    const { queuedBytes } = this.settings.limits;
    const bytes = toJson([params]).length;
    if (this.#lanes.client.bytes + this.#lanes.agent.bytes + bytes <= queuedBytes) return bytes;
    throw overLimit('queuedBytes', queuedBytes, 'Too much is waiting for a slow handler');
  }

  run(from: Side, sessionId: string | undefined, turn: LaneJob, bytes = 0): void {
    this.#lanes[from].run(this.#key(sessionId), turn, bytes);
  }

  /** Resolves when all that is queued has had its turn. */
  drained(): Promise<unknown> {
    return Promise.all([this.#lanes.client.drained(), this.#lanes.agent.drained()]);
  }

  /** Does something in its turn, without holding the queue. */
  pass(from: Side, sessionId: string | undefined, action: () => void, params?: unknown): void {
    const turn: LaneJob = (place) => {
      action();
      place();
    };
    this.run(from, sessionId, turn, params === undefined ? 0 : this.measure(from, sessionId, params));
  }

  admitRequest(from: Side, sessionId: string | undefined, turn: LaneJob, bytes: number): void {
    const key = this.#key(sessionId);
    this.#lanes[from].run(from === 'agent' && this.#waitingForSetUp.has(key) ? BYPASS : key, turn, bytes);
  }

  /** A notification that there is no room for has nobody to refuse it to, so the log is told, once for each overflow. */
  admitNotification(from: Side, sessionId: string | undefined, method: string, params: unknown, turn: LaneJob): void {
    let bytes;
    try {
      bytes = this.measure(from, sessionId, params);
    } catch (error) {
      if (!this.#isOverflowing) this.settings.logger.error({}, `Dropping ${method}: ${messageOf(error)}`);
      this.#isOverflowing = true;
      return;
    }
    if (bytes === 0) this.#isOverflowing = false;
    this.run(from, sessionId, turn, bytes);
  }

  /** Holds one of the agent's queues until a session has been named. */
  waitForSetUp(sessionId: string | undefined, naming: Promise<void>, resume: () => void): void {
    const key = this.#key(sessionId);
    this.#waitingForSetUp.add(key);
    void naming.then(() => {
      this.#waitingForSetUp.delete(key);
      resume();
    });
  }

  #key(sessionId: string | undefined): string {
    return this.isBySession ? (sessionId ?? '') : '';
  }
}
