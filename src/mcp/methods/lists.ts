import { ErrorCode, RpcError } from '../../api/errors.js';
import { andThen, type Awaitable } from '../../util/awaitable.js';
import { type JsonObject, valueAt, viaJson } from '../../util/json.js';
import type { McpAttempt } from '../call.js';
import { hasScopes, maySee, visible } from '../catalog/access.js';
import type { Item } from '../catalog/items.js';
import { fitReturned } from '../outgoing/messages.js';
import { resource } from '../outgoing/parts.js';
import { anyFields, listOf, objectOf, type Shape, text } from '../outgoing/shape.js';

/** Where a list goes on: at an offset among the fixed items, or in a template's own list at its own cursor. */
type Position = number | [template: string, cursor: string];

const writeCursor = (position: Position) => Buffer.from(JSON.stringify(position)).toString('base64url');
const badCursor = () => new RpcError(ErrorCode.invalidParams, 'Invalid cursor: list again without one');

function readCursor(cursor: unknown): Position {
  if (cursor == null || cursor === '') return 0;
  let position: unknown;
  try {
    position = JSON.parse(Buffer.from(cursor as string, 'base64url').toString());
  } catch {
    throw badCursor();
  }
  const isOffset = Number.isSafeInteger(position) && (position as number) >= 0;
  const isInner =
    Array.isArray(position) && position.length === 2 && position.every((part) => typeof part === 'string');
  if (!isOffset && !isInner) throw badCursor();
  return position as Position;
}

/** One page of the items that the caller may see, under `field`. */
export function listItems(
  field: string,
  items: readonly Item[],
  { cursor }: JsonObject,
  attempt: McpAttempt,
): Awaitable<JsonObject> {
  const start = readCursor(cursor);
  if (typeof start !== 'number') throw badCursor();
  const { call } = attempt;
  call.isSameForAll = start === 0 && call.server.registry.sessionSuppliers.length === 0;
  return andThen(visible(items, attempt), (shown) => {
    // A nested list is read to its end, and each page would ask all the guards again.
    const end = call.parent ? Infinity : start + call.server.settings.limits.pageSize;
    const entries = shown.slice(start, end).map(({ listing }) => listing);
    // A copy, since handlers may edit what they get.
    const page = call.sharesEntries ? entries : viaJson(entries);
    return { [field]: page, ...(end < shown.length && { nextCursor: writeCursor(end) }) };
  });
}

/** A page from `@ListResources`. A row's name defaults to its URI, as a link's does, and its type to its template's. */
function pageOf(mimeType: string | undefined): Shape<JsonObject> {
  const row: Shape = (given, sender) => {
    const fields = anyFields(given, sender);
    const { uri, name } = fields;
    return resource({ ...fields, uri, name: name ?? uri, mimeType: fields.mimeType ?? mimeType }, sender);
  };
  // `hasMore && next` gives `false`, and a scan ends at 0.
  const nextCursor: Shape = (value, sender) => (value ? text(value, sender) : undefined);
  return objectOf({ resources: listOf(row) }, { nextCursor }, () => undefined);
}

/** `resources/list`: the fixed resources, and then what each template's `@ListResources` method gives. */
export async function listResources(params: JsonObject, attempt: McpAttempt): Promise<JsonObject> {
  const { call } = attempt;
  const all = call.server.registry.list('resource', call);
  const position = readCursor(params.cursor);
  let listable = all.filter(({ lister }) => lister);
  let resources: unknown[] = [];
  let cursor: string | undefined;

  if (typeof position === 'number') {
    const fixed = await listItems(
      'resources',
      all.filter(({ template }) => !template),
      params,
      attempt,
    );
    if (fixed.nextCursor || listable.length === 0) return fixed;
    resources = fixed.resources as unknown[];
  } else {
    const at = listable.findIndex(({ key }) => key === position[0]);
    if (at < 0) throw badCursor();
    [listable, cursor] = [listable.slice(at), position[1]];
  }

  call.isSameForAll = false;
  for (const item of listable) {
    const { lister, target, mimeType, key } = item;
    if (lister && hasScopes(item.scopes, call) && (await maySee(target, attempt)) && (await maySee(lister, attempt))) {
      const returned = await lister.invoke({ cursor }, attempt);
      if (!valueAt(returned, 'resources')) throw new Error(`${lister.where} must return { resources, nextCursor? }`);
      const sender = { where: lister.where, settings: call.server.settings };
      const page = fitReturned(pageOf(mimeType), returned, sender);
      resources = resources.concat(page.resources);
      if (page.nextCursor) return { resources, nextCursor: writeCursor([key, page.nextCursor as string]) };
    }
    cursor = undefined;
  }
  return { resources };
}
