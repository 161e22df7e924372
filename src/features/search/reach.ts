// Which tools a search may show, and which `call_tool` may run.
import type { Tool } from '@modelcontextprotocol/client';

/** The name of the tool that searches. */
export const SEARCH_TOOLS = 'search_tools';

/** The name of the tool that calls what was found. */
export const CALL_TOOL = 'call_tool';

/** Whether a tool is for the model, and is not one of the search's own two. */
export function isFindable({ name, _meta }: Tool): boolean {
  const visibility = (_meta?.ui as { visibility?: unknown } | undefined)?.visibility;
  const isForModel = !Array.isArray(visibility) || visibility.includes('model');
  return isForModel && name !== SEARCH_TOOLS && name !== CALL_TOOL;
}

function mirrorsHeader(schema: unknown): boolean {
  if (typeof schema !== 'object' || schema === null) return false;
  const { properties } = schema as { properties?: object | null };
  return 'x-mcp-header' in schema || Object.values(properties ?? {}).some(mirrorsHeader);
}

/** Whether the client must know a tool's definition to call it: to show its view, or to send its headers. */
export function needsListing({ _meta, inputSchema }: Tool): boolean {
  return (_meta?.ui ?? _meta?.['ui/resourceUri']) !== undefined || mirrorsHeader(inputSchema);
}
