import { isWholeResult } from '../../api/content.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { InvalidInput, messageOf } from '../../common/errors.js';
import { disclose } from '../../common/settings.js';
import { needTasks } from '../../features/tasks/extension.js';
import { andThen, type Awaitable, recovering } from '../../util/awaitable.js';
import { isObject, type JsonObject } from '../../util/json.js';
import type { McpCall } from '../call.js';
import { mayUse } from '../catalog/access.js';
import type { ToolItem } from '../catalog/items.js';
import { wrapOutput } from '../eras.js';
import { blocksOf, jsonText, textBlock } from './results.js';

const unknownTool = (name: string) => new RpcError(ErrorCode.invalidParams, `Tool not found: ${name}`);

/** Data as structured content, and as its JSON for the clients that read only text. */
function structured(tool: ToolItem, value: unknown, call: McpCall): Awaitable<JsonObject> {
  const { output, target } = tool;
  return andThen(output ? output.run(value, call) : value, (checked) => {
    const text = jsonText(checked, target.where);
    // Without a plan to make plain data, only the text says what the value is as JSON.
    const data: unknown = output ? checked : JSON.parse(text);
    const isWrapped = !call.client.isModern && (output ? output.jsonSchema.type !== 'object' : !isObject(data));
    return { content: [textBlock(text)], structuredContent: isWrapped ? wrapOutput(data) : data };
  });
}

/** What a tool's method returned, as the call's result. */
export function toolResult(tool: ToolItem, value: unknown, call: McpCall): Awaitable<JsonObject> {
  const { output, target } = tool;
  if (isWholeResult(value)) {
    const { structuredContent, isError } = value;
    if (isError || (!output && structuredContent === undefined)) return { content: [], ...value };
    return andThen(structured(tool, structuredContent, call), (made) => ({
      ...made,
      ...value,
      structuredContent: made.structuredContent,
    }));
  }
  if (output) return structured(tool, value, call);
  if (value == null) return { content: [] };
  const content = blocksOf(value, target.where);
  return content ? { content } : structured(tool, value, call);
}

/** What a tool threw, as a result that the model can read. A protocol error stays one. */
export function toolFailure(tool: ToolItem, thrown: unknown, call: McpCall): JsonObject {
  if (thrown instanceof RpcError && !(thrown instanceof InvalidInput)) throw thrown;
  // A method that stops because it was told to has not failed.
  const isAbort = thrown instanceof Error && thrown.name === 'AbortError' && call.abortReason;
  const error = isAbort ? call.abortReason : disclose(thrown, tool.target.where, call.server.settings);
  return { content: [textBlock(messageOf(error))], isError: true };
}

/** `tools/call`. */
export function callTool(params: JsonObject, call: McpCall): Awaitable<JsonObject> {
  const name = params.name as string;
  const tool = call.server.registry.find('tool', name);
  if (!tool) throw unknownTool(name);
  return recovering(
    () =>
      andThen(mayUse(tool, call), (allowed) => {
        if (!allowed) throw unknownTool(name);
        if (tool.task === 'required') needTasks(call.client, name);
        call.checkMirrored(tool.mirrored);
        return andThen(tool.run(params.arguments, call), (value) => toolResult(tool, value, call));
      }),
    (thrown) => toolFailure(tool, thrown, call),
  );
}
