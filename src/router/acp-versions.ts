import type { AcpProtocol } from '../api/methods.js';
import type { Handler } from './chains.js';
import type { RouterParts } from './router.js';

/**
 * For each version of ACP, the classes that keep a module from speaking it. A class whose rules exist for one version
 * only would be bypassed in the other.
 */
export function versionObstacles(handlers: readonly Handler[], parts: RouterParts): Record<AcpProtocol, string[]> {
  // A handler for every protocol runs in either version, and so says nothing of the rules beside it.
  const of = (protocol: AcpProtocol) =>
    handlers.filter(({ protocols }) => protocols.length === 1 && protocols[0] === protocol);
  const [v1, v2] = [of('acp'), of('acp2')];
  const only = (these: Handler[], others: Handler[]) =>
    [...new Set(these.map(({ service }) => service))]
      .filter((service) => !others.some((other) => other.service === service))
      .map(({ recipe }) => recipe.name);
  const [onlyV1, onlyV2] = [only(v1, v2), only(v2, v1)];

  if (onlyV1.length > 0 && onlyV2.length > 0) {
    const message = `handles only ACP v1, and ${onlyV2.join(', ')} only v2, so the module speaks neither. Give one of them handlers for the other version too.`;
    parts.problems.add('NO_ACP_VERSION', onlyV1.join(', '), message);
  }
  if (onlyV1.length === 0) warnOfGaps(v1, v2, 'acp2', parts);
  if (onlyV2.length === 0) warnOfGaps(v2, v1, 'acp', parts);
  return { acp: onlyV2, acp2: onlyV1 };
}

/** A class that speaks both versions may still have left one rule behind. Rules are on prompts, and on what agents ask. */
function warnOfGaps(rules: Handler[], twins: Handler[], other: AcpProtocol, { vocabularies, warnings }: RouterParts) {
  for (const { kind, method, service, target } of rules) {
    if (kind !== 'request' || twins.some((twin) => twin.service === service && twin.method === method)) continue;
    const known = vocabularies[other]().find((one) => one.method === method && one.kind === kind);
    if (known?.from !== 'agent' && method !== 'session/prompt') continue;
    const message =
      `handles '${method}' in one version of ACP, but its class also speaks the other, where nothing does. ` +
      `Add a handler for it with { protocol: '${other}' }.`;
    warnings.add('RULE_IN_ONE_VERSION', target.where, message);
  }
}
