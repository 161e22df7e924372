import { basename, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type JsonObject, toJson, valueAt } from '../util/json.js';
import type { JsonSchema } from '../api/schema-source.js';
import { fieldsOf } from '../mcp/catalog/items.js';
import { App } from '../server/app.js';
import type { Answers, SentMessage } from '../server/in-memory/answers.js';
import { connectInMemory } from '../server/in-memory/connect.js';
import type { McpCaller } from '../server/in-memory/mcp-client.js';
import { requiredIn, typesOf, valueFor } from './arguments.js';
import type { DocumentFlags } from './document-flags.js';
import { Exit } from './failure.js';
import { loadModuleFile } from './module-file.js';
import { confirm, interruption, note, oneLine, readLine } from './terminal.js';

/** The options of the subcommands that are a client of a module. */
export interface ClientFlags extends DocumentFlags {
  json?: boolean;
  yes?: boolean;
}

function promptFor(name: string, field: JsonObject, isRequired: boolean): string {
  const choices = field.enum ?? valueAt(field, 'items', 'enum');
  const hints = [
    field.description ?? field.title,
    Array.isArray(choices) ? choices.join('|') : typesOf(field).join('|'),
    field.default === undefined ? !isRequired && 'optional' : `default ${toJson(field.default)}`,
  ];
  return `${name} (${hints.filter((hint) => typeof hint === 'string').join('; ')}):`;
}

async function fillIn(message: string, form: JsonSchema): Promise<JsonObject> {
  note(oneLine(message));
  const values: [string, unknown][] = [];
  for (const [name, field] of fieldsOf(form)) {
    const isRequired = requiredIn(form).includes(name);
    const text = await readLine(promptFor(name, field, isRequired));
    if (text === undefined) return { action: 'cancel' };
    if (text !== '' || isRequired) values.push([name, valueFor(field, [text])]);
  }
  return { action: 'accept', content: Object.fromEntries(values) };
}

/** The person at the terminal stands in for the user, and for the model too. */
function terminalAnswers({ yes }: ClientFlags): Answers {
  return {
    confirm: yes ?? confirm,
    elicitUrl: async (url) => ((await confirm(`Open ${url} in a browser. Done?`)) ? 'accept' : 'decline'),
    async sample({ messages }) {
      for (const { role, content } of messages) note(`${role}: ${toJson(valueAt(content, 'text') ?? content)}`);
      const text = await readLine("The model's answer:");
      if (text === undefined) throw new Error("The module asked for a model's answer. Give one on stdin.");
      return text;
    },
    roots: [{ uri: pathToFileURL('.').href, name: basename(resolve('.')) }],
  };
}

function show({ method, params }: SentMessage): void {
  if (method === 'notifications/progress') {
    const { progress, total, message = '' } = params as { progress: number; total?: number; message?: string };
    note(oneLine(`[${progress}${total === undefined ? '' : `/${total}`}] ${message}`));
  } else if (method === 'notifications/message') {
    const { level, data } = params as { level: string; data: unknown };
    note(oneLine(`${level}: ${typeof data === 'string' ? data : toJson(data)}`));
  }
}

/** Starts a file's module, lets `use` be its client, and stops it. Resolves to the exit code. */
export async function withClient(
  file: string,
  flags: ClientFlags,
  use: (client: McpCaller, signal: AbortSignal) => Promise<number>,
): Promise<number> {
  const { module, options } = await loadModuleFile(file, flags);
  const client = await connectInMemory(new App(module, options), terminalAnswers(flags), { hear: show, fillIn });
  const signal = interruption();
  // A question that is waiting on stdin ignores the signal, so the signal is raced against it.
  const interrupted = new Promise<number>((end) => signal.addEventListener('abort', () => end(Exit.interrupted)));
  try {
    return await Promise.race([interrupted, use(client, signal)]);
  } finally {
    await client.close();
  }
}
