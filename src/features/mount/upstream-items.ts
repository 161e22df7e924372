// What a mounted server lists, as items of our catalog. Listings and arguments pass unchanged: the server checks them.
import { type Client, ProtocolError, type Prompt, type Tool } from '@modelcontextprotocol/client';
import { Content } from '../../api/content.js';
import { ErrorCode } from '../../api/errors.js';
import { messageOf } from '../../common/errors.js';
import type { McpCall } from '../../mcp/call.js';
import type { Item, ResourceItem } from '../../mcp/catalog/items.js';
import { UriTemplate } from '../../mcp/catalog/uri-template.js';
import { mirroredArguments } from '../../mcp/http/mirrored-headers.js';
import type { Target } from '../../router/target.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import type { UpstreamRequest } from './instance.js';

/** What items need of their mount. */
export interface ItemUpstream {
  readonly prefix: string;
  /** The mount, for messages. */
  readonly where: string;
  relay(request: UpstreamRequest, call: McpCall): Promise<JsonObject>;
  readonly watch: ResourceItem['watch'];
  warn(message: string): void;
}

/** The server reads the variables for itself, so a match gives the whole URI. */
class RelayedTemplate extends UriTemplate {
  override match(uri: string): { uri: string } | undefined {
    return super.match(uri) && { uri };
  }
}

function targetOf(
  { where }: ItemUpstream,
  name: string,
  invoke: (first: unknown, call: McpCall, third?: unknown) => unknown,
): Target {
  return { owner: where, where, name, parameterTypes: [], guards: [], interceptors: [], needsSession: false, invoke };
}

function common(mount: ItemUpstream, key: string, listing: JsonObject, request: (input: unknown) => UpstreamRequest) {
  const run = async (input: unknown, call: McpCall) => Content.result(await mount.relay(request(input), call));
  const target = targetOf(mount, key, run);
  return { key, listing, target, run, inputSchema: {}, scopes: [], completers: new Map(), enabled: true };
}

function completers(mount: ItemUpstream, ref: JsonObject, names: readonly string[]): Map<string, Target> {
  const completer = (name: string) =>
    targetOf(mount, name, async (value, call, given) => {
      const params = { ref, argument: { name, value }, context: { arguments: given } };
      return valueAt(await mount.relay({ method: 'completion/complete', params }, call), 'completion', 'values');
    });
  return new Map(names.map((name) => [name, completer(name)]));
}

function toolItem(mount: ItemUpstream, tool: Tool): Item {
  const { execution, ...listing } = tool;
  const { inputSchema, outputSchema } = tool;
  if (execution?.taskSupport === 'required') throw new Error('it runs only as a task');
  const name = mount.prefix + tool.name;
  return {
    ...common(mount, name, { ...listing, name }, (args) => ({
      method: 'tools/call',
      params: { arguments: args ?? {} },
      tool,
    })),
    kind: 'tool',
    task: undefined,
    output: outputSchema && { jsonSchema: outputSchema, validators: [], run: (value) => value },
    mirrored: mirroredArguments(inputSchema, (cause) => {
      throw new Error(`its x-mcp-header is bad: ${cause}`);
    }),
  };
}

function promptItem(mount: ItemUpstream, prompt: Prompt, completes: boolean): Item {
  const { name } = prompt;
  const key = mount.prefix + name;
  const names = completes ? (prompt.arguments ?? []).map((argument) => argument.name) : [];
  return {
    ...common(mount, key, { ...prompt, name: key }, (args) => ({
      method: 'prompts/get',
      params: { name, arguments: args ?? {} },
    })),
    kind: 'prompt',
    completers: completers(mount, { type: 'ref/prompt', name }, names),
  };
}

function resourceItem(
  mount: ItemUpstream,
  uri: string,
  listing: JsonObject,
  template?: UriTemplate,
  completes = false,
): Item {
  return {
    ...common(mount, uri, listing, (match) => ({ method: 'resources/read', params: { uri, ...(match as object) } })),
    kind: 'resource',
    template,
    mimeType: undefined,
    cache: undefined,
    watch: mount.watch,
    completers: completers(mount, { type: 'ref/resource', uri }, (completes && template?.variables) || []),
  };
}

/** A server with resources need not have a list of them, nor templates. */
function unlessMissing(error: unknown): undefined {
  if (error instanceof ProtocolError && error.code === (ErrorCode.methodNotFound as number)) return undefined;
  throw error;
}

/** All that the server offers now. What cannot be served is left out, with a warning. */
export async function fetchItems(client: Client, mount: ItemUpstream): Promise<Item[]> {
  const offered = client.getServerCapabilities() ?? {};
  const completes = offered.completions !== undefined;
  const fresh = { cacheMode: 'bypass' } as const;
  const [tools, prompts, resources, templates] = await Promise.all([
    offered.tools && client.listTools(undefined, fresh).catch(unlessMissing),
    offered.prompts && client.listPrompts(undefined, fresh).catch(unlessMissing),
    offered.resources && client.listResources(undefined, fresh).catch(unlessMissing),
    offered.resources && client.listResourceTemplates(undefined, fresh).catch(unlessMissing),
  ]);
  const each = <T extends { name: string }>(listed: T[] | undefined, build: (entry: T) => Item) =>
    (listed ?? []).flatMap((entry) => {
      try {
        return build(entry);
      } catch (error) {
        mount.warn(`${entry.name} is left out: ${messageOf(error)}`);
        return [];
      }
    });
  return [
    ...each(tools?.tools, (tool) => toolItem(mount, tool)),
    ...each(prompts?.prompts, (prompt) => promptItem(mount, prompt, completes)),
    ...each(resources?.resources, (resource) => resourceItem(mount, resource.uri, resource)),
    ...each(templates?.resourceTemplates, (entry) =>
      resourceItem(mount, entry.uriTemplate, entry, new RelayedTemplate(entry.uriTemplate), completes),
    ),
  ];
}
