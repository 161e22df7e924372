import { isWholeResult } from '../../api/content.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { InvalidInput } from '../../common/errors.js';
import { disclose } from '../../common/settings.js';
import type { JsonObject } from '../../util/json.js';
import type { McpAttempt } from '../call.js';
import { mayUse } from '../catalog/access.js';
import type { ResourceItem } from '../catalog/items.js';
import type { ClientProfile } from '../eras/era.js';
import { fitResult } from '../outgoing/messages.js';
import { looksLikeResult, warnOfPlainResult } from './plain-results.js';
import { resourceContents } from './results.js';

/** The error for a resource that is not there, or that the caller may not know of. */
export function resourceNotFound(uri: string, { era }: ClientProfile): RpcError {
  return era.fitError(new RpcError(ErrorCode.notFound, `Resource not found: ${uri}`, { uri }));
}

/** The resource at a URI and its variables, if the caller may use it. A fixed URI wins, then the first template. */
export async function findResource(uri: string, attempt: McpAttempt): Promise<[ResourceItem, JsonObject] | undefined> {
  const { call } = attempt;
  const { registry } = call.server;
  const unlisted = registry.unlisted?.find(uri, call);
  if (unlisted) return (await mayUse(unlisted, attempt)) ? [unlisted, {}] : undefined;
  const fixed = registry.resourceNamed(uri, call);
  const candidates = fixed && !fixed.template ? [fixed] : registry.all('resource', call);
  for (const item of candidates) {
    let variables: JsonObject | InvalidInput | undefined;
    try {
      variables = item.template ? item.template.match(uri) : item === fixed ? {} : undefined;
    } catch (error) {
      variables = error as InvalidInput;
    }
    if (!variables) continue;
    // A hidden resource ends the search, or a wider template would serve what it hides.
    if (!registry.offers(item) || !(await mayUse(item, attempt))) return undefined;
    if (variables instanceof InvalidInput) throw variables;
    return [item, variables];
  }
  return undefined;
}

/** `resources/read`. */
export async function readResource(params: JsonObject, attempt: McpAttempt): Promise<JsonObject> {
  const { call } = attempt;
  const uri = params.uri as string;
  const [item, variables] = (await findResource(uri, attempt)) ?? [];
  if (!item) throw resourceNotFound(uri, call.client);
  const { target, mimeType, cache } = item;
  try {
    const value = await item.run(variables, attempt);
    if (value == null) throw resourceNotFound(uri, call.client);
    if (value instanceof Error) throw value;
    const sender = { where: target.where, settings: call.server.settings };
    if (!isWholeResult(value) && looksLikeResult(value, 'contents', 'uri'))
      warnOfPlainResult(target.where, call.server.warnings);
    const whole = isWholeResult(value) ? value : { contents: resourceContents(value, uri, mimeType, sender) };
    const result = fitResult('resources/read', whole, sender);
    // What depends on a caller's answers is good for this request alone.
    if (!cache || !call.client.era.hasCacheHints || (params.requestState ?? params.inputResponses)) return result;
    // A shared cache would hand it to callers whom the guards or scopes refuse.
    const isRestricted = target.guards.length > 0 || item.scopes.length > 0;
    return { ttlMs: cache.ttlMs ?? 0, cacheScope: isRestricted ? 'private' : (cache.scope ?? 'private'), ...result };
  } catch (thrown) {
    throw disclose(thrown, target.where, call.server.settings);
  }
}
