import fc from 'fast-check';
import { Catalog } from 'ferrule';
import { expect, test } from 'vitest';
import { start } from '../../support/apps.js';
import { found, searched, toolsOf } from './helpers.js';

const SHOP = toolsOf({
  listOrders: 'List what was bought',
  list_customers: 'List the people who buy',
  'stock.list': 'List what is on the shelves',
  refund: 'Give money back for a purchase',
  PDFReader: 'Open a document',
  menu: 'The dishes of the café',
  tenki: '明日の天気を調べる',
  send: { title: 'Mail', description: 'Deliver it' },
  locate: { input: { type: 'object', properties: { postCode: { type: 'string', description: 'Of the warehouse' } } } },
});

test.each([
  ['orders', 'listOrders'],
  ['Please show me all of my ORDERS!', 'listOrders'],
  ['customer', 'list_customers'],
  ['list the stock', 'stock.list'],
  ['refunding purchases', 'refund'],
  ['pdf', 'PDFReader'],
  ['cafe', 'menu'],
  ['cafe\u0301', 'menu'],
  ['ｃａｆｅ', 'menu'],
  ['今日の天気', 'tenki'],
  ['mail', 'send'],
  ['post code', 'locate'],
  ['warehouse', 'locate'],
  ['list list list list refund', 'refund'],
])('"%s" finds %s first', async (query, name) => {
  expect((await found(await start(searched([SHOP])), query))[0]).toBe(name);
});

test("a tool's whole name comes first, even one that is a stop word", async () => {
  const tools = toolsOf({ get_user_name: 'Get user, user, user', get_user: 'One account', about: 'Version' });
  const app = await start(searched([tools]));
  expect(await found(app, ' get_user ')).toEqual(['get_user', 'get_user_name']);
  expect(await found(app, 'about')).toEqual(['about']);
});

test('a search gives five tools, or `limit`, and equal ones in the order listed', async () => {
  const tools = toolsOf(Object.fromEntries([7, 6, 5, 4, 3, 2, 1].map((n) => [`t${n}`, 'Paint'])));
  expect(await found(await start(searched([tools])), 'paint')).toEqual(['t7', 't6', 't5', 't4', 't3']);
  expect(await found(await start(searched([tools], { limit: 2 })), 'paint')).toEqual(['t7', 't6']);
});

test.each(['zebra', 'what is the', '*', '__proto__ constructor', 'search_tools', 'call_tool'])(
  '"%s" finds nothing, and the model is told what to do',
  async (query) => {
    const result = await (await start(searched([SHOP]))).callTool('search_tools', { query });
    expect(result.structuredContent).toEqual({ tools: [] });
    expect(result.content).toEqual([{ type: 'text', text: expect.stringMatching(/^No tool matches.*try others/) }]);
  },
);

test.each(['', 'a'.repeat(2001), undefined])('an empty, overlong or missing query is refused', async (query) => {
  const result = await (await start(searched([SHOP]))).callTool('search_tools', { query });
  expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('query') }] });
});

test('after any changes to the catalog, a search gives what a new app would', async () => {
  const words = fc.array(fc.constantFrom('red', 'green', 'blue', 'box', 'cup'), { minLength: 1, maxLength: 4 });
  const text = words.map((some) => some.join(' '));
  const change = fc.tuple(fc.constantFrom('t1', 't2', 't3'), fc.option(text));
  const property = fc.asyncProperty(fc.array(change, { maxLength: 60, size: 'max' }), text, async (changes, query) => {
    const app = await start(searched([toolsOf({})]));
    const catalog = app.get(Catalog);
    const now = new Map<string, string>();
    for (const [name, description] of changes) {
      if (now.delete(name)) catalog.remove(name);
      if (description) {
        catalog.add({ kind: 'tool', name, description, handler: () => name });
        now.set(name, description);
      }
      await found(app, query);
    }
    const fresh = await start(searched([toolsOf(Object.fromEntries(now))]));
    expect(await found(app, query)).toEqual(await found(fresh, query));
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});
