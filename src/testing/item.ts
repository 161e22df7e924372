import type { ItemInfo } from '../api/item-info.js';

/** What a test says of `ctx.item`. By default it is a tool named `test`. */
export interface TestItem extends Partial<ItemInfo> {
  /** What `get` gives: pairs of a custom decorator and its value. */
  values?: Iterable<readonly [decorator: object, value: unknown]>;
}

/** A whole `ItemInfo` from the parts that a test cares about. */
export function testItem({ values, ...facts }: TestItem): ItemInfo {
  const byDecorator = new Map(values);
  const get = (decorator: object) => byDecorator.get(decorator) as never;
  return { kind: 'tool', name: 'test', annotations: undefined, meta: undefined, get, ...facts };
}
