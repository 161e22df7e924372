import type { ItemKind } from '../../api/built-ins.js';
import type { CacheHint } from '../../api/options.js';
import type { JsonSchema } from '../../api/schema-source.js';
import type { Step } from '../../router/attempt.js';
import type { BoundPlan } from '../../router/plans.js';
import type { Target } from '../../router/target.js';
import { isObject, type JsonObject } from '../../util/json.js';
import type { McpCall } from '../call.js';
import type { ToolHooks } from '../feature.js';
import type { MirroredArgument } from '../http/mirrored-headers.js';
import type { UriTemplate } from './uri-template.js';

interface CommonItem<Kind extends ItemKind> {
  readonly kind: Kind;
  /** Its name, or a resource's URI or template. */
  readonly key: string;
  /** Its entry in the list of its kind. */
  readonly listing: JsonObject;
  readonly target: Target;
  readonly inputSchema: JsonSchema;
  readonly scopes: readonly string[];
  /** The input's three steps, the interceptors and the method. */
  readonly run: Step<McpCall>;
  /** The `@Complete` methods, by argument. */
  readonly completers: Map<string, Target>;
  enabled: boolean;
}

/** A tool, ready to list and call. */
export interface ToolItem extends CommonItem<'tool'> {
  readonly output: BoundPlan | undefined;
  readonly mirrored: readonly MirroredArgument[];
  /** Whether it has `questions: 'wait'`. */
  readonly waits: boolean;
  readonly hooks: readonly ToolHooks[];
}

/** A resource or a template of resources, ready to list and read. */
export interface ResourceItem extends CommonItem<'resource'> {
  readonly template: UriTemplate | undefined;
  readonly mimeType: string | undefined;
  readonly cache: CacheHint | undefined;
  /** The `@ListResources` method. */
  lister?: Target;
  /** For a resource whose updates do not come through `Notifier`: calls `tell` for each, until `ended` aborts. */
  readonly watch?: (uri: string, call: McpCall, tell: () => void, ended: AbortSignal) => Promise<void>;
}

/** A prompt, ready to list and get. */
export type PromptItem = CommonItem<'prompt'>;

/** Anything in a catalog. */
export type Item = ToolItem | ResourceItem | PromptItem;

/** The schemas of an object schema's fields, by name. */
export function fieldsOf(schema: JsonSchema): Map<string, JsonObject> {
  const entries = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return new Map(entries.map(([name, field]) => [name, isObject(field) ? field : {}]));
}
