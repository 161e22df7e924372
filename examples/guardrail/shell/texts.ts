// Which arguments of well-known programs are patterns, scripts or messages, and so no paths.
import { parseArgs } from 'node:util';

/**
 * - `text`: it plainly names no file and no command.
 * - `unsure`: it is no path itself, but may hold one, as a script does.
 * - `any`: nothing is known of it.
 */
export type Use = 'text' | 'unsure' | 'any';

/** A program's common options. A name of one letter is a short option. */
interface Syntax {
  /** Those that take no value. */
  flags: RegExp;
  /** Those whose value is text. */
  texts: string;
  /** Those whose value chooses files, unless it starts with `!`. */
  filters?: string;
  /** Given if the first operand, or else the value of `-e`, is a pattern or a script. Whether that one is just text. */
  isText?: (script: string) => boolean;
}

/** An address, a substitution or a command of sed's that names no file and runs nothing. */
const SED_STEP = /[\s\d$,;!{}=dpq]|\/(?:\\.|[^\\/])*\/|s([/|#,:@])(?:(?:\\.|(?!\1)[^\\])*\1){2}[gIi]*/gy;
const AWK_WITHOUT_FILES = /^(?!.*(system|getline|ARGV|@))((?!print).)*(print[^>|]*)?$/s;

const SEARCH_FLAGS = 'line-number|ignore-case|fixed-strings|word-regexp|invert-match|count|files-with-matches';
const GREP: Syntax = {
  flags: new RegExp(`^([\\dEFGHILPRachilnoqrsvwxz]|${SEARCH_FLAGS}|recursive|extended-regexp|color)$`),
  texts: 'A B C m exclude exclude-dir',
  filters: 'include',
  isText: () => true,
};
const MESSAGE: Syntax = { flags: /^([anqsuv]|all|amend|no-edit|no-ff|no-verify|allow-empty)$/, texts: 'm message' };

const SYNTAX = new Map<string, Syntax>(
  Object.entries({
    grep: GREP,
    egrep: GREP,
    fgrep: GREP,
    'git grep': GREP,
    rg: {
      flags: new RegExp(`^([FHILNPSUacilnoqsuvwx]|${SEARCH_FLAGS}|hidden|no-ignore|no-heading|smart-case)$`),
      texts: 'A B C M T m r t color max-count replace type',
      filters: 'g glob iglob',
      isText: () => true,
    },
    sed: { flags: /^([Einrsuz]|in-place|quiet)$/, texts: '', isText: (script) => !script.replace(SED_STEP, '') },
    awk: { flags: /^$/, texts: 'F', isText: (script) => AWK_WITHOUT_FILES.test(script) },
    jq: { flags: /^([CMRScejnrs]|raw-output)$/, texts: '', isText: (script) => !/import|include/.test(script) },
    cut: { flags: /^s$/, texts: 'b c d f delimiter fields' },
    sort: { flags: /^[Vbhnru]$/, texts: 'k t' },
    'git commit': MESSAGE,
    'git merge': MESSAGE,
    'git stash': MESSAGE,
    'git tag': MESSAGE,
    'git log': { flags: /^([\dip]|all|oneline|stat)$/, texts: 'G S n author grep' },
  } satisfies Record<string, Syntax>),
);

function usesBy({ flags, texts, filters = '', isText }: Syntax, args: string[]): Use[] {
  const [textNames, filterNames] = [texts.split(' '), filters.split(' ')];
  const scriptNames = isText && !flags.test('e') ? ['e'] : [];
  const known = [...textNames, ...filterNames, ...scriptNames];
  const options = Object.fromEntries(known.map((name) => [name, { type: 'string' } as const]));
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const given = tokens.filter((token) => token.kind === 'option');
  // An option that is not known may take the next word, or make a file of the first operand, as `rg --files` does.
  const strange = given.filter(({ name }) => !known.includes(name) && !flags.test(name));
  const strangeAt = new Set(strange.map(({ index }) => index));
  const isClear = strange.length === 0;

  const uses = args.map((): Use => 'any');
  const mark = (at: number, isPlain?: boolean) => (uses[at] = isClear && isPlain ? 'text' : 'unsure');
  for (const { name, index, value, inlineValue } of given) {
    // The letters of `-f.env` are no options.
    if (value === undefined || strangeAt.has(index)) continue;
    const at = inlineValue ? index : index + 1;
    if (scriptNames.includes(name)) mark(at, isText?.(value));
    else if (textNames.includes(name) || (filterNames.includes(name) && value.startsWith('!'))) mark(at, true);
  }
  const first = tokens.find((token) => token.kind === 'positional');
  if (isText && first && isClear && !given.some(({ name }) => scriptNames.includes(name)))
    mark(first.index, isText(first.value));
  return uses;
}

/** Whether the word is a pattern for what `find` leaves out. */
const isLeftOut = (args: string[], at: number) =>
  /^-i?(name|path|regex|wholename)$/.test(args[at - 1] ?? '') &&
  (/^(!|-not)$/.test(args[at - 2] ?? '') || args[at + 1] === '-prune');

/** What a program makes of each argument. What it prints into a pipe may be a path to the next one. */
export function usesOf(program: string, args: string[], isPiped: boolean): Use[] {
  if (program === 'echo' || program === 'printf') return args.map(() => (isPiped ? 'unsure' : 'text'));
  if (program === 'tr') return args.map(() => 'text');
  if (program === 'find') return args.map((_arg, at) => (isLeftOut(args, at) ? 'text' : 'any'));
  const syntax = SYNTAX.get(program);
  return syntax ? usesBy(syntax, args) : args.map(() => 'any');
}
