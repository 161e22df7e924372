import { type Awaitable, recovering } from '../util/awaitable.js';
import { forgetValue, hasValue, type Registration, wasSet } from './typedi.js';

const byRegistration = new WeakMap<Registration, GlobalService>();

/** A service that is marked `global: true`. All apps and `Container.get` share one instance, which starts once. */
export class GlobalService {
  #users = 0;
  #starting: Awaitable<void> = undefined;
  #isOurs = false;

  private constructor(private readonly service: Registration) {}

  static of(service: Registration): GlobalService {
    const known = byRegistration.get(service) ?? new GlobalService(service);
    byRegistration.set(service, known);
    return known;
  }

  /** The instance, if an app or typedi has built it. */
  get instance(): unknown {
    return hasValue(this.service) ? this.service.value : undefined;
  }

  /** Hands typedi the instance that an app has built. */
  publish(instance: unknown): void {
    if (hasValue(this.service)) return;
    this.service.value = instance;
    this.#isOurs = true;
  }

  /** Counts an app as a user. Only the first one's `start` runs, and the others wait for it. */
  join(start: () => Awaitable<void>): Awaitable<void> {
    const isFirst = this.#users++ === 0;
    return recovering(
      () => (isFirst ? (this.#starting = start()) : this.#starting),
      (error) => {
        this.leave();
        throw error;
      },
    );
  }

  /** Whether this was the last user, who must stop it. An instance that an app built is then not used again. */
  leave(): boolean {
    if (--this.#users > 0) return false;
    if (this.#isOurs && !wasSet(this.service)) forgetValue(this.service);
    this.#isOurs = false;
    return true;
  }
}
