import type { Auth } from '../api/built-ins.js';
import type { HttpHeaders } from '../api/context.js';
import { ErrorCode } from '../api/errors.js';
import { Refusal } from '../common/errors.js';

/** How many requests one caller may make over HTTP and WebSocket. Each process counts for itself. */
export interface RateLimit {
  /** As many as this at once, and on average as many in each `perMs`. */
  requests: number;
  perMs: number;
  /** Says whose request it is. By default the token's caller, or without `auth` the client's address. */
  key?: (request: { auth?: Auth; headers: HttpHeaders; address?: string }) => string | undefined;
}

/** A request past the rate limit. */
export class TooManyRequests extends Refusal {
  constructor(
    { requests, perMs }: RateLimit,
    readonly retryAfterMs: number,
  ) {
    const message = `Too many requests: rateLimit is ${requests} in ${perMs} ms. Try again in ${retryAfterMs} ms.`;
    super(429, ErrorCode.invalidRequest, message, { limit: 'rateLimit', retryAfterMs });
  }
}

type Buckets = Map<string, { tokens: number; at: number }>;

/**
 * A token bucket for each caller. A bucket unused for `perMs` is full again, so only those of the last two periods are
 * kept.
 */
export class RateLimiter {
  #recent: Buckets = new Map();
  #older: Buckets = new Map();
  #recentSince = performance.now();

  constructor(private readonly limit: RateLimit) {}

  /** Counts a request. Throws if it is one too many. */
  take(key: string): void {
    const { requests, perMs } = this.limit;
    const now = performance.now();
    if (now - this.#recentSince >= perMs) {
      this.#older = this.#recent;
      this.#recent = new Map();
      this.#recentSince = now;
    }
    const bucket = this.#recent.get(key) ?? this.#older.get(key) ?? { tokens: requests, at: now };
    const tokens = Math.min(requests, bucket.tokens + ((now - bucket.at) * requests) / perMs);
    if (tokens < 1) throw new TooManyRequests(this.limit, Math.ceil(((1 - tokens) * perMs) / requests));
    this.#recent.set(key, { tokens: tokens - 1, at: now });
  }
}
