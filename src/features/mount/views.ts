// A mounted server's views (MCP Apps).
import type { ClientCapabilities } from '@modelcontextprotocol/client';
import { messageOf } from '../../common/errors.js';
import { isViewUri, VIEW_MIME_TYPE, viewLinkOf, VIEWS_EXTENSION } from '../../mcp/view-link.js';
import { type JsonObject, valueAt } from '../../util/json.js';
import { covers } from './linked-resources.js';
import { withTimeLimit } from './open-requests.js';
import type { Upstream } from './upstream.js';
import type { UpstreamLists } from './upstream-lists.js';

const READ_MS = 60_000;

/** The extension, as a host or a server declares it. */
export const VIEWS = { [VIEWS_EXTENSION]: { mimeTypes: [VIEW_MIME_TYPE] } };

/** The part of a client's capabilities that says that it shows views. */
export function viewing({ extensions }: ClientCapabilities): ClientCapabilities {
  const settings = extensions?.[VIEWS_EXTENSION];
  return settings ? { extensions: { [VIEWS_EXTENSION]: settings } } : {};
}

/** The views that a server's tools link to. */
export const viewsIn = (lists: UpstreamLists): string[] => [
  ...new Set(lists.entriesOf('tools').map(viewLinkOf).filter(isViewUri)),
];

/** A server need not list its views. Gives an entry for each that it serves without listing it. */
export async function unlistedViews(
  lists: UpstreamLists,
  upstream: Upstream,
  warn: (message: string) => void,
): Promise<JsonObject[]> {
  const listed = [
    ...lists.entriesOf('resources').map(({ uri }) => uri as string),
    ...lists.entriesOf('resourceTemplates').map(({ uriTemplate }) => uriTemplate as string),
  ];
  const entryFor = async (uri: string) => {
    const request = { method: 'resources/read', params: { uri } };
    try {
      const { contents } = await withTimeLimit(READ_MS, (limit) =>
        upstream.use((open) => open.request(request, limit)),
      );
      const mimeType = valueAt((contents as unknown[])[0], 'mimeType');
      return [{ uri, name: uri, ...(typeof mimeType === 'string' && { mimeType }) }];
    } catch (error) {
      warn(`a tool links to the view ${uri}, which cannot be read: ${messageOf(error)}`);
      return [];
    }
  };
  const unlisted = viewsIn(lists).filter((uri) => !listed.some((key) => covers(key, uri)));
  return (await Promise.all(unlisted.map(entryFor))).flat();
}
