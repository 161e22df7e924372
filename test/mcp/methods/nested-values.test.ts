import { expect, test } from 'vitest';
import { textOf } from '../../support/mcp-messages.js';
import { resultOf } from '../result-of.js';

test('collections inside a result keep their items', async () => {
  const { structuredContent } = await resultOf(() => ({ byId: new Map([['a', new Set([1n])]]), none: {} }));
  expect(structuredContent).toEqual({ byId: { a: ['1'] }, none: {} });
});

test.each([
  ['a promise', () => ({ rows: Promise.resolve([]) })],
  ['an iterator', () => ({ rows: [1].values() })],
  [
    'an iterator',
    async function* () {
      yield 1;
    },
  ],
])('%s in a result is an error, and no empty object', async (what, body) => {
  expect(textOf(await resultOf(body))).toContain(`cannot be serialised: it holds ${what}`);
});
