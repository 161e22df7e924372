import {
  createDecorator,
  type CustomDecorator,
  type DecoratorReport,
  type DecoratorUse,
  defineModule,
  Discovery,
  OnStart,
  ResourceCatalog,
  Service,
} from '../../index.js';
import { causesOfBlankFrame } from './blank-frame.js';
import { Extension } from './extension.js';
import { mistakesIn, type ViewOptions } from './options.js';
import { readPage } from './page.js';
import { SeesTool, serveView, uriOf } from './resources.js';
import { TextFallback } from './text-fallback.js';

@Service()
class Views {
  constructor(
    private readonly discovery: Discovery,
    private readonly catalog: ResourceCatalog,
  ) {}

  @OnStart()
  serve(): void {
    for (const { items, value } of this.discovery.methods(View))
      for (const item of items) serveView(item, value, this.catalog, this.discovery);
  }
}

function checkView(options: ViewOptions, { item, isOnMethod }: DecoratorUse, report: DecoratorReport): void {
  if (!isOnMethod || item.kind !== 'tool')
    return report.error('MISPLACED_DECORATOR', 'has a @View that is not beside a @Tool.', "Put it on a tool's method.");
  const mistakes = [...mistakesIn(options)];
  for (const mistake of mistakes) report.error('BAD_OPTION', ...mistake);
  if (mistakes.length > 0) return;
  let html;
  try {
    html = readPage(options);
  } catch (error) {
    const message = `has a view whose file ${(error as Error).message}.`;
    return report.error('BAD_OPTION', message, 'Build the view first, or give `html` another file.');
  }
  for (const cause of causesOfBlankFrame(html, options)) report.warn(...cause);
}

/** Gives a tool a page that hosts with MCP Apps show beside its result. */
export const View: CustomDecorator<ViewOptions> = createDecorator<ViewOptions>({
  module: defineModule({ imports: [Extension], providers: [Views, SeesTool], interceptors: [TextFallback] }),
  check: checkView,
  meta(options, { item }) {
    const { entrypoints } = options;
    const resourceUri = uriOf(item.name, options);
    // Older hosts read only the flat key.
    return { ui: { resourceUri, ...(entrypoints && { entrypoints }) }, 'ui/resourceUri': resourceUri };
  },
});

/** Asks hosts to keep a tool from the model, and to let only views call it. It is no guard: any client can call it. */
export const AppOnly = createDecorator({
  module: Extension,
  check(_value, { item, isOnMethod }, report) {
    if (isOnMethod && item.kind !== 'tool')
      report.error('MISPLACED_DECORATOR', 'has @AppOnly, but is no tool.', 'Add @Tool, or remove it.');
  },
  meta: (_value, { item }) => (item.kind === 'tool' ? { ui: { visibility: ['app'] } } : undefined),
});
