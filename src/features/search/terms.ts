import { stemmer } from 'stemmer';

/** English words that say nothing of what a tool does. The single letters are what an apostrophe leaves. */
const STOP_WORDS = new Set(
  `a about after also am an and any are as at be because been before being both but by can could d did do does doing
  during each for from had has have having he her here him his how i if in into is it its just ll m may me might more
  most much must my myself need no nor not of on only or other our ours please re s shall she should so some such t
  than that the their them then there these they this those through to too until us ve very want was we were what when
  where whether which while who whom why will with would you your yours`.split(/\s+/),
);

/** The joints of `listOrders` and `PDFReader`, but not of `URLs`. */
const CAMEL_JOINT = /(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;
const LATIN_ACCENT = /[\u0300-\u036f]/g;
const WORD = /[\p{L}\p{M}\p{N}]+/gu;
/** The scripts that put no space between words. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
/** Anything longer is a hash or a key, on which the stemmer's patterns would be slow. */
const LONGEST_WORD = 40;

let segmenter: Intl.Segmenter | undefined;

function split(run: string): string[] {
  if (!UNSPACED.test(run)) return [run];
  segmenter ??= new Intl.Segmenter(undefined, { granularity: 'word' });
  return Array.from(segmenter.segment(run), ({ segment }) => segment);
}

/** The words of a text that can match, each in the one form that all its spellings share. */
export function termsOf(text: string): string[] {
  const plain = text.normalize('NFKD').replace(LATIN_ACCENT, '').normalize();
  const runs = plain.replace(CAMEL_JOINT, ' ').toLowerCase().match(WORD) ?? [];
  return runs
    .flatMap(split)
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => (word.length > LONGEST_WORD ? word : stemmer(word)));
}
