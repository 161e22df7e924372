import { createHash, hkdfSync, randomBytes } from 'node:crypto';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { type JsonObject, sortedJson, viaJson } from '../../util/json.js';

/** A short fingerprint of a JSON value, whatever the order of its keys. */
export function digest(value: unknown): string {
  return createHash('sha256')
    .update(sortedJson(viaJson([value])))
    .digest('base64url')
    .slice(0, 22);
}

const refused = (cause: string) =>
  new RpcError(
    ErrorCode.invalidParams,
    `Invalid requestState: ${cause}. Start the call again without it. Its work may be partly done.`,
  );

/** Encrypts state that a client keeps for us, so that the client cannot read or change it, nor use it late or for another call. */
export class Seal {
  #key: Uint8Array | undefined;

  /** Without a `secret`, only this process can open what it seals. */
  constructor(
    private readonly secret: string | undefined,
    private readonly lifeMs: number,
  ) {}

  get #sealingKey(): Uint8Array {
    return (this.#key ??= new Uint8Array(
      hkdfSync('sha256', this.secret ?? randomBytes(32), '', 'ferrule requestState 1', 32),
    ));
  }

  /** `binding` is what must be the same when it is opened. */
  async close(state: unknown, binding: string): Promise<string> {
    const { EncryptJWT } = await import('jose/jwt/encrypt');
    const claims = { state: viaJson(state), binding, until: Date.now() + this.lifeMs };
    return new EncryptJWT(claims).setProtectedHeader({ alg: 'dir', enc: 'A256GCM' }).encrypt(this.#sealingKey);
  }

  async open(sealed: unknown, binding: string): Promise<unknown> {
    const { jwtDecrypt } = await import('jose/jwt/decrypt');
    let claims: JsonObject;
    try {
      const algorithms = { keyManagementAlgorithms: ['dir'], contentEncryptionAlgorithms: ['A256GCM'] };
      claims = (await jwtDecrypt(sealed as string, this.#sealingKey, algorithms)).payload;
    } catch {
      throw refused('it was changed, or sealed under another secret');
    }
    if (claims.binding !== binding) throw refused('it belongs to another caller or call');
    if (!(Date.now() <= (claims.until as number))) throw refused('it has expired');
    return claims.state;
  }
}
