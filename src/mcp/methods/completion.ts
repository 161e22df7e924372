import { ErrorCode, RpcError } from '../../api/errors.js';
import { isObject, type JsonObject, valueAt } from '../../util/json.js';
import type { McpAttempt } from '../call.js';
import { maySee, mayUse } from '../catalog/access.js';
import { fieldsOf, type Item } from '../catalog/items.js';

/** The specification's bound on one answer. */
const MAX_VALUES = 100;

/** The values that a field's schema allows, where it lists them. */
function choicesOf(field: JsonObject | undefined): string[] {
  const choices = field?.enum ?? (field?.type === 'boolean' ? [true, false] : []);
  return (choices as unknown[]).filter((choice) => choice !== null).map(String);
}

async function candidates(item: Item, params: JsonObject, attempt: McpAttempt): Promise<string[]> {
  const { name, value } = params.argument as { name: string; value: unknown };
  const typed = typeof value === 'string' ? value : '';
  const completer = item.completers.get(name);
  if (!completer) {
    const start = typed.toLowerCase();
    return choicesOf(fieldsOf(item.inputSchema).get(name)).filter((choice) => choice.toLowerCase().startsWith(start));
  }
  if (!(await maySee(completer, attempt))) return [];
  const given = valueAt(params, 'context', 'arguments');
  const values = await completer.invoke(typed, attempt, isObject(given) ? given : {});
  if (!Array.isArray(values)) throw new Error(`${completer.where} must return a list of strings`);
  return values.map(String);
}

/** `completion/complete`. */
export async function complete(params: JsonObject, attempt: McpAttempt): Promise<JsonObject> {
  const { type, name = '', uri = '' } = params.ref as Record<string, string | undefined>;
  const [kind, key] = type === 'ref/prompt' ? (['prompt', name] as const) : (['resource', uri] as const);
  const item = attempt.call.server.registry.find(kind, key, attempt.call);
  if (!item || !(await mayUse(item, attempt)))
    throw new RpcError(ErrorCode.invalidParams, `No such ${kind} to complete: ${key}`);
  const values = await candidates(item, params, attempt);
  return {
    completion: { values: values.slice(0, MAX_VALUES), total: values.length, hasMore: values.length > MAX_VALUES },
  };
}
