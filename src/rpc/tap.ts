import type { RequestId } from './port.js';

/** Sees all that passes on one connection, even what is refused before any handler has it. It never throws. */
export interface Tap {
  /** Anything that parsed as JSON. A batch comes one item at a time. */
  received(message: unknown): void;
  sent(json: string): void;
  /** A request of the other end was cancelled, and gets no reply. */
  cancelled(id: RequestId): void;
}
