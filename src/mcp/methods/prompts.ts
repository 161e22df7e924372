import { isWholeResult } from '../../api/content.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import type { JsonObject } from '../../util/json.js';
import { disclose } from '../../common/settings.js';
import { mayUse } from '../catalog/access.js';
import type { McpCall } from '../call.js';
import { promptMessages } from './results.js';

/** `prompts/get`. */
export async function getPrompt(params: JsonObject, call: McpCall): Promise<JsonObject> {
  const name = params.name as string;
  const prompt = call.server.registry.find('prompt', name);
  if (!prompt || !(await mayUse(prompt, call)))
    throw new RpcError(ErrorCode.invalidParams, `Prompt not found: ${name}`);
  const { target, listing } = prompt;
  try {
    const value = await prompt.run(params.arguments, call);
    return isWholeResult(value)
      ? value
      : { description: listing.description, messages: promptMessages(value, target.where) };
  } catch (thrown) {
    throw disclose(thrown, target.where, call.server.settings);
  }
}
