import { createHash } from 'node:crypto';
import {
  Content,
  type Context,
  Discovery,
  type Guard,
  type ItemInfo,
  type ResourceCatalog,
  Service,
} from '../../index.js';
import { causesOfBlankFrame } from './blank-frame.js';
import { MIME_TYPE } from './extension.js';
import type { ViewCsp, ViewOptions } from './options.js';
import { readPage } from './page.js';

/** People copy an origin with its last slash, which a host that checks the list would drop. */
const withoutSlashes = (csp: ViewCsp) =>
  Object.fromEntries(
    Object.entries(csp as Record<string, string[] | undefined>).map(([list, sources]) => [
      list,
      sources?.map((source) => source.replace(/\/$/, '')),
    ]),
  );

/** What hosts read from the resource. They ignore it on the tool. */
function settingsOf(options: ViewOptions, ctx?: Context) {
  const { html: _html, entrypoints: _entrypoints, csp, domain, ...settings } = options;
  const chosen = typeof domain === 'function' ? ctx && domain(ctx) : domain;
  return { ...settings, ...(csp && { csp: withoutSlashes(csp) }), ...(chosen && { domain: chosen }) };
}

/** The URI of a tool's view. Hosts keep a view by its URI, so that changes with the page and its settings. */
export function uriOf(tool: string, options: ViewOptions): string {
  const hash = createHash('sha256')
    .update(JSON.stringify(settingsOf(options)))
    .update(readPage(options));
  return `ui://${tool}/${hash.digest('hex').slice(0, 12)}.html`;
}

const linkIn = (meta: ItemInfo['meta']) => (meta?.ui as { resourceUri?: unknown } | null | undefined)?.resourceUri;
const withoutVersion = (uri: unknown) => String(uri).replace(/[^/]*$/, '');

/** Lets through only a caller who can see the view's tool. */
@Service({ scope: 'request' })
export class SeesTool implements Guard {
  /** A list of resources judges every view, and one list of tools serves for all. */
  #linked: Promise<Set<string>> | undefined;

  constructor(private readonly discovery: Discovery) {}

  async canActivate(ctx: Parameters<Guard['canActivate']>[0]): Promise<boolean> {
    this.#linked ??= this.discovery
      .list(ctx, 'tool', { copy: false })
      .then((tools) => new Set(tools.map(({ _meta }) => withoutVersion(linkIn(_meta)))));
    return (await this.#linked).has(withoutVersion(ctx.item?.uri));
  }
}

/** Serves the view that a tool is linked to. Its file is read each time, so an edit needs no restart. */
export function serveView(tool: ItemInfo, options: ViewOptions, catalog: ResourceCatalog, discovery: Discovery): void {
  const uri = String(linkIn(tool.meta));
  let checked = readPage(options);
  const read = (at: string, ctx: Context) => {
    const text = readPage(options);
    for (const [code, message, fix] of text === checked ? [] : causesOfBlankFrame(text, options))
      discovery.warn(code, `The tool ${tool.name} ${message}`, fix);
    checked = text;
    return Content.result({
      contents: [{ uri: at, mimeType: MIME_TYPE, text, _meta: { ui: settingsOf(options, ctx) } }],
    });
  };
  const resource = {
    kind: 'resource' as const,
    name: `${tool.name} view`,
    mimeType: MIME_TYPE,
    meta: { ui: settingsOf(options) },
    guards: [SeesTool],
  };
  catalog.add({ ...resource, uri, description: `The view of ${tool.name}`, handler: (_, ctx) => read(uri, ctx) });
  // A host may hold the tool list of an earlier release, or of another replica. It gets today's page.
  catalog.add({
    ...resource,
    uri: `${withoutVersion(uri)}{version}.html`,
    description: `The view of ${tool.name}, at the URI of any earlier version`,
    handler: (variables, ctx) => {
      const { version } = variables as { version: string };
      return read(`${withoutVersion(uri)}${encodeURIComponent(version)}.html`, ctx);
    },
  });
}
