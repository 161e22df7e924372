import type { Changes, Fields } from '../../api/backend.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { checkFormat } from '../../backend/format.js';
import type { Replica } from '../../backend/replica.js';
import { Seal } from '../../mcp/questions/seal.js';
import type { TaskRequest } from './record.js';

/** Hears that a task may have changed. `run` names the run that changed it, if one did. */
export type Watcher = (run?: string) => void;

/** Reads and writes tasks, and tells those who watch them, on any replica. */
export class TaskStore {
  readonly #watchers = new Map<string, Set<Watcher>>();
  readonly #seal: Seal;

  constructor(readonly replica: Replica) {
    // The seal needs no expiry, since the record that holds it expires.
    this.#seal = new Seal(replica.settings.secret, Number.MAX_SAFE_INTEGER);
    replica.on('task-changed', ({ id, run }) => this.#tell(id, run));
    replica.on('reconnect', () => this.#watchers.forEach((_, id) => this.#tell(id)));
  }

  async read(id: string, names?: readonly string[]): Promise<Fields | undefined> {
    const fields = await this.replica.store.read('tasks', id, names);
    if (fields) checkFormat(fields);
    return fields;
  }

  /** False if the task is gone, or is not as `expected`. */
  async write(id: string, changes: Changes, expected: Fields, run?: string): Promise<boolean> {
    const { store, settings } = this.replica;
    const dated = { ...changes, updatedAt: String(Date.now()) };
    if (!(await store.update('tasks', id, dated, settings.limits.taskMs, expected))) return false;
    this.#tell(id, run);
    this.replica.tell('task-changed', { id, run });
    return true;
  }

  /** Gives the function that stops watching. */
  watch(id: string, watcher: Watcher): () => void {
    const watchers = this.#watchers.get(id) ?? new Set();
    this.#watchers.set(id, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(id);
    };
  }

  /** Encrypts a request for the backend, since its headers and arguments may hold credentials. */
  seal(id: string, request: TaskRequest): Promise<string> {
    return this.#seal.close(request, `task ${id}`);
  }

  async unseal(id: string, { request }: Fields): Promise<TaskRequest> {
    try {
      return (await this.#seal.open(request, `task ${id}`)) as TaskRequest;
    } catch {
      this.replica.settings.logger.error({}, 'A task was made under another `secret`. Give all replicas the same one.');
      throw new RpcError(ErrorCode.internalError, 'The task was made under another `secret`, and cannot be run');
    }
  }

  #tell(id: string, run?: string): void {
    for (const watcher of this.#watchers.get(id) ?? []) watcher(run);
  }
}

/** Wraps `work` so that it never runs twice at once. All calls that come during a run share one further run. */
export function coalesced(work: () => Promise<unknown>): () => Promise<unknown> {
  let last: Promise<unknown> = Promise.resolve();
  let next: Promise<unknown> | undefined;
  const begin = () => {
    next = undefined;
    return work();
  };
  return () => (next ??= last = last.then(begin, begin));
}
