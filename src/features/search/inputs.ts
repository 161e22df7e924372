// What the two tools take.
import { ToolError } from '../../index.js';
import { SEARCH_TOOLS } from './reach.js';

/** The input of `search_tools`. */
export const SEARCH_INPUT = {
  type: 'object',
  properties: {
    query: {
      type: 'string',
      description: 'A few words on what you want to do, or the name of a tool',
      minLength: 1,
      maxLength: 2000,
    },
  },
  required: ['query'],
} as const;

/** The input of `call_tool`. */
export const CALL_INPUT = {
  type: 'object',
  properties: {
    name: { type: 'string', description: `The tool's name, as ${SEARCH_TOOLS} gave it` },
    arguments: {
      type: 'object',
      description: "The fields that the tool's inputSchema asks for",
      // Gemini refuses an object without fields, and some providers let a model send only the declared ones.
      properties: {
        _asJson: { type: 'string', description: 'Only if you cannot add other fields: all of them, as JSON text' },
      },
      additionalProperties: true,
    },
  },
  required: ['name'],
  // Arguments that stand beside the name, or under another key, would be lost, and the tool would run without them.
  additionalProperties: false,
} as const;

/** What `call_tool` is given. */
export interface CallInput {
  name: string;
  arguments?: { _asJson?: string };
}

/** The arguments for the tool that is called. */
export function argumentsOf({ arguments: { _asJson, ...fields } = {} }: CallInput): object {
  if (!_asJson?.trim()) return fields;
  let parsed: unknown;
  try {
    parsed = JSON.parse(_asJson);
  } catch (cause) {
    throw new ToolError(`arguments._asJson is not JSON: ${(cause as Error).message}`, { cause });
  }
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed))
    throw new ToolError('arguments._asJson must hold a JSON object.');
  const twice = Object.keys(parsed).find((key) => Object.hasOwn(fields, key));
  if (twice !== undefined) throw new ToolError(`arguments has ${twice} both as a field and in _asJson. Give it once.`);
  return { ...parsed, ...fields };
}
