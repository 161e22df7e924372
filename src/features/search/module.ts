import {
  type Class,
  Content,
  type Context,
  defineModule,
  Discovery,
  Inject,
  type Next,
  OnRequest,
  type Params,
  type Result,
  Service,
  Tool,
  ToolError,
} from '../../index.js';
import { argumentsOf, CALL_INPUT, type CallInput, SEARCH_INPUT } from './inputs.js';
import { type SearchSettings, SETTINGS, settingsOf, type ToolSearchOptions } from './options.js';
import { CALL_TOOL, isFindable, needsListing, SEARCH_TOOLS } from './reach.js';
import { ToolIndex } from './tool-index.js';

const NO_MATCH = {
  type: 'text',
  text: 'No tool matches. The search compares words, so try others for the same thing.',
} as const;

/** The tools of `page`, and of all the pages after it. */
async function allTools(page: Result<'tools/list'>, params: Params<'tools/list'>, next: Next<'tools/list'>) {
  const pages = [page.tools];
  const cursors = new Set<string>();
  for (let cursor = page.nextCursor; cursor; cursor = page.nextCursor) {
    if (cursors.has(cursor)) throw new Error('tools/list gave the same cursor twice');
    cursors.add(cursor);
    page = await next({ ...params, cursor });
    pages.push(page.tools);
  }
  return pages.flat();
}

@Service()
class ToolSearch {
  readonly #index = new ToolIndex((name) => this.discovery.has(name));

  constructor(
    private readonly discovery: Discovery,
    @Inject(SETTINGS) private readonly settings: SearchSettings,
  ) {}

  @Tool({
    name: SEARCH_TOOLS,
    title: 'Search tools',
    description:
      'Find tools for a task. This server has many more than it lists, so search before you decide that something ' +
      `cannot be done. Gives the best matches with their input schemas. Run one with ${CALL_TOOL}.`,
    input: SEARCH_INPUT,
    annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  })
  async search({ query }: { query: string }, ctx: Context) {
    const found = this.#index.search(await this.#toolsOf(ctx), query, this.settings.limit);
    if (found.length === 0) return Content.result({ content: [NO_MATCH], structuredContent: { tools: [] } });
    // Interceptors may edit a result, and these are the catalog's own entries.
    return { tools: structuredClone(found) };
  }

  @Tool({
    name: CALL_TOOL,
    title: 'Call a tool',
    description: `Run a tool that ${SEARCH_TOOLS} has found, and get its result.`,
    input: CALL_INPUT,
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  })
  async call(input: CallInput, ctx: Context) {
    const { name } = input;
    const tool = (await this.#toolsOf(ctx)).find((listed) => listed.name === name);
    if (!tool || !isFindable(tool))
      throw new ToolError(`${CALL_TOOL} has no tool "${name}". Find the right name with ${SEARCH_TOOLS}.`);
    if (needsListing(tool)) throw new ToolError(`${name} is in your list of tools. Call it directly.`);
    return this.discovery.callTool(name, argumentsOf(input), ctx);
  }

  /** It answers in one page, since most of the catalog's pages would come out empty. */
  @OnRequest('tools/list', { nested: false })
  async shorten(params: Params<'tools/list'>, _ctx: Context, next: Next<'tools/list'>): Promise<Result<'tools/list'>> {
    const first = await next();
    const tools = await allTools(first, params, next);
    const { pinned } = this.settings;
    const names = new Set(tools.map(({ name }) => name));
    for (const name of pinned.filter((one) => !names.has(one) && !this.discovery.has(one)))
      this.discovery.warn('UNMATCHED_PIN', `pins "${name}", which is no tool of the app's.`, 'Check its spelling.');

    // A caller who may not search would have no way to the rest.
    const kept = new Set(names.has(SEARCH_TOOLS) ? [...pinned, SEARCH_TOOLS, CALL_TOOL] : names);
    const { nextCursor: _cursor, ...page } = first;
    return { ...page, tools: tools.filter((tool) => kept.has(tool.name) || needsListing(tool)) };
  }

  #toolsOf(ctx: Context) {
    return this.discovery.list(ctx, 'tool', { copy: false });
  }
}

/** A module for `imports`, which lists `search_tools` and `call_tool` in place of the app's tools. */
export function toolSearch(options: ToolSearchOptions = {}): Class {
  const providers = [ToolSearch, { provide: SETTINGS, useValue: settingsOf(options) }];
  // With instances of its own, a second one clashes with the first, and does not replace its options unseen.
  return defineModule({ name: 'toolSearch', providers, exports: [] });
}
