import { type JsonObject, Serialised, toWireJson } from '../../util/json.js';
import type { McpCall } from '../call.js';
import type { ItemRegistry } from './item-registry.js';

/** The first pages of the lists that are the same for every caller, each serialised once. */
export class ListCache {
  readonly #byMethod = new Map<string, Map<string, { revision: number; result: Serialised }>>();

  constructor(private readonly registry: ItemRegistry) {}

  get({ method, client, params }: McpCall): Serialised | undefined {
    const kept = this.#byMethod.get(method)?.get(client.version);
    return kept?.revision === this.registry.app.revision && params.cursor == null ? kept.result : undefined;
  }

  /** `revision` is the catalog's, from before the list was made. */
  keep({ method, client }: McpCall, finished: JsonObject, revision: number): Serialised {
    const result = new Serialised(toWireJson(finished));
    const byVersion = this.#byMethod.get(method) ?? new Map<string, { revision: number; result: Serialised }>();
    this.#byMethod.set(method, byVersion.set(client.version, { revision, result }));
    return result;
  }
}
