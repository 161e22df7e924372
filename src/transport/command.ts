import { basename } from 'node:path';
import { parseArgsStringToArgv } from 'string-argv';
import { refuseInWorkerd } from '../util/workerd.js';

/** A program to start. A string is split into words; no command goes through a shell. `env` adds to this process's. */
export type Command = string | readonly string[] | CommandSpec;

/** A command, spelt out. */
export interface CommandSpec {
  command: string;
  args?: readonly string[];
  env?: Readonly<Record<string, string | undefined>>;
  cwd?: string;
}

const ASSIGNMENT = /^([a-z_]\w*)=(.*)$/is;

/** Any form of command as a `CommandSpec`. Words such as `NAME=value` before the program set its environment. */
export function toSpec(command: Command): CommandSpec {
  refuseInWorkerd('start a child process', 'Mount a server by its URL, and run agents under Node.');
  if (typeof command === 'object' && 'command' in command) return command;
  const words = typeof command === 'string' ? wordsOf(command) : [...command];
  const env: Record<string, string> = {};
  for (let setting; (setting = ASSIGNMENT.exec(words[0] ?? '')); words.shift())
    env[setting[1] ?? ''] = setting[2] ?? '';
  const [program, ...args] = words;
  if (!program) throw new TypeError('The command is empty. Give the program to start, and its arguments.');
  return { command: program, args, ...(Object.keys(env).length > 0 && { env }) };
}

/** The error leaves the command out, since that may hold secrets. */
function wordsOf(command: string): string[] {
  for (const { 0: quoted, index } of command.matchAll(/"[^"]*"|'[^']*'|["']/g)) {
    if (quoted.length > 1) continue;
    throw new TypeError(
      `The command has an open quote: the ${quoted} at character ${index + 1} is never closed. ` +
        'Close it, or put that word inside the other kind of quotes.',
    );
  }
  return parseArgsStringToArgv(command);
}

/** Words after which a command names the script that it runs, as in `ferrule run app.ts` or `uv run agent.py`. */
const RUNNERS = new Set(['run', 'tsx', 'ts-node']);
/** Options whose value is a script, but not the program's own. */
const PRELOADS = new Set(['--import', '--require', '-r', '--loader']);

/** A short name for a command. Options and their values are left out, since they may hold secrets. */
export function commandName({ command, args = [] }: CommandSpec): string {
  const isScript = (arg: string, at: number) =>
    /\.([cm]?[jt]s|py)$/.test(arg) && !/(^| )-/.test(arg) && !PRELOADS.has(args[at - 1] ?? '');
  const runner = args.findIndex((arg) => RUNNERS.has(arg));
  const run = runner < 0 ? undefined : args.find((arg, at) => at > runner && isScript(arg, at));
  if (run) return basename(run);
  const script = args.find((arg, at) => isScript(arg, at) || (at === 0 && /^[\w@][\w@/.-]*$/.test(arg)));
  return [command, ...(script ? [script] : [])].map((word) => basename(word)).join(' ');
}
