import type { RpcError } from '../api/errors.js';
import type { Logger } from '../api/log.js';
import { messageOf, Refusal } from '../common/errors.js';
import type { HttpHead } from '../transport/http.js';
import { andThen, type Awaitable, recovering } from '../util/awaitable.js';
import type { JsonObject } from '../util/json.js';
import type { Authenticator, Identity } from './authenticator.js';
import { BearerTokens } from './bearer-tokens.js';
import type { CallerSource } from './caller-source.js';
import { HostCaller } from './host-caller.js';
import type { AuthOptions, VerifiedToken } from './options.js';
import { cannotVerify, InsufficientScope, invalidToken } from './refusals.js';
import { ScopeRules } from './scope-rules.js';

export { METADATA_PATH } from './bearer-tokens.js';

/** Carries out the `auth` option: it finds who is calling, and checks their expiry and scopes. */
export class ResourceServer implements Authenticator {
  /** The protected-resource metadata, if there is any. */
  readonly metadata: JsonObject | undefined;
  readonly trustsCookies: boolean;
  readonly #source: CallerSource;
  readonly #scopes: ScopeRules;

  constructor(
    private readonly options: AuthOptions,
    name: string,
    private readonly logger: Logger,
    realm: 'mcp' | 'acp' = 'mcp',
  ) {
    this.#scopes = new ScopeRules(options);
    this.#source = options.caller
      ? new HostCaller(options, realm)
      : new BearerTokens(options, this.#scopes, name, logger, realm);
    this.metadata = this.#source.metadata;
    this.trustsCookies = options.caller !== undefined;
  }

  authenticate(head: HttpHead): Awaitable<Identity> {
    const source = this.#source;
    return recovering(
      () => andThen(source.find(head), (verified) => this.#identity(verified)),
      (thrown) => {
        if (thrown instanceof Refusal) throw thrown;
        // Only the message is logged, since an HTTP client's error holds its whole request, credentials included.
        const message = redacted(messageOf(thrown), source.secretsIn(head), `[${source.credential}]`);
        this.logger.error({}, `A ${source.credential} could not be checked: ${message}`);
        throw cannotVerify(source.credential);
      },
    );
  }

  challenge(error: RpcError): string | undefined {
    return this.#source.challenge(error);
  }

  #identity(verified: VerifiedToken): Identity {
    const { credential, option } = this.#source;
    const { required } = this.#scopes;
    const { subject, issuer = this.options.issuer ?? '', clientId, scopes = [], claims = {}, expiresAt } = verified;
    // Callers without a subject would all be one caller, and a string of scopes would match by its parts.
    const isSound = typeof subject === 'string' && subject !== '' && typeof scopes === 'object';
    if (!isSound || !(expiresAt === undefined || expiresAt instanceof Date))
      throw new Error(
        `auth.${option} must return { subject: string, scopes?: string[], expiresAt?: Date }, or nothing`,
      );
    if (expiresAt && !(expiresAt.getTime() > Date.now())) throw invalidToken('has expired', credential);
    const held = this.#scopes.widen(scopes);
    if (!required.every((scope) => held.includes(scope))) throw new InsufficientScope(required, held);
    return { auth: { subject, issuer, clientId, scopes: held, claims }, expiresAt: expiresAt?.getTime(), credential };
  }
}

/** The longest secret goes first, since cutting out a part of it would leave the rest. */
function redacted(text: string, secrets: string[], mark: string): string {
  const spellings = [...new Set(secrets.flatMap((secret) => [secret, encodeURIComponent(secret)]))];
  // Until the end, a cut is marked by a character that no header has, so that one cut cannot match inside another.
  const cut = spellings.sort((a, b) => b.length - a.length).reduce((rest, one) => rest.replaceAll(one, '\0'), text);
  return cut.replaceAll('\0', mark);
}
