// What is known of how git reads its arguments.

const TAKES_VALUE = /^(-[Cc]|--(git-dir|work-tree|namespace|config-env|attr-source))$/;

/** After one of these, no word is a command: `git stash push` is no `git push`, and `git rm` no `rm`. */
const PLAIN = new Set(
  'add blame branch checkout commit diff log mv restore rm show stash status switch tag'.split(' '),
);

/** A call of git, in its parts. */
export interface GitCall {
  /** The folders that `-C` leads through. */
  moves: string[];
  /** The other words before the subcommand. */
  options: string[];
  subcommand: string;
  args: string[];
  /** Its `args` hold no command. */
  isPlain: boolean;
}

/** Takes the words after `git` apart. */
export function gitCallOf(words: string[]): GitCall {
  const [moves, options]: [string[], string[]] = [[], []];
  let at = 0;
  while (words[at]?.startsWith('-')) {
    const [option = '', ...value] = words.slice(at, at + (TAKES_VALUE.test(words[at] ?? '') ? 2 : 1));
    if (option === '-C') moves.push(...value);
    else options.push(option, ...value);
    at += 1 + value.length;
  }
  const [subcommand = '', ...args] = words.slice(at);
  return { moves, options, subcommand, args, isPlain: PLAIN.has(subcommand) };
}
