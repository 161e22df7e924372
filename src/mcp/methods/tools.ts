import { isWholeResult } from '../../api/content.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { InvalidInput, ownMessageOf } from '../../common/errors.js';
import { disclose } from '../../common/settings.js';
import { andThen, type Awaitable, recovering } from '../../util/awaitable.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import type { McpAttempt } from '../call.js';
import { mayUse } from '../catalog/access.js';
import type { ToolItem } from '../catalog/items.js';
import { checkArgumentHeaders } from '../http/mirrored-headers.js';
import type { Sender } from '../../common/json-form.js';
import { fitResult } from '../outgoing/messages.js';
import { dataResult } from './data-results.js';
import { looksLikeResult, warnOfPlainResult } from './plain-results.js';
import { blocksOf, jsonText, refuseBytes, returnedData, textBlock } from './results.js';

const unknownTool = (name: string) => new RpcError(ErrorCode.invalidParams, `Tool not found: ${name}`);

/** Data as structured content. By default its JSON is the content, for the clients that read only text. */
function structured(
  { output }: ToolItem,
  value: unknown,
  attempt: McpAttempt,
  sender: Sender,
  toResult = dataResult,
): Awaitable<JsonObject> {
  return andThen(output?.run(value, attempt), (checked) => {
    // A plan's result is plain data already.
    const data = checked !== undefined ? checked : returnedData(output ? undefined : value, sender);
    const isObjectType = output ? output.jsonSchema.type === 'object' : isObject(data);
    return toResult(data, attempt.call.client.era.structuredOutput(data, isObjectType), attempt.call);
  });
}

/** A `Content.result`, with its structured content checked like any other. */
function wholeResult(tool: ToolItem, whole: JsonObject, attempt: McpAttempt, sender: Sender): Awaitable<JsonObject> {
  const { structuredContent, ...rest } = whole;
  let result: JsonObject;
  try {
    result = fitResult('tools/call', rest, sender);
  } catch (misfit) {
    // The method wrote the protocol's own message, so its fault is a protocol error.
    throw disclose(misfit, sender.where, attempt.call.server.settings);
  }
  if (structuredContent === undefined && (result.isError || !tool.output)) return result;
  const withData = () =>
    structured(tool, structuredContent, attempt, sender, (data, carried, call) => {
      if (whole.content != null) return Object.assign(result, { structuredContent: carried });
      // A copy of this would have its data serialised again.
      const made = dataResult(data, carried, call);
      return Object.assign(made, result, { content: made.content });
    });
  if (!result.isError) return withData();
  // Some clients check even a failure's data against the output schema, so data that does not fit goes as text.
  return recovering(withData, () => ({
    ...result,
    content: [...(result.content as unknown[]), textBlock(jsonText(returnedData(structuredContent, sender)))],
  }));
}

/** What a tool's method returned, as the call's result. */
function toolResult(tool: ToolItem, value: unknown, attempt: McpAttempt): Awaitable<JsonObject> {
  const { output, target } = tool;
  if (typeof value === 'string' && !output) return { content: [textBlock(value)] };
  const { settings, warnings } = attempt.call.server;
  const sender = { where: target.where, settings };
  if (isWholeResult(value)) return wholeResult(tool, value, attempt, sender);
  if (value instanceof Error) throw value;
  if (looksLikeResult(value, 'content', 'type') && !valueAt(output?.jsonSchema, 'properties', 'content'))
    warnOfPlainResult(target.where, warnings);
  if (output) return structured(tool, value, attempt, sender);
  if (value == null) return { content: [] };
  refuseBytes(value, sender);
  const content = blocksOf(value, sender);
  return content ? fitResult('tools/call', { content }, sender) : structured(tool, value, attempt, sender);
}

/** What a tool threw, as a result that the model can read. A protocol error stays one. */
function toolFailure(tool: ToolItem, thrown: unknown, attempt: McpAttempt): JsonObject {
  if (thrown instanceof RpcError && !(thrown instanceof InvalidInput)) throw thrown;
  // A method that stops because it was told to has not failed.
  const isAbort = thrown instanceof Error && thrown.name === 'AbortError' && attempt.abortReason;
  const error = isAbort ? attempt.abortReason : disclose(thrown, tool.target.where, attempt.call.server.settings);
  return { content: [textBlock(ownMessageOf(error))], isError: true };
}

function runTool(tool: ToolItem, args: unknown, attempt: McpAttempt): Awaitable<JsonObject> {
  return recovering(
    () => andThen(tool.run(args, attempt), (value) => toolResult(tool, value, attempt)),
    (thrown) => toolFailure(tool, thrown, attempt),
  );
}

/** `tools/call`. */
export function callTool(params: JsonObject, attempt: McpAttempt): Awaitable<JsonObject> {
  const { call } = attempt;
  const { server, client, origin } = call;
  const name = params.name as string;
  const tool = server.registry.find('tool', name, call);
  if (!tool) throw unknownTool(name);
  return recovering(
    () =>
      andThen(mayUse(tool, attempt), (allowed) => {
        if (!allowed) throw unknownTool(name);
        for (const hook of tool.hooks) hook.admit(call, name);
        // A nested call's arguments were never the request's, so its headers say nothing of them.
        if (tool.mirrored.length > 0 && client.era.mirrorsHeaders && origin?.network === 'http' && !call.parent)
          checkArgumentHeaders(origin.headers, tool.mirrored, call.params.arguments);
        if (tool.waits) return server.waitingCalls.run(attempt, (held) => runTool(tool, params.arguments, held));
        return andThen(tool.run(params.arguments, attempt), (value) => toolResult(tool, value, attempt));
      }),
    (thrown) => toolFailure(tool, thrown, attempt),
  );
}
