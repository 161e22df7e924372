import { Catalog, type ModuleOptions } from 'ferrule';
import { toolSearch, type ToolSearchOptions } from 'ferrule/search';

/** A provider that adds tools, each given by its description or its options. Each answers with its own name. */
export const toolsOf = (tools: Record<string, string | object>) => ({
  provide: 'tools',
  inject: [Catalog],
  useFactory: (catalog: Catalog) => {
    for (const [name, tool] of Object.entries(tools)) {
      const options = typeof tool === 'string' ? { description: tool } : tool;
      catalog.add({ kind: 'tool', name, handler: () => `ran ${name}`, ...options });
    }
  },
});

/** A module's options, with search over these providers. */
export const searched = (providers: any[], options?: ToolSearchOptions): ModuleOptions => ({
  imports: [toolSearch(options)],
  providers,
});

/** The names that a search gives. */
export async function found(app: any, query: string): Promise<string[]> {
  const { structuredContent } = await app.callTool('search_tools', { query });
  return structuredContent.tools.map(({ name }: any) => name);
}

/** The first text of what `call_tool` gives. */
export async function run(app: any, name: string, args?: unknown): Promise<string> {
  return (await app.callTool('call_tool', { name, arguments: args })).content[0].text;
}
