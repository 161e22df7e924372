import { isWholeResult } from '../../api/content.js';
import { InvalidInput } from '../../common/errors.js';
import { disclose } from '../../common/settings.js';
import type { JsonObject } from '../../util/json.js';
import type { McpCall } from '../call.js';
import { mayUse } from '../catalog/access.js';
import type { ResourceItem } from '../catalog/items.js';
import { resourceNotFound } from '../eras.js';
import { resourceContents } from './results.js';

/** The resource at a URI and its variables, if the caller may use it. A fixed URI wins, then the first template. */
export async function findResource(uri: string, call: McpCall): Promise<[ResourceItem, JsonObject] | undefined> {
  const { registry } = call.server;
  const fixed = registry.byKind.resource.get(uri);
  const candidates = fixed && !fixed.template ? [fixed] : registry.byKind.resource.values();
  for (const item of candidates) {
    let variables: JsonObject | InvalidInput | undefined;
    try {
      variables = item.template ? item.template.match(uri) : item === fixed ? {} : undefined;
    } catch (error) {
      variables = error as InvalidInput;
    }
    if (!variables) continue;
    // A hidden resource ends the search, or a wider template would serve what it hides.
    if (!registry.offers(item) || !(await mayUse(item, call))) return undefined;
    if (variables instanceof InvalidInput) throw variables;
    return [item, variables];
  }
  return undefined;
}

/** `resources/read`. */
export async function readResource(params: JsonObject, call: McpCall): Promise<JsonObject> {
  const uri = params.uri as string;
  const [item, variables] = (await findResource(uri, call)) ?? [];
  if (!item) throw resourceNotFound(uri, call.client);
  const { target, mimeType, cache } = item;
  try {
    const value = await item.run(variables, call);
    if (value == null) throw resourceNotFound(uri, call.client);
    const result = isWholeResult(value) ? value : { contents: resourceContents(value, uri, mimeType, target.where) };
    // What depends on a caller's answers is good for this request alone.
    if (!cache || !call.client.isModern || (params.requestState ?? params.inputResponses)) return result;
    // A shared cache would hand it to callers whom the guards or scopes refuse.
    const isRestricted = target.guards.length > 0 || item.scopes.length > 0;
    return { ttlMs: cache.ttlMs ?? 0, cacheScope: isRestricted ? 'private' : (cache.scope ?? 'private'), ...result };
  } catch (thrown) {
    throw disclose(thrown, target.where, call.server.settings);
  }
}
