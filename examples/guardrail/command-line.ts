import { resolve } from 'node:path';
import { parse } from 'unbash';
import type { Effects } from './shell/effects.js';
import { scriptIn } from './shell/programs.js';
import { ShellReader } from './shell/reader.js';

/** Anything but the characters that mean only themselves to every shell. The `~` of `HEAD~1` is one of those. */
const SHELL_SYNTAX = /[^\p{L}\p{M}\p{N} _.,:=+@/~-]|(?<![\p{L}\p{N}])~|(?<!\S)=(?=\S)/u;

const CD_FIRST = /^cd ('[^']*'(?:\\''[^']*')*|[\w./-]+) && /;

const splitAtSpaces = (text: string) => text.split(' ').filter(Boolean);
const quoted = (word: string) =>
  /^\S+$/.test(word) && !SHELL_SYNTAX.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** What a shell makes of a text that is one word, such as `"a "'b'`. */
export function unquoted(text: string): string | undefined {
  const command = parse(text).commands[0]?.command;
  return command?.type === 'Command' && command.name?.text === text ? command.name.value : undefined;
}

/** A command that an agent wants to run, and the folder that it starts in. */
export class CommandLine {
  /** The line as one would type it. */
  readonly text: string;
  /** The program and then its arguments, unless it takes a shell to tell them apart. */
  readonly words?: string[];
  readonly #joined: string;

  /** `command` is a line for a shell, or a program with its first arguments. */
  constructor(
    command: string,
    args: string[],
    readonly cwd: string,
  ) {
    if (!SHELL_SYNTAX.test(command) && !/^ *\S*=/.test(command)) this.words = [...splitAtSpaces(command), ...args];
    this.text = this.words?.map(quoted).join(' ') ?? [command, ...args.map(quoted)].join(' ');
    this.#joined = [command, ...args].join(' ');
  }

  /**
   * ACP does not say whether an editor starts a program with its arguments as they are, or joins them and hands
   * them to a shell, so the effects of both count. `sh -c SCRIPT` works only in the first way.
   */
  read(): Effects {
    const { words, text } = this;
    const reader = new ShellReader();
    const folders = [{ path: this.cwd }];
    reader.readScript(text, folders);
    const joined = words && scriptIn(words) !== undefined ? text : this.#joined;
    if (joined !== text) reader.readScript(joined, folders);
    if (process.platform === 'win32' && SHELL_SYNTAX.test(joined))
      reader.effects.doubts.push("a Windows shell's syntax");
    return reader.effects;
  }

  /** Whether the two are one action, though either may be wrapped in `sh -c` and a `cd` to its folder. */
  isSameAs(other: CommandLine): boolean {
    return this.#forms().some((form) => other.#forms().includes(form));
  }

  #forms(): string[] {
    const script = (this.words && scriptIn(this.words)) ?? this.text;
    const [prefix = '', folder = '.'] = CD_FIRST.exec(script) ?? [];
    const forms = [
      [resolve(this.cwd), script],
      [resolve(this.cwd, unquoted(folder) ?? folder), script.slice(prefix.length)],
    ];
    return forms.map((form) => JSON.stringify(form));
  }
}
