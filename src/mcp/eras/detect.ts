import { isObject, type JsonObject } from '../../util/json.js';
import type { ClientProfile, Era } from './era.js';
import { LEGACY_ERA } from './legacy.js';
import { MODERN_ERA, modernProfile } from './modern.js';
import { LEGACY_VERSIONS, META, MODERN_VERSION } from './versions.js';

/** The era of a revision. */
export const eraOf = (version: string): Era => (version >= MODERN_VERSION ? MODERN_ERA : LEGACY_ERA);

/** Whether the version in a message's `_meta` makes it a 2026 one. Some clients of a session repeat its version there. */
export function claimsModern(claimed: unknown, isInSession: boolean): boolean {
  return claimed !== undefined && !(isInSession && LEGACY_VERSIONS.includes(claimed as string));
}

/** The client of a message that describes its own, as all do in 2026. Throws if the description is wrong. */
export function selfDescribedClient(
  method: string,
  meta: JsonObject,
  isRequest: boolean,
  isInSession: boolean,
): ClientProfile | undefined {
  const claims = claimsModern(meta[META.version], isInSession);
  const isModern = isRequest
    ? claims || (!isInSession && !LEGACY_ERA.hasMethod(method))
    : claims && isObject(meta[META.capabilities]);
  return isModern ? modernProfile(meta) : undefined;
}
