import type { McpCall } from '../call.js';
import { CHANGES, type Listener } from './notification-bus.js';
import type { ResourceItem } from '../catalog/items.js';

/** The resource watches that one session or listen request has started, by URI. */
export class ResourceWatches {
  readonly #byUri = new Map<string, AbortController>();
  #hasEnded = false;

  constructor(private readonly listener: Pick<Listener, 'hear'>) {}

  /** Rejects if the resource cannot be watched. */
  async add(uri: string, { watch }: Pick<ResourceItem, 'watch'>, call: McpCall): Promise<void> {
    if (!watch || this.#hasEnded || this.#byUri.has(uri)) return;
    const controller = new AbortController();
    this.#byUri.set(uri, controller);
    try {
      await watch(uri, call, () => this.listener.hear(CHANGES.resource, { uri }), controller.signal);
    } catch (error) {
      this.delete(uri);
      throw error;
    }
  }

  delete(uri: string): void {
    this.#byUri.get(uri)?.abort();
    this.#byUri.delete(uri);
  }

  end(): void {
    this.#hasEnded = true;
    for (const uri of this.#byUri.keys()) this.delete(uri);
  }
}
