import { isAbsolute, sep } from 'node:path';
import { CommandLine, unquoted } from './command-line.js';
import type { Variable } from './shell/effects.js';

/** What an agent has said of a call so far. */
export interface Said {
  title?: string;
  kind?: string;
  /** Every path that the call has ever named. */
  paths: string[];
  /** Its newest input, and the one before. */
  input?: Record<string, unknown>;
  earlierInput?: Record<string, unknown>;
  /** The newest text of its content. */
  text?: string;
}

/** As much of a tool call as the rules go by. */
export interface ToolCall {
  /** What it would do, in words for the user and the log. */
  subject?: string;
  title?: string;
  kind: string;
  paths: string[];
  /** The command that it would run, once for each folder that it names. */
  lines: CommandLine[];
  /** Texts that may be commands, such as its title. They can deny, but never allow. */
  prose: CommandLine[];
  variables: Variable[];
  /** The kinds of what it asks for besides its command. */
  alsoWants: string[];
}

const COMMAND_KEYS = ['command', 'cmd'];
const FOLDER_KEYS = ['cwd', 'workdir', 'directory', 'dir_path'];

/** As in "Running: ls" and "Run ls". */
const TITLE_LABEL = /^(\w+:|run(ning)?|execut(e|ing)) +/i;

/** Whether a value is a string. */
export const isText = (value: unknown) => typeof value === 'string';

/** Whether a value is a JSON object. */
export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A command is a line, or a list of words. */
function linesOf(command: unknown, folders: string[]): CommandLine[] {
  const [first, ...args] = [command].flat();
  return isText(first) ? folders.map((folder) => new CommandLine(first, args.map(String), folder)) : [];
}

/** Codex may ask with the command that it has announced, quoted once more. */
function commandsIn({ input = {}, earlierInput = {} }: Said): unknown[] {
  const { command: announced } = earlierInput;
  const asked = input.command;
  if (isText(announced) && isText(asked) && asked !== announced && unquoted(asked) === announced) return [announced];
  return COMMAND_KEYS.filter((key) => input[key] != null).map((key) => [input[key], input.args ?? []].flat());
}

function variablesIn({ input = {} }: Said): Variable[] {
  const { env } = input;
  const pairs =
    Array.isArray(env) && env.every(isObject) ? env.map(({ name, value }) => [name, value]) : Object.entries(env ?? {});
  return pairs.map(([name, value]) => ({ name: String(name), value: String(value) }));
}

/** A sub-agent of Kimi's announces nothing, and has its command only in the text of its request. */
function titlesIn({ title, text = '' }: Said): string[] {
  const titles = [title, /^Requesting approval to (.+)/s.exec(text)?.[1]].filter(isText);
  return [...new Set(titles.flatMap((each) => [each, each.replace(TITLE_LABEL, '')]))];
}

function foldersIn({ input = {}, text = '' }: Said, cwd: string): string[] {
  // Gemini CLI names the folder only in prose.
  const named = [...FOLDER_KEYS.map((key) => input[key]), /^\[in ([^\]]+)\]/.exec(text)?.[1]].filter(isText);
  const folders = named.filter(Boolean).map((folder) => (isAbsolute(folder) ? folder : cwd + sep + folder));
  return folders.length > 0 ? [...new Set(folders)] : [cwd];
}

/** Finds the command in a call, wherever its agent puts it. `cwd` is the session's folder. */
export function toolCallFrom(said: Said, cwd: string): ToolCall {
  const { title, kind = 'other', paths, input = {} } = said;
  const folders = foldersIn(said, cwd);
  const commands = commandsIn(said);
  // Another kind of tool may mean anything by "command", and may run it anywhere.
  const isCertain = kind === 'execute' && commands.length === 1;
  const prose = [...(isCertain ? [] : commands), ...(['execute', 'other'].includes(kind) ? titlesIn(said) : [])];
  const lines = isCertain ? linesOf(commands[0], folders) : [];
  return {
    subject: lines[0] ? `Run ${lines[0].text} in ${folders.join(' or ')}` : title,
    title,
    kind,
    paths,
    lines,
    prose: prose.flatMap((text) => linesOf(text, folders)),
    variables: variablesIn(said),
    // Codex asks for the network, or for a wider sandbox, beside the command that needs it.
    alsoWants: [...(input.url ? ['fetch'] : []), ...(input.additionalPermissions ? ['other'] : [])],
  };
}
