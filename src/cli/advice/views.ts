// Why a host would show a blank frame for a tool, as far as the listings show. It covers links written by hand and
// those of mounted servers, while `@View` checks its own page at boot.
import type { Item, ResourceItem, ToolItem } from '../../mcp/catalog/items.js';
import { MODERN_ERA } from '../../mcp/eras/modern.js';
import { isViewUri, VIEW_MIME_TYPE, viewLinkOf, VIEWS_EXTENSION } from '../../mcp/view-link.js';
import type { App } from '../../server/app.js';
import type { Warning } from '../../common/warnings.js';
import { toJson, valueAt } from '../../util/json.js';
import { requiredIn } from '../arguments.js';
import type { Advice } from './schemas.js';

const RESOURCE_SETTINGS = ['csp', 'permissions', 'domain', 'prefersBorder'];

function resourceAt(uri: string, resources: readonly ResourceItem[]): Item | undefined {
  const fits = ({ template }: ResourceItem) => {
    try {
      return template?.match(uri);
    } catch {
      return false;
    }
  };
  return resources.find(({ key }) => key === uri) ?? resources.find(fits);
}

function* onLink(uri: unknown, { registry, mcp }: App, seesAll: boolean): Generator<Advice> {
  if (!isViewUri(uri)) {
    yield ['VIEW_URI', `links to the view ${toJson(uri)}, but hosts take only ui:// URIs. Use @View.`];
    return;
  }
  if (!valueAt(mcp.capabilitiesFor(MODERN_ERA), 'extensions', VIEWS_EXTENSION)) {
    const fix = `Use @View, or give the module \`extensions: { '${VIEWS_EXTENSION}': {} }\`.`;
    yield ['VIEW_NO_EXTENSION', `has a view, but the server does not declare MCP Apps. ${fix}`];
  }
  const resource = resourceAt(uri, registry.list('resource'));
  if (!resource && seesAll && !mcp.chains.handles('resources/read'))
    yield ['VIEW_NOT_SERVED', `links to the view ${uri}, but no resource has that URI. Use @View, or add one.`];
  if (resource && resource.listing.mimeType !== VIEW_MIME_TYPE)
    yield ['VIEW_MIME_TYPE', `links to ${uri}, which is not listed as a view. Give it mimeType '${VIEW_MIME_TYPE}'.`];
}

function* onTool({ listing }: ToolItem, app: App, seesAll: boolean): Generator<Advice> {
  const ui = valueAt(listing, '_meta', 'ui');
  const misplaced = RESOURCE_SETTINGS.filter((name) => valueAt(ui, name) !== undefined).join(', ');
  if (misplaced)
    yield ['VIEW_SETTING_ON_TOOL', `has ${misplaced} in its \`meta.ui\`, where hosts do not look. Move it to @View.`];
  const required = requiredIn(listing.inputSchema as Item['inputSchema']).join(', ');
  const entrypoints = valueAt(ui, 'entrypoints');
  if (required && Array.isArray(entrypoints) && entrypoints.length > 0)
    yield ['VIEW_NEEDS_INPUT', `has entrypoints, which call it with no arguments. Make ${required} optional.`];
  const uri = viewLinkOf(listing);
  if (uri !== undefined) yield* onLink(uri, app, seesAll);
}

/** The warnings about an app's views. `seesAll` says that starting the app would add no resource. */
export function warningsAboutViews(app: App, seesAll: boolean): Warning[] {
  return app.registry
    .list('tool')
    .flatMap((tool) =>
      [...onTool(tool, app, seesAll)].map(([code, message]) => ({ code, where: tool.target.where, message })),
    );
}
