import type { McpCall } from '../../mcp/call.js';
import type { ItemRegistry, UnlistedResources } from '../../mcp/catalog/item-registry.js';
import type { Item, ResourceItem } from '../../mcp/catalog/items.js';
import { hrefOf } from '../../mcp/catalog/uri-spellings.js';
import { UriTemplate } from '../../mcp/catalog/uri-template.js';
import type { McpServer } from '../../mcp/server.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { GivenLinks } from './given-links.js';
import type { MountedItems } from './mounted-items.js';

/** What links need of a mount. */
export interface LinkGiver {
  readonly items: MountedItems;
  /** An item that reads one URI at its server, under its rules. */
  itemAt(uri: string): ResourceItem;
}

/** Whether a URI is that of a resource or fits a template, even with a value that the template refuses. */
export function covers(key: string, uri: string, template?: UriTemplate): boolean {
  if (!key.includes('{')) return hrefOf(key) === hrefOf(uri);
  try {
    const matcher = template ?? new UriTemplate(key);
    return (matcher.match(uri) ?? matcher.match(hrefOf(uri))) !== undefined;
  } catch {
    return template !== undefined || uri.startsWith(key.slice(0, key.indexOf('{')));
  }
}

/** The resources that an app's mounts have linked to. Each is read at the mount that last gave its link to the caller. */
export class LinkedResources implements UnlistedResources {
  readonly mounts = new Set<LinkGiver>();
  readonly #registry: ItemRegistry;
  readonly #given: GivenLinks<LinkGiver>;

  private constructor({ registry, settings }: McpServer) {
    this.#registry = registry;
    this.#given = new GivenLinks(settings.limits);
  }

  /** The one that all of an app's mounts share. */
  static of(server: McpServer): LinkedResources {
    const { registry } = server;
    if (registry.unlisted instanceof LinkedResources) return registry.unlisted;
    return (registry.unlisted = new LinkedResources(server));
  }

  /** Whether an item of the catalog is some mount's. */
  isMounted(item: Item): boolean {
    return [...this.mounts].some(({ items }) => items.has(item));
  }

  /** Notes the links in a tool's or a prompt's result. */
  note(giver: LinkGiver, { content, messages }: JsonObject, call: McpCall): void {
    const blocks = Array.isArray(messages) ? messages.map((message) => valueAt(message, 'content')) : content;
    for (const block of Array.isArray(blocks) ? blocks : []) {
      const uri = valueAt(block, 'type') === 'resource_link' && valueAt(block, 'uri');
      if (typeof uri === 'string') this.#given.add({ giver, uri }, call);
    }
  }

  find(sent: string, call: McpCall): ResourceItem | undefined {
    const link = this.#given.get(sent, call);
    if (!link || !this.mounts.has(link.giver)) return undefined;
    const { giver, uri } = link;
    // A link displaces only what would be read at the wrong server: another mount's template, or its twin of a resource.
    const yields = (item: ResourceItem) =>
      this.isMounted(item) &&
      !giver.items.has(item) &&
      (item.template !== undefined || giver.items.offers(item.kind, item.key));
    const isListed = this.#registry
      .all('resource', call)
      .some((item) => covers(item.key, uri, item.template) && !yields(item));
    const isWithheld = [...this.mounts].some(({ items }) => items.withheld('resource').some((key) => covers(key, uri)));
    return isListed || isWithheld ? undefined : giver.itemAt(uri);
  }
}
