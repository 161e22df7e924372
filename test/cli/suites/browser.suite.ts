// Needs Chromium, on the PATH or named by CHROMIUM. With SCREENSHOT=docs/trace.png it also takes the manual's picture.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ferrule, folder, sample } from '../helpers.js';

let browser: Browser;

beforeAll(async () => {
  const executablePath = process.env.CHROMIUM ?? createRequire(import.meta.url)('which').sync('chromium');
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
  browser = await chromium.launch({ executablePath, args });
});
afterAll(() => browser?.close());

/** Opens the page of a trace. It must log nothing, throw nothing and load nothing. */
async function open(trace: string) {
  const output = join(folder(), 'page.html');
  expect(await ferrule(['trace', trace, '-o', output])).toMatchObject({ code: 0, stderr: '' });
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  const seen: string[] = [];
  page.on('console', (message) => seen.push(message.text()));
  page.on('pageerror', (error) => seen.push(error.message));
  page.on('request', (request) => seen.push(request.url()));
  await page.goto(pathToFileURL(output).href);
  onTestFinished(() => expect(seen).toEqual([pathToFileURL(output).href]));
  return page;
}

const traceOf = (events: object[]) =>
  join(folder({ 'trace.jsonl': events.map((event) => JSON.stringify(event)).join('\n') }), 'trace.jsonl');

test('draws lanes and timings, folds chunks, filters by session, and shows a payload', async () => {
  const page = await open(sample('format-1.jsonl'));
  expect(await page.locator('#lanes span').allTextContents()).toEqual(['client', 'guardrail', 'bridge', 'coder']);
  expect(await page.locator('.row.error').count()).toBe(3);
  expect(await page.locator('.row.response .badge').first().textContent()).toMatch(/^[\d.]+ ms$/);

  await page.selectOption('#session', 'session-1');
  expect(await page.locator('.row.error').count()).toBe(0);
  expect(await page.locator('.row.chunks .badge').allTextContents()).toEqual(['×13', '×13', '×13']);
  await page.locator('.row.chunks').last().click();
  expect(await page.textContent('#detail .text')).toBe(
    'The rules here forbid deleting files, so I left build/ as it is.',
  );
  await page.keyboard.press('ArrowDown');
  expect(JSON.parse((await page.textContent('#detail .payload'))!)).toEqual({ stopReason: 'end_turn' });

  await page.locator('.row.request', { hasText: 'rm -r build' }).last().click();
  expect(JSON.parse((await page.textContent('#detail .payload'))!)).toMatchObject({ toolCall: { kind: 'delete' } });
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
});

test("an arrow of the Rust conductor's trace runs from its sender's lane to its receiver's", async () => {
  const page = await open(sample('rust.jsons'));
  const middle = async (lane: string) => {
    const { x, width } = (await page.getByTitle(lane).boundingBox())!;
    return x + width / 2;
  };
  const { x, width } = (await page.locator('.row.chunks .arrow.back').boundingBox())!;
  expect(Math.abs(x - (await middle('Proxy(0)')))).toBeLessThan(8);
  expect(Math.abs(x + width - (await middle('Agent')))).toBeLessThan(8);
});

test('traced text stays text', async () => {
  const text = `</script><!--<img src="x"><i>&amp;"'$&`;
  const params = { message: text, [text]: text };
  const page = await open(
    traceOf([{ type: 'request', ts: 0, from: text, to: 'agent', method: text, session: text, params }]),
  );
  await page.click('.row');
  for (const place of ['#lanes span', 'option:last-child', '.caption b', '.caption span:last-child', '#detail h2'])
    expect(await page.locator(place).first().textContent()).toBe(text);
  expect(JSON.parse((await page.textContent('#detail .payload'))!)).toEqual(params);
  expect(await page.locator('img, i').count()).toBe(0);
});

test('draws only what is in view of 100,000 messages, down to the last', async () => {
  const event = (at: number) => ({ type: 'notification', ts: at, from: 'agent', to: 'client', method: `_n${at}` });
  const page = await open(traceOf(Array.from({ length: 100_000 }, (_, at) => event(at))));
  await page.locator('#diagram').evaluate((diagram) => diagram.scrollTo(0, diagram.scrollHeight));
  await page.getByText('_n99999').click();
  expect(await page.textContent('#detail h2')).toBe('_n99999');
  expect(await page.locator('.row').count()).toBeLessThan(200);
});
