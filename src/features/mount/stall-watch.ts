import { MAX_TIMER_MS } from '../../common/limits.js';

/** The silence is measured in this many parts, and a ping goes out after each. */
const PARTS = 4;

/** What a watch needs of a connection. */
export interface Watched {
  isWaiting(): boolean;
  ping(): void;
  stalled(): void;
}

/** Tells a slow call from a server that has stalled, which answers no ping either. */
export class StallWatch {
  #timer: NodeJS.Timeout | undefined;
  #silentParts = 0;

  constructor(
    private readonly stallMs: number,
    private readonly watched: Watched,
  ) {}

  /** Watches until nothing waits for a reply. */
  start(): void {
    this.#timer ??= setInterval(() => this.#look(), Math.min(this.stallMs / PARTS, MAX_TIMER_MS)).unref();
  }

  /** Notes a sign of life. */
  heard(): void {
    this.#silentParts = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#silentParts = 0;
  }

  #look(): void {
    if (!this.watched.isWaiting()) this.stop();
    else if (this.#silentParts >= PARTS) this.watched.stalled();
    else if (this.#silentParts++ > 0) this.watched.ping();
  }
}
