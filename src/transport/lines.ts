import { START_LENGTH } from './message-start.js';

const NEWLINE = 0x0a;

/** Splits bytes into lines, in linear time. Blank lines are skipped, and one past the limit is never held whole. */
export class LineReader {
  #pieces: Buffer[] = [];
  #bytes = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly onLine: (line: string) => void,
    private readonly onTooLong: (start: string) => void,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    const last = chunk.lastIndexOf(NEWLINE);
    while (start <= last) {
      if (this.#bytes === 0 && last - start <= this.maxBytes) {
        // Decoding many lines at once costs far less than decoding each.
        for (const line of chunk.toString('utf8', start, last).split('\n')) this.#emit(line);
        start = last + 1;
      } else {
        const end = chunk.indexOf(NEWLINE, start);
        this.#keep(chunk.subarray(start, end));
        this.finish();
        start = end + 1;
      }
    }
    if (start < chunk.length) this.#keep(chunk.subarray(start));
  }

  /** Ends the current line. */
  finish(): void {
    const line = Buffer.concat(this.#pieces).toString();
    this.#pieces = [];
    this.#bytes = 0;
    this.#emit(line);
  }

  #keep(piece: Buffer): void {
    const wasTooLong = this.#bytes > this.maxBytes;
    this.#bytes += piece.length;
    if (wasTooLong) return;
    this.#pieces.push(piece);
    if (this.#bytes <= this.maxBytes) return;
    this.onTooLong(Buffer.concat(this.#pieces.splice(0), Math.min(this.#bytes, START_LENGTH)).toString());
  }

  #emit(line: string): void {
    // Trimming also takes a carriage return and a byte-order mark.
    const text = line.trim();
    if (text !== '') this.onLine(text);
  }
}
