// The few expansions whose result the text tells.
import type { Word } from 'unbash';

const HERE_TEXT = /^"\$\(cat <<\s?(['"])(\w+)\1\n(.*?)\n\2\n[ \t]*\)"$/s;
const SIMPLE_BRACKETS = /(?<!\\)\([\w ,./:@-]*\)/g;

const BRACES = /^([\w./=*-]*)\{([\w./-]+(?:,[\w./-]+){1,15})\}([\w./-]*)$/;

/** The program matches this glob. The shell could match only a file whose name starts with the option. */
const FILTER = /^--(include|exclude|exclude-dir)=[\w.*-]+$/;

const WITH_EXIT_STATUS = /^("([^"$`\\]|\$\?)*"|[\w=:-]|\$\?)+$/;

/** The text of `"$(cat <<'END' … END)"`, which is how agents pass a message of many lines. */
export function hereTextOf({ text }: Word): string | undefined {
  const [, , delimiter = '', body] = HERE_TEXT.exec(text) ?? [];
  // Some versions of Bash end the substitution at a stray bracket, or at a line that only starts with the delimiter.
  if (body === undefined || body.replace(SIMPLE_BRACKETS, '').includes(')')) return undefined;
  return `\n${body}`.includes(`\n${delimiter}`) ? undefined : body.replace(/(?<!\n)\n+$/, '');
}

/** The words that an argument stands for, if it is `src/{a,b}`, `--include=*.ts`, or a `$?` that is only printed. */
export function expansionOf({ text, value }: Word, program: string): string[] | undefined {
  if (FILTER.test(text)) return [value];
  if (/^(echo|printf)$/.test(program) && text.includes('$?') && WITH_EXIT_STATUS.test(text)) return [value];
  const [, before = '', choices, after = ''] = BRACES.exec(text) ?? [];
  const words = choices?.split(',').map((choice) => before + choice + after);
  return words?.every((word) => !word.includes('*') || FILTER.test(word)) ? words : undefined;
}
