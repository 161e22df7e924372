// A page opens as fast as it is short. As plain JSON, its rows would mostly repeat their keys and a few words.
import type { Row } from './model.js';

/** The fields of a row, with those that are often absent last, and whether each is text. */
const IS_TEXT: Record<keyof Row, boolean> = {
  kind: true,
  line: false,
  run: false,
  ms: false,
  from: false,
  to: false,
  label: true,
  payloads: false,
  method: true,
  session: true,
  summary: true,
  previous: false,
  next: false,
  partner: false,
  tookMs: false,
  text: true,
  outcome: true,
  isCause: false,
  change: true,
  before: false,
  stop: true,
  isShortened: false,
};
const FIELDS = Object.keys(IS_TEXT) as (keyof Row)[];

/** Each row as a list of its values, in which a text is given by its index. */
export interface PackedRows {
  texts: unknown[];
  values: unknown[][];
}

/** Rows, as a page holds them. */
export function pack(rows: readonly Row[]): PackedRows {
  const texts = new Map<unknown, number>();
  const indexOf = (text: unknown) => texts.get(text) ?? texts.set(text, texts.size).size - 1;
  const values = rows.map((row) => {
    const all = FIELDS.map((field) => (IS_TEXT[field] && row[field] !== undefined ? indexOf(row[field]) : row[field]));
    return all.slice(0, all.findLastIndex((value) => value !== undefined) + 1);
  });
  return { texts: [...texts.keys()], values };
}

/** The rows that a page holds. */
export function unpack({ texts, values }: PackedRows): Row[] {
  return values.map((all) => {
    const row: Partial<Record<keyof Row, unknown>> = {};
    all.forEach((value, at) => {
      const field = FIELDS[at] as keyof Row;
      row[field] = value == null ? undefined : IS_TEXT[field] ? texts[value as number] : value;
    });
    return row as Row;
  });
}
