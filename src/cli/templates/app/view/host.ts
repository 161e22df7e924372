import {
  App,
  applyDocumentTheme,
  applyHostStyleVariables,
  type McpUiHostContext,
} from '@modelcontextprotocol/ext-apps';
import type { ToolInput, ToolOutput } from 'ferrule/apps';
// Only types come from the server, so none of its code is in the view.
import type { Kanban } from '../app.js';

type Tool = keyof Kanban;
type Result = Awaited<ReturnType<App['callServerTool']>>;

/** What a tool of the server gives. */
export type Output<Name extends Tool> = ToolOutput<Kanban, Name>;

const app = new App({ name: 'my-app', version: '0.1.0' });

function dataOf({ isError, content, structuredContent }: Result): unknown {
  if (isError) throw new Error(content.map((block) => (block.type === 'text' ? block.text : '')).join(' '));
  return structuredContent;
}

function followTheme({ theme, styles }: McpUiHostContext = {}): void {
  if (theme) applyDocumentTheme(theme);
  if (styles?.variables) applyHostStyleVariables(styles.variables);
}

/** Calls a tool of the server, through the host. */
export async function call<Name extends Tool>(name: Name, input: ToolInput<Kanban, Name>): Promise<Output<Name>> {
  return dataOf(await app.callServerTool({ name, arguments: input })) as Output<Name>;
}

/** Greets the host, and resolves to the result of the call that opened the view. */
export async function connect(): Promise<Output<'board'>> {
  // The host may send the result at once, so the listeners come first.
  const result = new Promise<Result>((resolve, reject) => {
    app.addEventListener('toolresult', resolve);
    app.addEventListener('toolcancelled', () => reject(new Error('The call was cancelled.')));
  });
  app.addEventListener('hostcontextchanged', followTheme);
  await app.connect();
  followTheme(app.getHostContext());
  return dataOf(await result) as Output<'board'>;
}
