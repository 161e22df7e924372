import { valueAt } from '../../util/json.js';
import type { TraceEvent } from './events.js';

const SUMMARY_LENGTH = 120;
/** Where the words that best tell one message from the next are found. */
const SUMMARIES = [
  ['update', 'title'],
  ['update', 'status'],
  ['update', 'state'],
  ['toolCall', 'title'],
  ['params', 'name'],
  ['stopReason'],
  ['outcome', 'optionId'],
  ['outcome', 'outcome'],
  ['error', 'message'],
  ...['message', 'title', 'name', 'path', 'uri', 'command', 'cwd'].map((key) => [key]),
];

/** The string at a path of keys, if there is one. */
export function textAt(value: unknown, ...path: string[]): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

/** What is at a path of keys, as a list. */
export const listAt = (value: unknown, ...path: string[]): unknown[] => [valueAt(value, ...path) ?? []].flat();

/** The name of a request or a notification. Among ACP's messages, MCP's are set apart by a prefix. */
export function labelOf({ method = '', protocol, params }: TraceEvent, isAmongAcp: boolean): string {
  if (protocol === 'mcp') return isAmongAcp ? `mcp ${method}` : method;
  if (method === 'mcp/message') return `mcp ${textAt(params, 'method') ?? 'message'}`;
  return (method === 'session/update' ? textAt(params, 'update', 'sessionUpdate') : undefined) ?? method;
}

/** A few words from a payload. */
export function summaryOf(payload: unknown): string | undefined {
  const firstText = (...path: string[]) =>
    listAt(payload, ...path)
      .map((block) => textAt(block, 'text'))
      .find(Boolean);
  let found = firstText('prompt') ?? firstText('content') ?? firstText('result', 'content');
  for (const path of SUMMARIES) found ??= textAt(payload, ...path);
  return found?.slice(0, SUMMARY_LENGTH);
}
