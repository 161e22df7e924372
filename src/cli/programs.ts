import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import which from 'which';
import { messageOf } from '../common/errors.js';
import { type CommandSpec, toSpec } from '../transport/command.js';
import { isRemoteUrl, type Remote } from '../transport/remote.js';
import { isObject, type JsonObject, valueAt } from '../util/json.js';
import { UsageError } from './failure.js';
import { withVariables } from './headers.js';

type Role = 'agent' | 'proxy';

const isText = (value: unknown) => typeof value === 'string';

/** Names with their values, given as an object or, as ACP does, as a list of `{ name, value }`. */
function namedValues(given: unknown, field: string, role: Role): Record<string, string> {
  const entries = Array.isArray(given)
    ? given.map((entry) => [valueAt(entry, 'name'), valueAt(entry, 'value')])
    : Object.entries(isObject(given) ? given : { [field]: undefined });
  if (entries.flat().every(isText)) return Object.fromEntries(entries) as Record<string, string>;
  throw new UsageError(`The ${role}'s "${field}" must be { "NAME": "value" }, or a list of { "name", "value" }.`);
}

function remoteOf(url: string, headers: unknown, role: Role): Remote {
  const entries = Object.entries(namedValues(headers, 'headers', role));
  const filled = entries.map(([name, value]) => [name, withVariables(value, `The ${role}'s header`)] as const);
  return { url, headers: Object.fromEntries(filled) };
}

/** A component in the Rust conductor's JSON, of any of its versions. */
function fromJson(text: string, role: Role): CommandSpec | Remote {
  let fields: JsonObject;
  try {
    fields = JSON.parse(text) as JsonObject;
  } catch (cause) {
    // The parser may quote the text, which may hold a secret.
    throw new UsageError(`The ${role} begins as JSON, but is not: ${messageOf(cause).replace(/, (\.{3})?".*$/s, '')}`);
  }
  if (isText(fields.url)) return remoteOf(fields.url, fields.headers ?? {}, role);
  const { command, args = [], env = {}, cwd = '.' } = fields;
  if (!isText(command) || !isText(cwd) || !Array.isArray(args) || !args.every(isText))
    throw new UsageError(`The ${role}'s JSON needs a "command" or a "url", and its "args" must be a list of strings.`);
  return { command, args, env: namedValues(env, 'env', role), ...(cwd !== '.' && { cwd }) };
}

/**
 * Parses a command, given as words, as one string or as JSON, and finds its program. A chain starts its programs only
 * on `initialize`, so without this check a person at a terminal would never see that one is missing. A URL is
 * given back as a `Remote`.
 */
export function findProgram(words: readonly string[], role: Role): (CommandSpec & { path: string }) | Remote {
  const [first = ''] = words;
  if (isRemoteUrl(first)) {
    if (words.length > 1) throw new UsageError(`The ${role} is a URL, which takes no arguments.`);
    return { url: first.trim() };
  }
  const isLine = words.length === 1 && !existsSync(first);
  const spec = isLine && /^\s*\{/.test(first) ? fromJson(first, role) : toSpec(isLine ? first : words);
  if ('url' in spec) return spec;
  const program = spec.cwd !== undefined && /[\\/]/.test(spec.command) ? resolve(spec.cwd, spec.command) : spec.command;
  const path = which.sync(program, { nothrow: true, path: spec.env?.PATH });
  if (path !== null) return { ...spec, path };
  throw new UsageError(
    existsSync(program)
      ? `The ${role} ${spec.command} is no program. Give the whole command that runs it, such as "ferrule run app.ts".`
      : `The ${role} ${spec.command} was not found. Install it, or give its full path.`,
  );
}
