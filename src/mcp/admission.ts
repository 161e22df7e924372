import { callerKey } from '../api/built-ins.js';
import { messageOf } from '../api/errors.js';
import { heapBytes } from '../api/json.js';
import { overLimit } from '../api/limits.js';
import { invalidToken } from '../auth/refusals.js';
import type { Admission, PeerSettings } from '../rpc/peer.js';
import type { Origin } from '../rpc/port.js';
import { type RateLimit, RateLimiter } from './rate-limit.js';

/** A request up to this size is let in however full the server is, so that large ones cannot shut everyone out. */
const SMALL_BYTES = 16 * 1024;
const LISTEN = 'subscriptions/listen';

/** Who sent a request, as well as can be told. */
const senderOf = (origin: Origin | undefined) => callerKey(origin?.auth) || (origin?.address ?? '');

/** The limits that hold across all of an endpoint's connections. */
export class EndpointAdmission implements Admission {
  readonly #rate: RateLimiter | undefined;
  #openBytes = 0;

  constructor(
    private readonly settings: PeerSettings,
    private readonly rateLimit: RateLimit | undefined,
  ) {
    this.#rate = rateLimit && new RateLimiter(rateLimit);
  }

  check(method: string, params: unknown, origin: Origin | undefined): void {
    // A body may take minutes to follow the head that was checked.
    if (origin?.expiresAt !== undefined && origin.expiresAt <= Date.now()) throw invalidToken('has expired');
    if (origin) this.#rate?.take(this.#rateKey(origin));
    const { queuedBytes, sessionBytes } = this.settings.limits;
    if (method === 'initialize' && heapBytes(params) > sessionBytes)
      throw overLimit('sessionBytes', sessionBytes, 'The initialize request is too large to keep');
    if (this.#openBytes > queuedBytes && heapBytes(params) > SMALL_BYTES)
      throw overLimit('queuedBytes', queuedBytes, 'The server is busy with large requests');
  }

  hold(_method: string, params: unknown): () => void {
    const bytes = heapBytes(params);
    this.#openBytes += bytes;
    return () => (this.#openBytes -= bytes);
  }

  #rateKey(origin: Origin): string {
    try {
      return this.rateLimit?.key?.(origin) ?? senderOf(origin);
    } catch (err) {
      this.settings.logger.error({ err }, `rateLimit.key failed: ${messageOf(err)}`);
      return senderOf(origin);
    }
  }
}

/** Outside a session each request has a peer of its own. So a caller counts as a connection, and a listener as a session. */
export class SessionlessAdmission implements Admission {
  readonly #open = new Map<string, number>();
  #listeners = 0;

  constructor(
    private readonly settings: PeerSettings,
    private readonly shared: Admission,
  ) {}

  check(method: string, params: unknown, origin: Origin | undefined): void {
    const { requestsInFlight, sessions } = this.settings.limits;
    if (method === LISTEN) {
      if (this.#listeners >= sessions) throw overLimit('sessions', sessions, 'Too many listen requests');
    } else if (this.#open.size > 0 && (this.#open.get(senderOf(origin)) ?? 0) >= requestsInFlight) {
      throw overLimit('requestsInFlight', requestsInFlight, 'Too many open requests');
    }
    this.shared.check(method, params, origin);
  }

  hold(method: string, params: unknown, origin: Origin | undefined): () => void {
    const sender = method === LISTEN ? undefined : senderOf(origin);
    const release = this.shared.hold(method, params, origin);
    this.#count(sender, 1);
    return () => {
      this.#count(sender, -1);
      release();
    };
  }

  #count(sender: string | undefined, change: number): void {
    if (sender === undefined) return void (this.#listeners += change);
    const open = (this.#open.get(sender) ?? 0) + change;
    if (open > 0) this.#open.set(sender, open);
    else this.#open.delete(sender);
  }
}
