import type { HttpHeaders } from '../api/context.js';
import { ErrorCode, type RpcError } from '../api/errors.js';
import type { Authenticator } from '../auth/authenticator.js';
import { watchToken } from '../auth/token-watch.js';
import { Refusal } from '../common/errors.js';
import type { Origin } from '../rpc/port.js';
import { header, type HttpHead, isLoopback, type ResponseHeaders } from '../transport/http.js';
import { andThen, type Awaitable } from '../util/awaitable.js';
import { TooManyRequests } from './rate-limit.js';

/** Who may reach an HTTP endpoint. */
export interface GateOptions {
  /** The names in `Host` that are served, with or without a port. By default a loopback server takes only loopback names. */
  allowedHosts?: readonly string[];
  /** The origins whose pages may call, such as `https://app.example`, or `'*'`. They get CORS headers. */
  allowedOrigins?: readonly string[];
  /** The URL at which clients reach the server. Its host is always served. */
  publicUrl?: string;
  authenticator?: Authenticator;
}

const EXPOSED = 'mcp-session-id, mcp-protocol-version, acp-connection-id, www-authenticate, retry-after';

const forbidden = (what: string, value: string, option: string) =>
  new Refusal(
    403,
    ErrorCode.invalidRequest,
    `Forbidden: the ${what} ${JSON.stringify(value)} is not allowed. Add it to ${option} if it is yours.`,
  );

const withoutPort = (host: string) => host.replace(/:\d*$/, '');

/** A copy whose credentials can be read by name, but are left out when the headers are logged, stored or copied. */
function concealCredentials({ authorization, ...others }: HttpHeaders, { trustsCookies }: Authenticator): HttpHeaders {
  if (trustsCookies) Object.defineProperty(others, 'cookie', { value: others.cookie, enumerable: false });
  return Object.defineProperty(others, 'authorization', { value: authorization });
}

/** The checks that every request meets first, over HTTP and WebSocket alike. They stop DNS rebinding and foreign pages. */
export class HttpGate {
  readonly #hosts: Set<string> | undefined;
  readonly #publicHost: string | undefined;
  readonly #origins: Set<string>;
  /** Nearly every request names the same host as the one before. */
  #lastAllowedHost: string | undefined;

  constructor(private readonly options: GateOptions) {
    this.#hosts = options.allowedHosts && new Set(options.allowedHosts.map((host) => host.toLowerCase()));
    this.#publicHost = options.publicUrl && new URL(options.publicUrl).hostname;
    this.#origins = new Set(options.allowedOrigins?.map((origin) => origin.toLowerCase().replace(/\/$/, '')));
  }

  /** Throws for a foreign host or origin. Adds the CORS headers that an allowed origin is owed. */
  check(head: HttpHead, response: ResponseHeaders): void {
    const host = header(head.headers, 'host') ?? '';
    if (host !== this.#lastAllowedHost) {
      const lower = host.toLowerCase();
      const name = withoutPort(lower);
      const hosts = this.#hosts;
      const isOwn = isLoopback(name) || name === this.#publicHost;
      if (isOwn || hosts?.has(lower) || hosts?.has(name) || hosts?.has('*')) this.#lastAllowedHost = host;
      else if (hosts ?? head.mayBeLocal) throw forbidden('host', host, 'allowedHosts');
    }

    const origin = header(head.headers, 'origin');
    if (origin === undefined) return;
    const trustsCookies = this.options.authenticator?.trustsCookies;
    // A browser sends its cookies for any page, so with them `'*'` would let every site act as the user.
    if ((this.#origins.has('*') && !trustsCookies) || this.#origins.has(origin.toLowerCase())) {
      if (trustsCookies) response['access-control-allow-credentials'] = 'true';
      response['access-control-allow-origin'] = origin;
      response['access-control-expose-headers'] = EXPOSED;
      response.vary = 'origin';
    } else if (!(isLoopback(withoutPort(origin.replace(/^https?:\/\//, ''))) && isLoopback(withoutPort(host)))) {
      throw forbidden('origin', origin, trustsCookies ? 'allowedOrigins, by name,' : 'allowedOrigins');
    }
  }

  /** Who sent the request. Throws or rejects if they are not let in. */
  identify(head: HttpHead, network: Origin['network']): Awaitable<Origin> {
    const { headers, address } = head;
    const { authenticator } = this.options;
    if (!authenticator) return { headers, address, network };
    return andThen(authenticator.authenticate(head), (identity) => ({
      headers: concealCredentials(headers, authenticator),
      address,
      network,
      watchAuth: (onLapse) => watchToken(authenticator, head, identity, onLapse),
      // Node 20 takes forty times as long to add fields after a spread as before it.
      ...identity,
    }));
  }

  /** Adds the headers that go with an error. */
  explain(error: RpcError, response: ResponseHeaders): void {
    const challenge = this.options.authenticator?.challenge(error);
    if (challenge) response['www-authenticate'] = challenge;
    if (error instanceof TooManyRequests) response['retry-after'] = Math.ceil(error.retryAfterMs / 1000);
    else if (error instanceof Refusal && error.status === 503) response['retry-after'] = 1;
  }
}
