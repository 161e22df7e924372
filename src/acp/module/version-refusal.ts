import { ErrorCode, RpcError } from '../../api/errors.js';
import { protocolOf, VERSIONS } from '../messages.js';
import type { StartedApp } from './endpoint.js';

/** The error for a version of ACP in which some of a module's handlers would not run. `who` says whose choice it is. */
export function versionRefusal({ router, settings }: StartedApp, version: unknown, who: string): RpcError | undefined {
  const protocol = protocolOf(version);
  if (protocol && router.obstacles[protocol].length === 0) return undefined;
  const supported = (['acp', 'acp2'] as const)
    .filter((name) => router.obstacles[name].length === 0)
    .map((name) => VERSIONS[name]);
  const cause = protocol
    ? `${router.obstacles[protocol].join(', ')} has no handlers for it`
    : `it speaks ${supported.join(' and ')}`;
  const message = `${who} ACP version ${JSON.stringify(version)}, which "${settings.info.name}" does not speak: ${cause}`;
  return new RpcError(ErrorCode.unsupportedVersion, message, { requested: version, supported });
}
