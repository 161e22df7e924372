// What the core knows of MCP Apps: enough to pass a mounted server's views on, and to judge a link.
import { valueAt } from '../util/json.js';

/** The extension's id. */
export const VIEWS_EXTENSION = 'io.modelcontextprotocol/ui';

/** The type by which a host knows a view. */
export const VIEW_MIME_TYPE = 'text/html;profile=mcp-app';

/** What a tool's listing gives as its view's URI, under the new key or the old. */
export const viewLinkOf = (listing: unknown): unknown =>
  valueAt(listing, '_meta', 'ui', 'resourceUri') ?? valueAt(listing, '_meta', 'ui/resourceUri');

/** Whether a link is one that hosts follow. */
export const isViewUri = (link: unknown): link is string => typeof link === 'string' && link.startsWith('ui://');
