import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser';

const CAUSES: Record<string, string> = {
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

function causeOf({ error, offset, length }: ParseError, text: string): string {
  const [code, character] = [printParseErrorCode(error), text.charAt(offset)];
  if (/[#/]/.test(character)) return 'JSON allows no comments';
  if (/\s/.test(character)) return 'only plain spaces may stand between values';
  const word = text.slice(offset, offset + Math.min(length, 40));
  if (code === 'InvalidSymbol') return `${word} is not JSON. Names and texts need straight double quotes`;
  return CAUSES[code] ?? 'this is not valid JSON';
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
  const cause = isTrailingComma ? 'JSON allows no comma after the last item' : causeOf(first, text);
  throw new Error(`line ${line}: ${cause}`);
}
