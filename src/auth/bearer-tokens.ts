import type { RpcError } from '../api/errors.js';
import type { Logger } from '../api/log.js';
import { header, type HttpHead } from '../transport/http.js';
import { andThen, type Awaitable } from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import type { CallerSource } from './caller-source.js';
import { isScope, type JwtOptions, type VerifiedToken, type Verify, type VerifyOptions } from './options.js';
import { InsufficientScope, invalidToken, Unauthorized } from './refusals.js';
import type { ScopeRules } from './scope-rules.js';

/** Where the metadata is served (RFC 9728, 3). The resource's own path follows it. */
export const METADATA_PATH = '/.well-known/oauth-protected-resource';

/** OpenID Connect's own scopes belong to no API, so they take no prefix. */
const OPENID_SCOPES = ['openid', 'profile', 'email', 'address', 'phone', 'offline_access'];

/** A header's quoted string, whatever the text. */
const quoted = (text: string) => `"${text.replace(/[^ -~]/g, '?').replace(/["\\]/g, '\\$&')}"`;

function bearerToken({ headers }: HttpHead): string {
  const [scheme, token, ...rest] = header(headers, 'authorization')?.trim().split(/ +/) ?? [];
  if (scheme?.toLowerCase() !== 'bearer') throw new Unauthorized('send a bearer token in the Authorization header');
  if (!token || rest.length > 0) throw new Unauthorized('the Authorization header is malformed', 'invalid_request');
  return token;
}

/** Checks OAuth bearer tokens, and tells clients where to get them. */
export class BearerTokens implements CallerSource {
  readonly credential = 'token';
  readonly option = 'verify';
  /** Without an issuer there is nowhere to send a client, and so no metadata. */
  readonly metadata: JsonObject | undefined;
  readonly #metadataUrl: string | undefined;
  readonly #prefix: string;
  #verify: Verify;

  constructor(
    options: JwtOptions | VerifyOptions,
    private readonly scopes: ScopeRules,
    name: string,
    logger: Logger,
    private readonly realm: string,
  ) {
    const { resource, issuer, scopePrefix = '' } = options;
    this.#prefix = scopePrefix;
    if (options.verify) this.#verify = (token) => options.verify(token);
    else {
      let loading: Promise<Verify> | undefined;
      const load = async () => (this.#verify = (await import('./jwt.js')).jwtVerifier(options, logger));
      this.#verify = async (token) => (await (loading ??= load()))(token);
    }
    if (resource === undefined || issuer === undefined) return;
    const { origin, pathname, search } = new URL(resource);
    this.#metadataUrl = `${origin}${METADATA_PATH}${pathname === '/' ? '' : pathname}${search}`;
    this.metadata = {
      resource,
      resource_name: name,
      authorization_servers: [issuer],
      bearer_methods_supported: ['header'],
      ...(scopes.required.length > 0 && { scopes_supported: this.#asRequested(scopes.required) }),
    };
  }

  find(head: HttpHead): Awaitable<VerifiedToken> {
    return andThen(this.#verify(bearerToken(head)), (verified) => {
      if (!verified) throw invalidToken('is not valid');
      return verified;
    });
  }

  secretsIn(head: HttpHead): string[] {
    return [bearerToken(head)];
  }

  challenge(error: RpcError): string | undefined {
    let fields: Record<string, string | undefined>;
    if (error instanceof InsufficientScope) {
      fields = { error: 'insufficient_scope', scope: this.#asRequested(this.scopes.toStepUp(error)).join(' ') };
    } else if (error instanceof Unauthorized) {
      const scope = this.#asRequested(this.scopes.required).join(' ');
      fields = { error: error.error, error_description: error.error && error.reason, scope };
    } else return undefined;
    // RFC 6750 wants at least one parameter.
    if (this.#metadataUrl) fields.resource_metadata = this.#metadataUrl;
    else fields.realm = this.realm;
    const parameters = Object.entries(fields).flatMap(([name, value]) => (value ? `${name}=${quoted(value)}` : []));
    return `Bearer ${parameters.join(', ')}`;
  }

  /** Scopes as a client must ask the issuer for them. A role with a space in its name cannot be asked for. */
  #asRequested(scopes: readonly string[]): string[] {
    return scopes.filter(isScope).map((scope) => (OPENID_SCOPES.includes(scope) ? scope : this.#prefix + scope));
  }
}
