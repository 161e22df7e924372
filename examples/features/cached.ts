import { type Context, createDecorator, defineModule, type Interceptor, Service } from 'ferrule';
import { inspect } from 'node:util';

const MAX_ENTRIES = 1000;
const WHOLLY = { depth: null, maxArrayLength: null, maxStringLength: null, sorted: true };

@Service()
class Cache implements Interceptor {
  readonly #entries = new Map<string, { value: unknown; until: number }>();

  async intercept(input: unknown, { item, auth, session }: Context, next: () => Promise<unknown>): Promise<unknown> {
    // A result may hold what only its caller, or its session, should see.
    const key = inspect([auth?.issuer, auth?.subject, session?.id, item?.kind, item?.uri ?? item?.name, input], WHOLLY);
    const known = this.#entries.get(key);
    if (known && Date.now() < known.until) return known.value;
    const value = await next();
    this.#entries.delete(key);
    this.#entries.set(key, { value, until: Date.now() + (item?.get(Cached) ?? 0) });
    const [oldest = key] = this.#entries.keys();
    if (this.#entries.size > MAX_ENTRIES) this.#entries.delete(oldest);
    return value;
  }
}

/** Keeps what a method returns for this many milliseconds, for each caller and input. */
export const Cached = createDecorator<number>({ module: defineModule({ interceptors: [Cache] }) });
