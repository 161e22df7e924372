// What a mounted server lists, as items of our catalog. Listings and arguments pass unchanged: the server checks them.
import type { Prompt, Tool } from '@modelcontextprotocol/client';
import { BootError } from '../../api/boot-error.js';
import type { ItemKind } from '../../api/built-ins.js';
import { Content } from '../../api/content.js';
import { messageOf } from '../../common/errors.js';
import { asMcpAttempt, type McpAttempt, type McpCall } from '../../mcp/call.js';
import type { Item, ResourceItem } from '../../mcp/catalog/items.js';
import { UriTemplate } from '../../mcp/catalog/uri-template.js';
import type { ItemSupplier } from '../../mcp/feature.js';
import { mirroredArguments } from '../../mcp/http/mirrored-headers.js';
import type { Step } from '../../router/attempt.js';
import type { ItemFacts } from '../../router/rules.js';
import { intercepted, type Target } from '../../router/target.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import type { UpstreamRequest } from './instance.js';
import type { ListName, UpstreamLists } from './upstream-lists.js';

/** What items need of their mount. */
export interface ItemUpstream {
  readonly prefix: string;
  /** The mount, for messages. */
  readonly where: string;
  readonly supplier: ItemSupplier;
  relay(request: UpstreamRequest, attempt: McpAttempt): Promise<JsonObject>;
  readonly watch: ResourceItem['watch'];
  /** Hears of each result that a caller gets. */
  gave(result: JsonObject, call: McpCall): void;
  warn(message: string): void;
}

/** The mounted server parses the variables itself, so a match gives the whole URI. */
class RelayedTemplate extends UriTemplate {
  override match(uri: string): { uri: string } | undefined {
    return super.match(uri) && { uri };
  }
}

/** For each kind of item, the field that marks a value as a complete MCP result and not plain data. */
const RESULT_FIELDS = { tool: 'content', resource: 'contents', prompt: 'messages' };

/** What all mounted items have. `listing` is the entry as we serve it. */
function commonParts(
  mount: ItemUpstream,
  kind: ItemKind,
  key: string,
  listing: JsonObject,
  request: (input: unknown) => UpstreamRequest,
) {
  const { name, annotations, _meta: meta } = listing;
  const facts = { kind, name, annotations, meta, ...(kind === 'resource' && { uri: key }) } as ItemFacts;
  const target = mount.supplier.target(mount.where, facts, async (input, attempt) =>
    Content.result(await mount.relay(request(input), asMcpAttempt(attempt))),
  );
  const relay = intercepted(target);
  const run: Step = async (input, attempt) => {
    const value = await relay(input ?? {}, attempt);
    // An interceptor may return an edited copy of the result, which must be marked as a result again.
    if (!Array.isArray(valueAt(value, RESULT_FIELDS[kind]))) return value;
    mount.gave(value as JsonObject, asMcpAttempt(attempt).call);
    return Content.result(value as JsonObject);
  };
  return {
    key,
    listing: { ...listing, _meta: target.item.meta },
    target,
    run,
    inputSchema: {},
    scopes: [],
    enabled: true,
  };
}

/** Completers that ask the mounted server. They have no guards, since the item's own have passed by then. */
function completers(
  mount: ItemUpstream,
  { target }: Pick<Item, 'target'>,
  ref: JsonObject,
  names: readonly string[],
): Map<string, Target> {
  const completer = (name: string): Target => ({
    ...target,
    guards: [],
    async invoke(value, attempt, given) {
      const params = { ref, argument: { name, value }, context: { arguments: given } };
      const result = await mount.relay({ method: 'completion/complete', params }, asMcpAttempt(attempt));
      return valueAt(result, 'completion', 'values');
    },
  });
  return new Map(names.map((name) => [name, completer(name)]));
}

function toolItem(mount: ItemUpstream, tool: Tool): Item {
  const { execution, ...listing } = tool;
  const { inputSchema, outputSchema } = tool;
  if (execution?.taskSupport === 'required') throw new Error('it runs only as a task');
  const name = mount.prefix + tool.name;
  const mirrored = mirroredArguments(inputSchema, (cause) => {
    throw new Error(`its x-mcp-header is bad: ${cause}`);
  });
  return {
    ...commonParts(mount, 'tool', name, { ...listing, name }, (args) => ({
      method: 'tools/call',
      params: { name: tool.name, arguments: args },
      mirrored,
    })),
    kind: 'tool',
    completers: new Map(),
    waits: false,
    hooks: [],
    output: outputSchema && { jsonSchema: outputSchema, run: (value) => value },
    mirrored,
  };
}

function promptItem(mount: ItemUpstream, prompt: Prompt, completes: boolean): Item {
  const { name } = prompt;
  const key = mount.prefix + name;
  const names = completes ? (prompt.arguments ?? []).map((argument) => argument.name) : [];
  const request = (args: unknown): UpstreamRequest => ({ method: 'prompts/get', params: { name, arguments: args } });
  const parts = commonParts(mount, 'prompt', key, { ...prompt, name: key }, request);
  return { ...parts, kind: 'prompt', completers: completers(mount, parts, { type: 'ref/prompt', name }, names) };
}

/** A resource, or with `template` all that fit it. */
export function resourceItem(
  mount: ItemUpstream,
  uri: string,
  listing: JsonObject,
  template?: UriTemplate,
  completes = false,
): ResourceItem {
  const parts = commonParts(mount, 'resource', uri, listing, (match) => ({
    method: 'resources/read',
    params: { uri, ...(match as object) },
  }));
  return {
    ...parts,
    kind: 'resource',
    template,
    mimeType: undefined,
    cache: undefined,
    watch: mount.watch,
    completers: completers(mount, parts, { type: 'ref/resource', uri }, (completes && template?.variables) || []),
  };
}

/** The items for all that the server lists. What cannot be served is left out, with a warning. */
export function itemsOf(lists: UpstreamLists, mount: ItemUpstream): Item[] {
  const { completes } = lists;
  const each = (list: ListName, build: (entry: JsonObject) => Item) =>
    lists.entriesOf(list).flatMap((entry) => {
      try {
        return build(entry);
      } catch (error) {
        if (error instanceof BootError) throw error;
        mount.warn(`${entry.name as string} is left out: ${messageOf(error)}`);
        return [];
      }
    });
  return [
    ...each('tools', (tool) => toolItem(mount, tool as Tool)),
    ...each('prompts', (prompt) => promptItem(mount, prompt as Prompt, completes)),
    ...each('resources', (resource) => resourceItem(mount, resource.uri as string, resource)),
    ...each('resourceTemplates', (entry) => {
      const template = entry.uriTemplate as string;
      return resourceItem(mount, template, entry, new RelayedTemplate(template), completes);
    }),
  ];
}
