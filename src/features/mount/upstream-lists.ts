// Reads a mounted server's lists. A flaw costs only the entry or the list that has it.
import { ProtocolError } from '@modelcontextprotocol/client';
import type { ItemKind } from '../../api/built-ins.js';
import { ErrorCode } from '../../api/errors.js';
import { messageOf } from '../../common/errors.js';
import * as part from '../../mcp/outgoing/parts.js';
import type { Shape } from '../../mcp/outgoing/shape.js';
import { isObject, type JsonObject, sortedJson } from '../../util/json.js';
import type { InstanceOwner } from './instance.js';
import { withTimeLimit } from './open-requests.js';
import type { Upstream } from './upstream.js';

/** A list with more pages than this is taken to be endless. */
const MAX_PAGES = 10_000;
const PAGE_MS = 60_000;

/** A tool takes an object, whether or not its schema says so. */
const tool: Shape<JsonObject> = (entry, sender) => {
  const schema = isObject(entry) ? (entry.inputSchema ?? {}) : undefined;
  const lacksType = isObject(schema) && schema.type == null;
  return part.tool(
    lacksType ? { ...(entry as JsonObject), inputSchema: { ...schema, type: 'object' } } : entry,
    sender,
  );
};

/** Each list, under the field that holds it. `key` is the field that tells its entries apart. */
export const LISTS = {
  tools: { method: 'tools/list', kind: 'tool', key: 'name', shape: tool },
  prompts: { method: 'prompts/list', kind: 'prompt', key: 'name', shape: part.prompt },
  resources: { method: 'resources/list', kind: 'resource', key: 'uri', shape: part.resource },
  resourceTemplates: {
    method: 'resources/templates/list',
    kind: 'resource',
    key: 'uriTemplate',
    shape: part.resourceTemplate,
  },
} satisfies Record<string, { method: string; kind: ItemKind; key: string; shape: Shape<JsonObject> }>;

/** The name of a list. */
export type ListName = keyof typeof LISTS;

const LIST_NAMES = Object.keys(LISTS) as ListName[];

/** A server need not implement every list method, such as that for templates. */
const isMissing = (error: unknown) =>
  error instanceof ProtocolError && error.code === (ErrorCode.methodNotFound as number);

/** What a mounted server lists, in the form that clients accept. */
export class UpstreamLists {
  /** Whether the server completes arguments. */
  completes = false;
  /** The lists that have not been read to their end since they last changed. */
  readonly unread = new Set(LIST_NAMES);
  readonly #entries = new Map<ListName, Map<unknown, JsonObject>>();

  constructor(
    private readonly upstream: Upstream,
    private readonly owner: InstanceOwner,
  ) {}

  entriesOf(list: ListName): JsonObject[] {
    return [...(this.#entries.get(list)?.values() ?? [])];
  }

  /** Reads them all again. One that fails keeps what it had. Rejects if failures leave nothing to serve. */
  async read(): Promise<void> {
    const offered = await this.upstream.use(({ client }) => Promise.resolve(client.getServerCapabilities() ?? {}));
    this.completes = offered.completions !== undefined;
    const failures = new Map<ListName, unknown>();
    const readOne = async (list: ListName) => {
      const entries = new Map<unknown, JsonObject>();
      try {
        if (offered[`${LISTS[list].kind}s`]) await this.#readPages(list, entries);
      } catch (error) {
        if (!isMissing(error)) failures.set(list, error);
      }
      const kept = failures.has(list) ? this.#entries.get(list) : undefined;
      this.#entries.set(list, new Map([...(kept ?? []), ...entries]));
      this.unread[failures.has(list) ? 'add' : 'delete'](list);
    };
    await Promise.all(LIST_NAMES.map(readOne));
    const isEmpty = [...this.#entries.values()].every(({ size }) => size === 0);
    for (const [list, error] of failures) {
      if (isEmpty || this.upstream.hasStopped) throw error;
      this.owner.warn(`${LISTS[list].method} failed, and will be tried again: ${messageOf(error)}`);
    }
  }

  async #readPages(list: ListName, entries: Map<unknown, JsonObject>): Promise<void> {
    const { method } = LISTS[list];
    const cursors = new Set<unknown>();
    const mended: string[] = [];
    for (let pages = 1, cursor: unknown; ; pages++) {
      const request = { method, params: cursor === undefined ? {} : { cursor } };
      const page = await withTimeLimit(PAGE_MS, (limit) => this.upstream.use((open) => open.request(request, limit)));
      const { size } = entries;
      // Go writes an empty list as null.
      const listed = page[list] === null ? [] : page[list];
      if (!Array.isArray(listed)) throw new Error(`its result has no list of ${list}`);
      for (const entry of listed) mended.push(...this.#take(list, entry, entries));
      cursor = page.nextCursor;
      if (cursor === null) mended.push('nextCursor');
      if (cursor == null || (cursors.has(cursor) && entries.size === size)) break;
      if (pages >= MAX_PAGES) throw new Error(`it has over ${MAX_PAGES} pages`);
      cursors.add(cursor);
    }
    const some = mended.slice(0, 5).join(', ') + (mended.length > 5 ? ' and more' : '');
    if (some) this.owner.warn(`${method} had flaws that clients refuse, which are mended: in ${some}`);
  }

  /** Keeps an entry if it can be served. Gives its name if it had to be mended. */
  #take(list: ListName, entry: unknown, entries: Map<unknown, JsonObject>): string[] {
    const { key, shape, method } = LISTS[list];
    const given = isObject(entry) ? (entry.name ?? entry[key]) : undefined;
    const name = typeof given === 'string' ? given : `an entry of ${method}`;
    try {
      // A resource is found by its URI, which can stand for its name too.
      const fitted = shape(isObject(entry) ? { ...entry, name: given } : entry, {
        where: name,
        settings: this.owner.settings,
      });
      entries.set(fitted[key], fitted);
      return sortedJson(fitted) === sortedJson(entry) ? [] : [name];
    } catch (error) {
      this.owner.warn(`${name} is left out: ${messageOf(error)}`);
      return [];
    }
  }
}
