import type { RpcError } from '../api/errors.js';
import type { Logger } from '../api/log.js';
import { messageOf, Refusal } from '../common/errors.js';
import { header, type HttpHead } from '../transport/http.js';
import { andThen, type Awaitable, recovering } from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import type { Authenticator, Identity } from './authenticator.js';
import type { AuthOptions, VerifiedToken, Verify } from './options.js';
import { cannotVerify, InsufficientScope, invalidToken, Unauthorized } from './refusals.js';

/** RFC 9728, 3. The resource's own path follows it. */
export const METADATA_PATH = '/.well-known/oauth-protected-resource';

/** A header's quoted string, whatever the text. */
const quoted = (text: string) => `"${text.replace(/[^ -~]/g, '?').replace(/["\\]/g, '\\$&')}"`;

function bearerToken({ headers }: HttpHead): string {
  const [scheme, token, ...rest] = header(headers, 'authorization')?.trim().split(/ +/) ?? [];
  if (scheme?.toLowerCase() !== 'bearer') throw new Unauthorized('send a bearer token in the Authorization header');
  if (!token || rest.length > 0) throw new Unauthorized('the Authorization header is malformed', 'invalid_request');
  return token;
}

/** An OAuth resource server: it checks bearer tokens, and tells clients where to get them. */
export class ResourceServer implements Authenticator {
  /** The protected-resource metadata. Without an issuer there is nowhere to send a client, and so none. */
  readonly metadata: JsonObject | undefined;
  readonly #metadataUrl: string | undefined;
  readonly #scopes: readonly string[];
  #verify: Verify;

  constructor(
    private readonly options: AuthOptions,
    name: string,
    private readonly logger: Logger,
  ) {
    const { resource, issuer, scopes = [] } = options;
    this.#scopes = scopes;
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
      ...(scopes.length > 0 && { scopes_supported: scopes }),
    };
  }

  authenticate(head: HttpHead): Awaitable<Identity> {
    const token = bearerToken(head);
    return recovering(
      () => andThen(this.#verify(token), (verified) => this.#identity(verified)),
      (thrown) => {
        if (thrown instanceof Refusal) throw thrown;
        // The error itself stays out of the log: an HTTP client's holds the request, token and all.
        const message = messageOf(thrown).replaceAll(token, '[token]').replaceAll(encodeURIComponent(token), '[token]');
        this.logger.error({}, `A token could not be checked: ${message}`);
        throw cannotVerify();
      },
    );
  }

  challenge(error: RpcError): string | undefined {
    let fields: Record<string, string | undefined>;
    if (error instanceof InsufficientScope) {
      fields = { error: 'insufficient_scope', scope: [...new Set([...this.#scopes, ...error.scopes])].join(' ') };
    } else if (error instanceof Unauthorized) {
      fields = { error: error.error, error_description: error.error && error.reason, scope: this.#scopes.join(' ') };
    } else return undefined;
    // RFC 6750 wants at least one parameter.
    if (this.#metadataUrl) fields.resource_metadata = this.#metadataUrl;
    else fields.realm = 'mcp';
    const parameters = Object.entries(fields).flatMap(([name, value]) => (value ? `${name}=${quoted(value)}` : []));
    return `Bearer ${parameters.join(', ')}`;
  }

  #identity(verified: VerifiedToken | undefined | null | false): Identity {
    if (!verified) throw invalidToken('is not valid');
    const { subject, issuer = this.options.issuer ?? '', clientId, scopes = [], claims = {}, expiresAt } = verified;
    // Callers without a subject would all be one caller, and a string of scopes would match by its parts.
    const isSound = typeof subject === 'string' && subject !== '' && typeof scopes === 'object';
    if (!isSound || !(expiresAt === undefined || expiresAt instanceof Date))
      throw new Error('auth.verify must return { subject: string, scopes?: string[], expiresAt?: Date }, or nothing');
    if (expiresAt && !(expiresAt.getTime() > Date.now())) throw invalidToken('has expired');
    if (!this.#scopes.every((scope) => scopes.includes(scope))) throw new InsufficientScope(this.#scopes);
    return { auth: { subject, issuer, clientId, scopes, claims }, expiresAt: expiresAt?.getTime() };
  }
}
