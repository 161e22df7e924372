import type { Backend, Changes, RecordKind, Store, StoreUser } from '../api/backend.js';
import { overLimit } from '../common/limits.js';

interface Held {
  readonly fields: Map<string, string>;
  timer?: NodeJS.Timeout;
}

interface Worker {
  readonly run: (job: string) => Promise<void>;
  free: number;
}

/** The default backend: this process's memory. */
export class MemoryBackend implements Backend {
  readonly #records: Record<RecordKind, Map<string, Held>> = { sessions: new Map(), tasks: new Map() };
  readonly #users = new Set<StoreUser>();
  readonly #workers = new Set<Worker>();
  readonly #waiting = new Set<string>();
  readonly #running = new Set<string>();
  #size = 0;

  /** `isShared` is for servers in one process that act as each other's replicas. */
  constructor(readonly isShared = false) {}

  open(user: StoreUser): Promise<Store> {
    this.#users.add(user);
    const later = <T>(work: () => T) => Promise.resolve().then(work);
    return Promise.resolve({
      create: (kind, id, fields, ttlMs) => later(() => this.#create(kind, id, fields, ttlMs, user)),
      read: (kind, id, names) => later(() => this.#read(kind, id, names)),
      update: (kind, id, changes, ttlMs, expected = {}) =>
        later(() => {
          const held = this.#records[kind].get(id);
          if (!held || Object.entries(expected).some(([name, value]) => held.fields.get(name) !== value)) return false;
          this.#write(kind, id, held, changes, ttlMs);
          return true;
        }),
      delete: (kind, id) => later(() => this.#delete(kind, id)),
      publish: (text) => later(() => this.#users.forEach((other) => other !== user && other.onMessage(text))),
      enqueue: (job) => later(() => this.#enqueue(job)),
      work: (run) =>
        later(() => {
          const worker = { run, free: user.limits.tasksRunning };
          this.#workers.add(worker);
          this.#dispatch();
          return () => void this.#workers.delete(worker);
        }),
      close: () => later(() => this.#close(user)),
    });
  }

  #create(kind: RecordKind, id: string, fields: Changes, ttlMs: number, { limits }: StoreUser): void {
    if (this.#records[kind].size >= limits[kind]) throw overLimit(kind, limits[kind], `Too many ${kind}`);
    if (this.#size >= limits.queuedBytes) throw overLimit('queuedBytes', limits.queuedBytes, `The ${kind} are too big`);
    const held = { fields: new Map<string, string>() };
    this.#records[kind].set(id, held);
    this.#write(kind, id, held, fields, ttlMs);
  }

  #read(kind: RecordKind, id: string, names: readonly string[] | undefined) {
    const fields = this.#records[kind].get(id)?.fields;
    if (!fields) return undefined;
    return Object.fromEntries(
      names?.flatMap((name) => (fields.has(name) ? [[name, fields.get(name) as string] as const] : [])) ?? fields,
    );
  }

  #write(kind: RecordKind, id: string, held: Held, changes: Changes, ttlMs: number): void {
    for (const [name, value] of Object.entries(changes)) {
      this.#size += (value?.length ?? 0) - (held.fields.get(name)?.length ?? 0);
      if (value === null) held.fields.delete(name);
      else held.fields.set(name, value);
    }
    clearTimeout(held.timer);
    held.timer = setTimeout(this.#delete.bind(this, kind, id), ttlMs).unref();
  }

  #delete(kind: RecordKind, id: string): void {
    const held = this.#records[kind].get(id);
    clearTimeout(held?.timer);
    for (const value of held?.fields.values() ?? []) this.#size -= value.length;
    this.#records[kind].delete(id);
  }

  #close(user: StoreUser): void {
    this.#users.delete(user);
    if (!this.isShared) for (const id of this.#records.tasks.keys()) this.#delete('tasks', id);
  }

  #enqueue(job: string): void {
    if (!this.#running.has(job)) this.#waiting.add(job);
    // The reply that announces a task goes out before its work begins.
    setImmediate(() => this.#dispatch());
  }

  #dispatch(): void {
    for (const job of this.#waiting) {
      const worker = [...this.#workers].find(({ free }) => free >= 1);
      if (!worker) return;
      this.#waiting.delete(job);
      this.#running.add(job);
      worker.free--;
      const end = (hasFailed: boolean) => {
        worker.free++;
        this.#running.delete(job);
        if (hasFailed) this.#enqueue(job);
        else this.#dispatch();
      };
      worker.run(job).then(
        () => end(false),
        () => end(true),
      );
    }
  }
}
