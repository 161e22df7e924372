import { createLocalJWKSet, type JSONWebKeySet, type JWTVerifyGetKey } from 'jose';
import { JWKSNoMatchingKey } from 'jose/errors';
import type { Logger } from '../api/log.js';
import { messageOf } from '../common/errors.js';
import { valueAt } from '../util/json.js';
import { isSecureUrl, type JwtOptions } from './options.js';
import { ANY_TENANT, tenantOf } from './tenants.js';
import { VerifiedTokens } from './verified-tokens.js';

const FETCH_TIMEOUT_MS = 5000;
/** Keys older than this are fetched again, and stay in use until the new ones come. */
const FRESH_MS = 10 * 60_000;
/** How long keys outlast an outage of the issuer. After that, it may have withdrawn them. */
const USABLE_MS = 60 * 60_000;
/** The least time between fetches, so that made-up key ids or an outage cannot cause one for each request. */
const COOLDOWN_MS = 5000;

async function fetchJson(url: string): Promise<unknown> {
  try {
    const signal = AbortSignal.timeout(FETCH_TIMEOUT_MS);
    const response = await fetch(url, { signal, redirect: 'manual', headers: { accept: 'application/json' } });
    const text = await response.text();
    if (!response.ok) throw new Error(`status ${response.status}`);
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${url} gave ${messageOf(cause)}`, { cause });
  }
}

/** Whether the issuer that metadata names is ours. A multi-tenant service names one that stands for every tenant. */
function isOurs(named: unknown, { issuer, tokenIssuers = [] }: JwtOptions): boolean {
  if (typeof named !== 'string') return false;
  if (named === issuer || tokenIssuers.includes(named)) return true;
  return tokenIssuers.length > 0 && named.replace(ANY_TENANT, tenantOf(issuer) ?? '') === issuer;
}

/** Reads the issuer's metadata, from the places of RFC 8414 and then of OpenID Connect Discovery. */
async function discoverJwksUri(options: JwtOptions): Promise<string> {
  const { origin, pathname } = new URL(options.issuer);
  const path = pathname.replace(/\/$/, '');
  const faults: string[] = [];
  for (const url of new Set([
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ])) {
    try {
      const metadata = await fetchJson(url);
      const [named, jwksUri] = [valueAt(metadata, 'issuer'), valueAt(metadata, 'jwks_uri')];
      const isOwn = isOurs(named, options);
      if (isOwn && isSecureUrl(jwksUri)) return jwksUri;
      faults.push(isOwn ? `${url} has no https jwks_uri` : `${url} names the issuer ${String(named)}`);
    } catch (error) {
      faults.push(messageOf(error));
    }
  }
  throw new Error(faults.join('; '));
}

/** No token can be judged, since the keys are out of reach. The cause has been logged. */
export class KeysUnavailable extends Error {}

/** An issuer's public keys, kept fresh. jose's remote set would forget them in an outage, and retry on every request. */
export class IssuerKeys {
  #keys: JWTVerifyGetKey | undefined;
  /** The keys that are for one tenant alone. */
  #tenantKeys: { kid?: string; tenant?: string }[] = [];
  #verified: VerifiedTokens | undefined;
  #fetchedAt = -Infinity;
  #triedAt = -Infinity;
  /** The latest fetch, which resolves to whether it worked. */
  #fetch = Promise.resolve(false);

  constructor(
    private readonly options: JwtOptions,
    private readonly logger: Logger,
  ) {}

  readonly find: JWTVerifyGetKey = async (header, token) => {
    try {
      if (this.#areUsable() && this.#keys) return await this.#keys(header, token);
    } catch (error) {
      // The issuer may have a new key.
      if (!(error instanceof JWKSNoMatchingKey)) throw error;
    }
    if (!(await this.#refresh()) || !this.#keys) throw new KeysUnavailable();
    return this.#keys(header, token);
  };

  /** The tokens that the keys now in use have verified. Unset while there are no such keys. */
  verified(): VerifiedTokens | undefined {
    return this.#areUsable() ? this.#verified : undefined;
  }

  /** Tenants share a set of keys, in which one that names a tenant's issuer signs for no other. */
  maySignFor(kid: string | undefined, issuer: string): boolean {
    return this.#tenantKeys.every((key) => (kid !== undefined && key.kid !== kid) || key.tenant === tenantOf(issuer));
  }

  /** Asking also starts a fetch, if one is due. */
  #areUsable(): boolean {
    const age = Date.now() - this.#fetchedAt;
    if (age > FRESH_MS) void this.#refresh();
    return age < USABLE_MS;
  }

  #refresh(): Promise<boolean> {
    if (Date.now() - this.#triedAt < COOLDOWN_MS) return this.#fetch;
    this.#triedAt = Infinity;
    return (this.#fetch = this.#load().finally(() => (this.#triedAt = Date.now())));
  }

  async #load(): Promise<boolean> {
    const { issuer, jwksUri } = this.options;
    try {
      const set = (await fetchJson(jwksUri ?? (await discoverJwksUri(this.options)))) as JSONWebKeySet;
      this.#keys = createLocalJWKSet(set);
      this.#verified = new VerifiedTokens();
      this.#tenantKeys = set.keys.flatMap((key) => {
        const named = valueAt(key, 'issuer');
        return typeof named === 'string' && !named.includes(ANY_TENANT)
          ? { kid: key.kid, tenant: tenantOf(named) }
          : [];
      });
      this.#fetchedAt = Date.now();
      return true;
    } catch (error) {
      this.logger.error({}, `The keys of ${issuer} could not be fetched: ${messageOf(error)}`);
      return false;
    }
  }
}
