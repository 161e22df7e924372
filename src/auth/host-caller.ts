import { unescape } from 'node:querystring';
import type { RpcError } from '../api/errors.js';
import { header, type HttpHead } from '../transport/http.js';
import { andThen, type Awaitable } from '../util/awaitable.js';
import type { CallerSource } from './caller-source.js';
import type { CallerOptions, VerifiedToken } from './options.js';
import { Unauthorized } from './refusals.js';

/** Cutting anything shorter out of a message, such as the `1` of `consent=1`, would only garble it. */
const MIN_SECRET_LENGTH = 4;

/** Takes the caller from a host that has already signed them in. */
export class HostCaller implements CallerSource {
  readonly credential = 'sign-in';
  readonly option = 'caller';

  constructor(
    private readonly options: CallerOptions,
    private readonly realm: string,
  ) {}

  find({ headers, raw }: HttpHead): Awaitable<VerifiedToken> {
    return andThen(this.options.caller({ headers, raw }), (caller) => {
      if (!caller) throw new Unauthorized('sign in first');
      return caller;
    });
  }

  secretsIn({ headers }: HttpHead): string[] {
    const cookies = header(headers, 'cookie')?.split(';') ?? [];
    const values = cookies.map((cookie) => cookie.slice(cookie.indexOf('=') + 1).trim());
    const authorization = header(headers, 'authorization')?.trim() ?? '';
    const token = authorization.replace(/^\S+ +/, '');
    const password = /^basic /i.test(authorization) ? Buffer.from(token, 'base64').toString() : '';
    const whole = [...values, token, password].flatMap((secret) => [secret, unescape(secret)]);
    // A session library may quote only a part, such as the id in the signed cookie `s:id.signature`.
    const parts = whole.flatMap((secret) => secret.split(/[.:|"]/));
    return [...whole, ...parts].filter((secret) => secret.length >= MIN_SECRET_LENGTH);
  }

  /** A 401 must have a challenge (RFC 9110, 15.5.2), but `Bearer` would ask for a token that nothing here reads. */
  challenge(error: RpcError): string | undefined {
    return error instanceof Unauthorized ? `Session realm="${this.realm}"` : undefined;
  }
}
