import { type Verdict, verdictFor, VERDICTS, type Verdicts } from './rules.js';

const MAX_LENGTH = 8192;

/** Anything but the characters that mean only themselves to every shell. The `~` of `HEAD~1` is one of those. */
const SHELL_SYNTAX = /[^\p{L}\p{M}\p{N} _.,:=+@/~-]|(?<![\p{L}\p{N}])~|(?<!\S)=(?=\S)/u;

const splitAtSpaces = (text: string) => text.split(' ').filter(Boolean);

/**
 * The command of a `terminal/create`. ACP does not say whether the editor starts it as it is, or joins
 * its words and hands them to a shell, so it is judged under both readings.
 */
export class CommandLine {
  /** The program, and then its arguments. */
  readonly words: string[];
  readonly text: string;

  constructor(command: string, args: string[] = []) {
    this.words = [...splitAtSpaces(command), ...args];
    this.text = this.words.join(' ');
  }

  /** Why no rule can vouch for it, if that is so. */
  get objection(): string | undefined {
    if (this.text.length > MAX_LENGTH) return `the command is longer than ${MAX_LENGTH} characters`;
    const [syntax] = SHELL_SYNTAX.exec(this.text) ?? [];
    return syntax && `${JSON.stringify(syntax)} is shell syntax: send one command, in plain words`;
  }

  /** Every part of the arguments that the program could take for a path, as in `--out=../x` and `-o../x`. */
  get possiblePaths(): Set<string> {
    const args = this.#readings.flatMap((words) => words.slice(1));
    const afterFlags = args.flatMap((arg) => {
      const flags = /^-([a-z\d]{1,8})/i.exec(arg)?.[1] ?? '';
      return Array.from(flags, (_flag, at) => arg.slice(at + 2));
    });
    return new Set([...args, ...args.flatMap((arg) => arg.split('=')), ...afterFlags]);
  }

  /** The verdict of the longest rule that it starts with, under the reading that fares worse. */
  verdictIn(commands: Verdicts): Verdict {
    const longestFirst = Object.keys(commands).sort((a, b) => b.length - a.length);
    const verdicts = this.#readings.map((words) => {
      const rule = longestFirst.find((start) => start.split(' ').every((word, at) => word === words[at]));
      return verdictFor(commands, rule ?? '') ?? 'deny';
    });
    return VERDICTS.findLast((verdict) => verdicts.includes(verdict)) ?? 'deny';
  }

  get #readings(): string[][] {
    return [this.words, splitAtSpaces(this.text)];
  }
}
