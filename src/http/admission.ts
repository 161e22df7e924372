import type { RpcError } from '../api/errors.js';
import { callerKey } from '../auth/caller-key.js';
import { invalidToken } from '../auth/refusals.js';
import { messageOf } from '../common/errors.js';
import { overLimit } from '../common/limits.js';
import type { Admission, PeerSettings } from '../rpc/peer.js';
import type { Origin } from '../rpc/port.js';
import { heapBytes } from '../util/json.js';
import { type RateLimit, RateLimiter } from './rate-limit.js';

/** A request up to this size is let in however full the server is, so that large ones cannot shut everyone out. */
const SMALL_BYTES = 16 * 1024;
const LISTEN = 'subscriptions/listen';

/** Who sent a request, as well as can be told. */
const senderOf = (origin: Origin | undefined) => callerKey(origin?.auth) || (origin?.address ?? '');

/** Estimates `heapBytes` for JSON text without parsing it. Brackets inside strings count too. */
function heapBytesOfText(json: string): number {
  let bytes = json.length;
  for (const bracket of '{[')
    for (let at = json.indexOf(bracket); at >= 0; at = json.indexOf(bracket, at + 1)) bytes += 64;
  return bytes;
}

/** The limits that hold across all of an endpoint's connections. */
export class EndpointAdmission implements Admission {
  readonly #rate: RateLimiter | undefined;
  /** The memory that open requests take, leaving out those of `SMALL_BYTES` or less. */
  #openBytes = 0;

  constructor(
    private readonly settings: PeerSettings,
    private readonly rateLimit: RateLimit | undefined,
  ) {
    this.#rate = rateLimit && new RateLimiter(rateLimit);
  }

  screen(json: string): RpcError | undefined {
    return this.#openBytes > 0 && json.length > SMALL_BYTES ? this.#noRoomFor(heapBytesOfText(json)) : undefined;
  }

  check(method: string, params: unknown, origin: Origin | undefined): void {
    // The token was checked when the headers came, and the body may have come minutes later.
    if (origin?.expiresAt !== undefined && origin.expiresAt <= Date.now())
      throw invalidToken('has expired', origin.credential);
    if (origin) this.#rate?.take(this.#rateKey(origin));
    const { sessionBytes } = this.settings.limits;
    if (method === 'initialize' && heapBytes(params) > sessionBytes)
      throw overLimit('sessionBytes', sessionBytes, 'The initialize request is too large to keep');
    // If no other large request is open, this one is let in whatever its size, since messageBytes has allowed it.
    const refusal = this.#openBytes > 0 && this.#noRoomFor(heapBytes(params));
    if (refusal) throw refusal;
  }

  hold(_method: string, params: unknown): () => void {
    const weight = heapBytes(params);
    const bytes = weight > SMALL_BYTES ? weight : 0;
    this.#openBytes += bytes;
    return () => (this.#openBytes -= bytes);
  }

  #noRoomFor(bytes: number): RpcError | undefined {
    const { queuedBytes } = this.settings.limits;
    const fits = bytes <= SMALL_BYTES || this.#openBytes + bytes <= queuedBytes;
    return fits ? undefined : overLimit('queuedBytes', queuedBytes, 'The server is busy with large requests');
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

/**
 * The limits for requests outside a session, which share no connection. `requestsInFlight` is counted for each caller,
 * and `sessions` bounds the open listen requests.
 */
export class SessionlessAdmission implements Admission {
  #open = new Map<string, number>();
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
    else if (this.#open.size > 1) this.#open.delete(sender);
    // Replacing the map costs less garbage collection than emptying a long-lived one again and again.
    else this.#open = new Map();
  }
}
