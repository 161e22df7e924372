import type { ClientSession } from '../../api/client-session.js';
import { mayGoUnawaited, unlessAborted } from '../../util/awaitable.js';
import type { LeasedSession } from './session.js';

interface Slot {
  readonly ready: Promise<LeasedSession>;
  /** Whether it was opened with its history, so that its updates hold the whole conversation. */
  readonly hasHistory: boolean;
  holders: number;
  closing?: Promise<void>;
}

/** Counts the handles on each session, so that it is opened once and closed with its last handle. */
export class Leases {
  readonly #slots = new Map<string, Slot>();

  constructor(private readonly closeSession: (session: LeasedSession) => Promise<void>) {}

  /** A handle on a session. `open` runs only if the session is not open yet. */
  async acquire(
    id: string,
    wantsHistory: boolean,
    open: () => Promise<LeasedSession>,
    signal?: AbortSignal,
  ): Promise<ClientSession> {
    // After a failed close, opening the session fails too, since its state in the agent is unknown.
    for (let closing; (closing = this.#slots.get(id)?.closing);) await unlessAborted(closing, signal);
    signal?.throwIfAborted();
    const slot = this.#slots.get(id) ?? this.#open(id, wantsHistory, open());
    if (wantsHistory && !slot.hasHistory)
      throw new Error(`The session ${id} was resumed without its history. Close it before loading it.`);

    slot.holders++;
    const release = () => {
      if (--slot.holders > 0) return Promise.resolve();
      const close = (session: LeasedSession) => this.closeSession(session).then(() => void this.#slots.delete(id));
      return (slot.closing = mayGoUnawaited(slot.ready.then(close, () => undefined)));
    };
    try {
      return (await unlessAborted(slot.ready, signal)).handle(release);
    } catch (error) {
      void release();
      throw error;
    }
  }

  #open(id: string, hasHistory: boolean, ready: Promise<LeasedSession>): Slot {
    const slot = { ready, hasHistory, holders: 0 };
    this.#slots.set(id, slot);
    // A failed set-up may be tried again.
    ready.catch(() => this.#slots.delete(id));
    return slot;
  }
}
