import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser';

const CAUSES: Record<string, string> = {
  InvalidSymbol: 'names and texts need straight double quotes',
  PropertyNameExpected: 'a name in double quotes is missing',
  ValueExpected: 'a value is missing',
  ColonExpected: 'a colon is missing',
  CommaExpected: 'a comma is missing before this',
  CloseBraceExpected: 'a } is missing',
  CloseBracketExpected: 'a ] is missing',
  EndOfFileExpected: 'there is more after the closing }',
  UnexpectedEndOfString: 'a closing quote is missing',
  InvalidEscapeCharacter: 'a backslash must be written twice',
};

function causeOf({ error }: ParseError, character: string): string {
  if (/[#/]/.test(character)) return 'JSON allows no comments';
  if (/\s/.test(character)) return 'only plain spaces may stand between values';
  return CAUSES[printParseErrorCode(error)] ?? 'this is not valid JSON';
}

/** Parses JSON. For a mistake it gives the line and the cause, which `JSON.parse` does not. */
export function parseJson(text: string): unknown {
  const errors: ParseError[] = [];
  parse(text, errors, { disallowComments: true });
  const [first] = errors;
  if (!first) return JSON.parse(text);

  const before = text.slice(0, first.offset);
  const isTrailingComma = before.trimEnd().endsWith(',') && /[\]}]/.test(text.charAt(first.offset));
  const line = (isTrailingComma ? before.trimEnd() : before).split(/\r\n?|\n/).length;
  const cause = isTrailingComma
    ? 'JSON allows no comma after the last item'
    : causeOf(first, text.charAt(first.offset));
  throw new Error(`line ${line}: ${cause}`);
}
