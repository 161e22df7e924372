import { ALWAYS_WHOLE, shortened } from '../../transport/trace/shorten.js';

/** Keeps each distinct payload once, since most pass every hop unchanged. */
export class Payloads {
  readonly texts: string[] = [];
  /** How many characters they have together. */
  length = 0;
  readonly #indexes = new Map<string, number>();
  readonly #shortened = new Set<number>();

  /** `shouldShorten` is for a trace that is too long to draw whole. */
  constructor(private readonly shouldShorten: boolean) {}

  /** Gives the payload's index. */
  add(payload: unknown): number {
    let text;
    let short;
    try {
      text = JSON.stringify(payload);
      short = this.shouldShorten && text.length > ALWAYS_WHOLE ? shortened(payload) : undefined;
      if (short !== undefined) text = JSON.stringify(short);
    } catch {
      text = '"[nested too deeply]"';
    }
    const known = this.#indexes.get(text);
    if (known !== undefined) return known;
    const index = this.texts.push(text) - 1;
    this.length += text.length;
    this.#indexes.set(text, index);
    if (short !== undefined) this.#shortened.add(index);
    return index;
  }

  isShortened(index: number): boolean {
    return this.#shortened.has(index);
  }
}
