// What is known of the programs that run other programs, or that change how a shell reads the rest of a line.
import { posix } from 'node:path';

/** The system's own shells. `./bash` could be anything. */
export const SYSTEM_SHELL = /^((\/usr|\/usr\/local|\/opt\/homebrew)?\/bin\/)?(ba|da|z)?sh$/;

const SHELL_NAME = /^(a|ba|c|da|fi|k|mk|tc|z)?sh$/;
const HARMLESS_SHELL_OPTION = /^(-[celux]+|--login|--noprofile|--norc)$/;

const RUNNERS = new Set([
  ...['builtin', 'busybox', 'command', 'doas', 'env', 'exec', 'ionice', 'nice', 'nohup', 'setsid', 'stdbuf', 'sudo'],
  ...['time', 'timeout', 'watch', 'xargs'],
]);

/** After one of these, a later `ls` may be another program. */
const SHELL_CHANGERS = new Set([
  ...['.', 'alias', 'declare', 'enable', 'export', 'getopts', 'hash', 'let', 'local', 'mapfile', 'read', 'readarray'],
  ...['readonly', 'shopt', 'source', 'typeset', 'unset'],
]);

/** Bash's `-v` sets a variable, or runs the commands in an array's index. */
const TAKES_VARIABLE = new Set(['printf', 'test', '[']);

const FIND_ACTION = /^-(exec|ok)(dir)?$/;

/** Commands of the shell's own that change no file and run nothing. */
const GLUE = [
  /^(true|false)$/,
  /^set( -[eux]+| -[eux]*o pipefail)+$/,
  /^command -[vV]( [\w.+-]+)+$/,
  /^(test|\[)( !)? -[Ldefrswx] \S+( \])?$/,
];

/** Whether a command is so harmless that it needs no rule. */
export const isGlue = (words: string[]): boolean =>
  !words.some((word) => word.includes(' ')) && GLUE.some((form) => form.test(words.join(' ')));

/** What a program does beyond its own work. */
export interface Reach {
  /** It runs what it is told to. */
  isRunner?: boolean;
  /** No rule can tell what it will do. */
  isUnclear?: boolean;
  /** Where in its arguments another command may start. */
  commandsAt?: number[];
  /** Arguments that may be scripts. */
  scripts?: string[];
}

/** The script of `sh -c SCRIPT`, if the words are that and no option changes how it is read. */
export function scriptIn([program = '', ...args]: string[]): string | undefined {
  const at = args.findIndex((arg) => !HARMLESS_SHELL_OPTION.test(arg));
  const script = args[at];
  const hasScript = args.slice(0, at).some((option) => /^-\w*c/.test(option));
  return SYSTEM_SHELL.test(program) && hasScript && script !== undefined && !/^[-+]/.test(script) ? script : undefined;
}

/** A runner's options are not known, so the word after one may be its value or the command. */
function commandsAfterOptions(args: string[]): number[] {
  const starts: number[] = [];
  for (const [at, arg] of args.entries()) {
    if (/^(-|\d|\w+=)/.test(arg)) continue;
    starts.push(at);
    if (!args[at - 1]?.startsWith('-')) break;
  }
  return starts;
}

/** For any command but `cd` and what `scriptIn` can read. */
export function reachOf([program = '', ...args]: string[]): Reach {
  const name = posix.basename(program);
  const [first = '-'] = args;
  if (name === 'command' && /^-[vV]$/.test(first)) return {};
  if (RUNNERS.has(name)) return { isRunner: args.length > 0, commandsAt: commandsAfterOptions(args) };
  if (SHELL_CHANGERS.has(program)) return { isRunner: true };
  if (SHELL_NAME.test(name)) return /^[-+]|^\/dev\//.test(first) ? { isRunner: true, scripts: args } : {};
  if (name === 'eval') return { isUnclear: true, scripts: [args.join(' ')] };
  // Codex asks in this form before it types into a program that is running, which may be a shell.
  if (name === 'write_stdin') return { isUnclear: true, scripts: args.slice(2) };
  if (name === 'trap') return { isUnclear: true, scripts: args };
  if (name === 'pushd' || name === 'popd') return { isUnclear: true };
  if (TAKES_VARIABLE.has(name)) return { isUnclear: args.some((arg) => arg.startsWith('-v')) };
  if (name !== 'find') return {};
  const commandsAt = args.flatMap((arg, at) => (FIND_ACTION.test(arg) ? at + 1 : []));
  return { isUnclear: commandsAt.length > 0, commandsAt };
}
