import { Notifier } from '../../api/built-ins.js';
import { viaJson } from '../../util/json.js';
import type { Replica } from '../../backend/replica.js';

/** The notifications that announce changes. */
export const CHANGES = {
  tools: 'notifications/tools/list_changed',
  prompts: 'notifications/prompts/list_changed',
  resources: 'notifications/resources/list_changed',
  resource: 'notifications/resources/updated',
} as const;

/** A session or a listen request, which picks the notifications that it wants. */
export interface Listener {
  hear(method: string, params: object | undefined): void;
  /** Where replicas share a session, says whether this copy is the one that passes notifications on. */
  isListening?: (() => boolean) | undefined;
  /** The server is closing. */
  end?(): void;
}

/** Carries an app's notifications to its listeners. Users know it as `Notifier`. */
export class NotificationBus extends Notifier {
  readonly listeners = new Set<Listener>();
  #replica: Replica | undefined;

  /** From now on, notifications go to the other replicas too, and theirs come here. */
  join(replica: Replica): void {
    this.#replica = replica.on('notification', ({ method, params }) => this.#deliver(method, params));
  }

  resourceUpdated(uri: string): void {
    this.notify(CHANGES.resource, { uri });
  }

  toolsChanged(): void {
    this.notify(CHANGES.tools);
  }

  resourcesChanged(): void {
    this.notify(CHANGES.resources);
  }

  promptsChanged(): void {
    this.notify(CHANGES.prompts);
  }

  notify(method: string, params?: object): void {
    // What cannot be serialised fails here, once, where the author can see it.
    const plain = viaJson(params);
    this.#deliver(method, plain);
    this.#replica?.tell('notification', { method, params: plain });
  }

  #deliver(method: string, params: object | undefined): void {
    for (const listener of this.listeners) if (listener.isListening?.() ?? true) listener.hear(method, params);
  }
}
