import type { Settings } from '../../common/settings.js';
import type { Question } from '../../mcp/eras/era.js';
import { fitResult } from '../../mcp/outgoing/messages.js';
import { isObject, type JsonObject, toJson } from '../../util/json.js';

/** Drops a question's `_meta`, which applies only to the connection with the mounted server. */
export function withoutMeta({ method, params: { _meta, ...params } = {} }: Question): Question {
  return { method, params };
}

function questionsOf({ inputRequests, requestState }: JsonObject): JsonObject {
  const questions = Object.entries(isObject(inputRequests) ? inputRequests : {}) as [string, Question][];
  const hasState = typeof requestState === 'string';
  if (questions.length === 0 && !hasState) throw new Error('it asks for input, with neither questions nor state');
  return {
    resultType: 'input_required',
    inputRequests: Object.fromEntries(questions.map(([key, question]) => [key, withoutMeta(question)])),
    ...(hasState && { requestState }),
  };
}

/** Older servers leave an empty `content` out. A task or a question must not pass for such a result. */
const isNoToolResult = (result: JsonObject, isModern: boolean) =>
  result.content == null &&
  ((isModern && result.structuredContent === undefined) ||
    ['task', 'inputRequests', 'requestState'].some((key) => key in result));

/** A server's result, or its questions, in the protocol's shape. Throws where it has none, before an interceptor sees it. */
export function checkedResult(method: string, sent: JsonObject, isModern: boolean, settings: Settings): JsonObject {
  const { resultType, structuredContent, ...result } = sent;
  if (isModern && resultType === 'input_required') return questionsOf(sent);
  if (isModern && resultType !== 'complete') throw new Error(`its resultType is ${toJson(resultType)}`);
  if (method === 'tools/call' && isNoToolResult(sent, isModern)) throw new Error('its result has no content');
  const fitted = fitResult(method, result, { where: 'it', settings });
  // Before 2026 it is an object, and some servers write its absence as null.
  if (isModern ? structuredContent !== undefined : structuredContent != null)
    fitted.structuredContent = structuredContent;
  return fitted;
}
