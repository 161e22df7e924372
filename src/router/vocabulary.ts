import type { Side } from '../api/methods.js';

/** The two kinds of message that have a method. */
export type MessageKind = 'request' | 'notification';

/** One method, as its protocol defines it. */
export interface Definition {
  readonly method: string;
  readonly kind: MessageKind;
  /** Who sends it. */
  readonly from: Side;
  /** Says what is wrong with a required field, if anything is. */
  readonly check: (params: unknown) => string | undefined;
}

/** The methods of a protocol. It is a function because some take time to load, and most apps need few. */
export type Vocabulary = () => readonly Definition[];
