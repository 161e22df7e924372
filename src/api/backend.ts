import type { Limits } from './limits.js';
import type { Logger } from './log.js';

/** Where a server keeps what outlasts a request. By default that is its own memory; `redisBackend` makes another. */
export interface Backend {
  /** Whether other replicas use it too. */
  readonly isShared: boolean;
  /** @internal */
  open(user: StoreUser): Promise<Store>;
}

/** The replica that opens a backend. */
export interface StoreUser {
  /** Replicas of one app have one name, and apps with different names share nothing. */
  readonly name: string;
  readonly limits: Limits;
  readonly logger: Logger;
  /** Takes what another replica has published. */
  onMessage(text: string): void;
  /** The backend is back after a gap, in which messages may have been missed. */
  onReconnect(): void;
}

/** The kinds of record. Each is named as the limit on their number is. */
export type RecordKind = 'sessions' | 'tasks';

/** The fields of a record. */
export type Fields = Record<string, string>;

/** New values for some fields of a record. `null` removes one. */
export type Changes = Record<string, string | null>;

/** One replica's use of a backend: records that expire, messages and a queue. Out of reach, it rejects quickly. */
export interface Store {
  /** Rejects if the limit on records of this kind is reached. */
  create(kind: RecordKind, id: string, fields: Fields, ttlMs: number): Promise<void>;
  /** All of a record's fields, or those of `names` that are set, one of which must be. */
  read(kind: RecordKind, id: string, names?: readonly string[]): Promise<Fields | undefined>;
  /** Changes a record and renews its life, as one step. False if it is gone, or a field is not as `expected`. */
  update(kind: RecordKind, id: string, changes: Changes, ttlMs: number, expected?: Fields): Promise<boolean>;
  delete(kind: RecordKind, id: string): Promise<void>;
  /** Tells the other replicas that are connected now, in order. */
  publish(text: string): Promise<void>;
  /** Queues a job, unless one of that name is waiting or running. */
  enqueue(job: string): Promise<void>;
  /**
   * Takes jobs, up to `limits.tasksRunning` at once. One that rejects, or whose replica dies, is run again.
   * Resolves to the function that stops taking them.
   */
  work(run: (job: string) => Promise<void>): Promise<() => void>;
  close(): Promise<void>;
}
