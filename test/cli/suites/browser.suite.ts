// Needs Chromium, on the PATH or named by CHROMIUM. With SCREENSHOT=docs/trace.png it also takes the manual's picture.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BIN, fixture, line, sample } from '../helpers.js';
import { askAboutOrders } from '../traces/orders.js';
import { jsonLines, traceFile, sampleText } from '../viewer/drawing.js';
import { chosen, chosenRow, copiedBy, isInView, press, withBrowser } from '../viewer/page.js';

const open = withBrowser();
const CLIPBOARD = { permissions: ['clipboard-read', 'clipboard-write'] };
const ARROW = '.row[aria-selected=true] .arrow';
const FAILURE = /^Reply mcp tools\/call, failed, from redact.ts to bridge, .*The orders database is locked$/;
const STUCK = 'Request session/list, unanswered, dropped, from client to redact.ts';

const traces = mkdtempSync(join(tmpdir(), 'ferrule-traces-'));
const [codex, clerk] = [join(traces, 'codex.jsonl'), join(traces, 'clerk.jsonl')];

beforeAll(async () => {
  writeFileSync(codex, sampleText('codex.jsonl.gz'));
  const components = ['redact.ts', 'clerk.ts'].map((name) => line('run', fixture(name)));
  await askAboutOrders([process.execPath, BIN, 'conductor', '--trace', clerk, 'agent', ...components], traces);
});
afterAll(() => rmSync(traces, { recursive: true }));

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const texts = (page: Page, selector: string) => page.locator(selector).allTextContents();
const difference = async (page: Page) => ({
  paths: await texts(page, '#difference code'),
  removed: await texts(page, '#difference del'),
  added: await texts(page, '#difference ins'),
});
const REDACTION = { paths: ['prompt[0].text'], removed: ['ada@example.com'], added: ['[address]'] };

describe.each([
  ['Codex', codex],
  ['an agent that calls tools through the bridge', clerk],
])('among 5,000 messages of %s', (_, trace) => {
  test('the counts lead to the one failed call and the one unanswered request', async () => {
    const page = await open(trace);
    expect(parseInt((await page.textContent('#totals'))!.replace(',', ''))).toBeGreaterThan(5000);
    expect(await chosen(page)).toMatch(FAILURE);
    await button(page, '1 unanswered').click();
    expect([await chosen(page), await isInView(page, ARROW)]).toEqual([STUCK, true]);
    await button(page, '1 failed').click();
    expect([await chosen(page), await isInView(page, ARROW)]).toEqual([expect.stringMatching(FAILURE), true]);
    expect(await page.locator(ARROW).evaluate((arrow) => getComputedStyle(arrow).borderBottomColor)).toBe(
      'rgb(179, 29, 29)',
    );
    await button(page, 'Request').click();
    expect(await page.textContent('#payload')).toContain('order: "A-137"');
    await button(page, 'Reply').click();
    expect(await chosen(page)).toMatch(FAILURE);
  });

  test('a search finds a prompt, and its next hop shows what the proxy changed', async () => {
    const page = await open(trace);
    await page.getByRole('searchbox').fill('ADA@example');
    expect(await page.textContent('#totals')).toMatch(/^1 of [\d,]+ messages/);
    expect(await texts(page, '#detail mark')).toEqual(['ada@example']);
    await button(page, 'Next hop').click();
    expect(await chosenRow(page).locator('.mark').allTextContents()).toEqual(['changed']);
    expect(await difference(page)).toEqual(REDACTION);
    if (process.env.SCREENSHOT && trace === codex) await page.screenshot({ path: process.env.SCREENSHOT });
  });

  test('the keyboard alone does both', async () => {
    const page = await open(trace);
    expect(await press(page, 'Home')).toMatch(/^Request initialize, from client/);
    expect(await press(page, 'f')).toMatch(FAILURE);
    expect(await press(page, 'r')).toBe('Request mcp tools/call, failed, from bridge to redact.ts, lookUp');
    expect(await press(page, 'u')).toBe(STUCK);
    expect(await page.getByRole('option', { name: STUCK, exact: true, selected: true }).count()).toBe(1);
    expect(await page.textContent('#status')).toBe(`1 of 1 unanswered: ${STUCK}`);
    await press(page, 'Shift+C');
    expect(await difference(page)).toEqual(REDACTION);

    await press(page, 'Home', '/');
    await page.keyboard.type('ada@');
    expect(await press(page, 'Enter')).toMatch(/^Request session\/prompt, from client to redact.ts/);
    expect(await press(page, 'ArrowRight')).toMatch(/^Request session\/prompt, changed, from redact.ts to bridge/);
    expect(await difference(page)).toEqual(REDACTION);
    expect(await press(page, 'Enter', 'Tab', 'Enter')).toMatch(/^Reply session\/prompt, from bridge to redact.ts/);
    expect(await press(page, 'Escape', 'ArrowLeft')).toMatch(/^Reply session\/prompt, from redact.ts to client/);
  });
});

test('filters by method, component and outcome, together', async () => {
  const page = await open(codex);
  const shown = async () => (await page.textContent('#totals'))!.split(' of ')[0];
  await page.getByLabel('Method', { exact: true }).selectOption('mcp tools/call');
  expect(await shown()).toBe('1,360');
  await page.getByLabel('Component', { exact: true }).selectOption('redact.ts');
  expect(await shown()).toBe('680');
  await page.getByLabel('Outcome', { exact: true }).selectOption('failed');
  expect(await texts(page, '.row .summary')).toEqual(['lookUp', 'The orders database is locked']);
  await page.getByRole('searchbox').fill('(no such');
  expect([await shown(), await page.isVisible('#nothing')]).toEqual(['0', true]);
  await button(page, 'Clear').click();
  expect(await page.textContent('#totals')).toMatch(/^5,\d+ messages/);
});

test.each(['light', 'dark'] as const)('axe finds nothing in %s', async (colorScheme) => {
  const page = await open(codex, { colorScheme, bypassCSP: true });
  await page.evaluate(axe.source);
  const violations = async () => {
    const { violations, passes }: axe.AxeResults = await page.evaluate('axe.run({ preload: false })');
    expect(passes.map(({ id }) => id)).toContain('color-contrast');
    return violations.map(({ id, nodes }) => `${id}: ${nodes[0]!.html} ${nodes[0]!.failureSummary}`);
  };
  for (const keys of [[], ['u'], ['Shift+C'], ['Home', 'c'], ['/', 'a', 'd', 'a'], ['z', 'z'], ['Escape', '?']]) {
    for (const key of keys) await page.keyboard.press(key);
    expect(await violations(), keys.join()).toEqual([]);
  }
});

test('Tab reaches every control, and each shows the focus', async () => {
  const page = await open(codex);
  await page.focus('#failed');
  const reached: string[] = [];
  for (let stop = 0; stop < 13; stop++) {
    await page.keyboard.press('Tab');
    const [name, ring] = await page.locator(':focus').evaluate((focused) => {
      const row = document.getElementById(focused.getAttribute('aria-activedescendant') ?? '');
      const ring = row ? getComputedStyle(row, '::after').borderTopStyle : getComputedStyle(focused).outlineStyle;
      return [focused.id || focused.textContent!, ring];
    });
    expect(ring, name).toBe('solid');
    reached.push(name);
  }
  expect(reached.join()).toBe(
    'unanswered,changed,Keys,search,method,component,outcome,session,diagram,detail,Request,Next hop,Copy JSON',
  );
});

test('the selection follows Page Down and End, and the arrows go on from there', async () => {
  const page = await open(codex);
  const position = async (...keys: string[]) => {
    await press(page, ...keys);
    expect(await isInView(page, ARROW)).toBe(true);
    return Number(await chosenRow(page).getAttribute('aria-posinset'));
  };
  const below = await position('Home', 'PageDown', 'PageDown');
  expect(below).toBeGreaterThan(30);
  expect(await position('ArrowDown')).toBe(below + 1);
  expect(await position('End', 'ArrowUp')).toBe(Number(await chosenRow(page).getAttribute('aria-setsize')) - 1);
  const times = await texts(page, '.row .gutter');
  expect(new Set(times).size).toBe(times.length);
});

test("in a narrow window, the chosen row's arrow is scrolled into view", async () => {
  const page = await open(codex, { viewport: { width: 420, height: 800 } });
  for (const key of ['Home', 'ArrowDown', 'ArrowDown', 'u', 'f', 'ArrowRight']) {
    await press(page, key);
    expect(await isInView(page, ARROW), key).toBe(true);
  }
});

test('the panel follows to another session, and the place survives a reload and has a way back', async () => {
  const page = await open(sample('format-1.jsonl'));
  expect(await page.textContent('#detail dl')).toContain('session-2');
  await page.selectOption('#session', 'session-1');
  expect(await page.textContent('#detail dl')).toContain('session-1');
  await page.locator('.row.request', { hasText: 'rm -r build' }).last().click();
  const [row, line] = [await chosen(page), /line (\d+)/.exec((await page.textContent('#detail dl'))!)![1]];
  await page.waitForURL(new RegExp(`#session=session-1&line=${line}$`));
  await page.reload();
  expect([await chosen(page), await page.inputValue('#session')]).toEqual([row, 'session-1']);
  expect(await press(page, 'f')).toContain('The model is overloaded');
  await page.goBack();
  await expect.poll(() => chosen(page)).toBe(row);
});

test('draws lanes and timings, folds chunks, and copies a payload', async () => {
  const page = await open(sample('format-1.jsonl'), CLIPBOARD);
  expect(await texts(page, '#lanes .lane')).toEqual(['client', 'guardrail', 'bridge', 'coder']);
  expect(await page.locator('.row.response .badge').first().textContent()).toMatch(/^[\d.]+ ms$/);
  await page.selectOption('#method', 'agent_message_chunk');
  expect(await texts(page, '.row.chunks .badge')).toEqual(['×13', '×13', '×13']);
  const text = 'The rules here forbid deleting files, so I left build/ as it is.';
  expect([await page.textContent('#detail .text'), await copiedBy(page, 'Copy text')]).toEqual([text, text]);
  expect(JSON.parse(await copiedBy(page, 'Copy JSON'))).toHaveLength(13);
});

test('each run has a heading with its own lanes', async () => {
  const page = await open(traceFile(sampleText('format-1.jsonl') + sampleText('format-1-runs.jsonl')));
  expect(await page.textContent('#totals')).toContain('4 runs');
  await press(page, 'End');
  expect(await texts(page, '#rows .heading .lane')).toContain('successor');
  await page.selectOption('#run', '1');
  expect(await page.textContent('#lanes')).toBe('Run 1clientguardrailbridgecoder');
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

/** A trace in which a proxy is sent one request's params, and sends on others. */
const changing = (before: object, after: object, names = { from: 'client', method: '_note' }, session?: string) =>
  traceFile(
    jsonLines([
      { type: 'request', ts: 0, id: 1, to: 'proxy', ...names, session, params: before },
      { type: 'request', ts: 1, id: 2, ...names, from: 'proxy', to: 'agent', session, params: after },
    ]),
  );

test('traced text stays text', async () => {
  const text = `</script><!--<img src="x"><i>&amp;"'$&`;
  const params = { message: text, [text]: `${text}\n` };
  const page = await open(changing({}, params, { from: text, method: text }, text), CLIPBOARD);
  await page.getByRole('searchbox').fill(text);
  for (const place of [
    '#lanes .lane',
    '#session option:last-child',
    '.caption b',
    '.summary',
    '#detail h2',
    '#detail mark',
  ])
    expect(await page.locator(place).first().textContent()).toBe(text);
  expect((await difference(page)).paths).toEqual(['message', text]);
  expect(JSON.parse(await copiedBy(page, 'Copy JSON'))).toEqual(params);
  expect(await page.locator('img, i').count()).toBe(0);
});

test('a request that its client gave up on is counted too', async () => {
  const call = { protocol: 'mcp', from: 'client', to: 'shop', id: 1 };
  const page = await open(
    traceFile(
      jsonLines([
        { ...call, type: 'request', ts: 0, method: 'tools/call' },
        { ...call, type: 'cancel', ts: 60 },
      ]),
    ),
  );
  expect(await texts(page, 'nav button:enabled')).toEqual(['1 cancelled', 'Keys']);
  expect(await press(page, 'x')).toBe('Request tools/call, cancelled, from client to shop');
  expect(await page.textContent('#detail dl')).toContain('60.00 s');
});

test('a block that a proxy puts in front is the only difference', async () => {
  const blocks = [{ text: 'one' }, { text: 'two' }];
  const page = await open(changing({ prompt: blocks, mode: 'ask' }, { prompt: [{ text: 'Be brief' }, ...blocks] }));
  expect(await difference(page)).toEqual({
    paths: ['prompt[0]', 'mode'],
    added: ['text: "Be brief"'],
    removed: ['"ask"'],
  });
});

test('1.2 MB of code with Japanese comments is folded, has its line breaks, and is laid out only where it is seen', async () => {
  const text = Array.from({ length: 30_000 }, (_, at) => `total += ${at}; // 注文の合計を足す\n`).join('');
  const page = await open(changing({ text }, { text: text.replace('+= 20000;', '+= 0;') }), CLIPBOARD);
  expect(await difference(page)).toEqual({ paths: ['text'], removed: ['20000'], added: ['0'] });
  await press(page, 'Home');
  expect(await page.innerText('#payload .text')).toMatch(/^total \+= 0; \/\/ 注文の合計を足す\ntotal[^]{1,2500}$/);
  expect(await copiedBy(page, 'Copy text')).toBe(text);
  await page.getByRole('button', { name: 'Show all' }).click();
  expect(await page.textContent('#payload .text')).toBe(text);
  const last = page.locator('#payload .text > div').last();
  expect(await last.evaluate((block) => getComputedStyle(block).contentVisibility)).toBe('auto');
  await page.getByRole('searchbox').fill('+= 29999;');
  const { y } = (await page.locator('#payload mark').boundingBox())!;
  expect(y > 0 && y < 860).toBe(true);
});

test('draws only what is in view of 100,000 messages, down to the last', async () => {
  const event = (at: number) => ({ type: 'notification', ts: at, from: 'agent', to: 'client', method: `_n${at}` });
  const page = await open(traceFile(jsonLines(Array.from({ length: 100_000 }, (_, at) => event(at)))));
  await page.locator('#diagram').evaluate((diagram) => diagram.scrollTo(0, diagram.scrollHeight));
  await page.getByText('_n99999', { exact: true }).click();
  expect(await page.textContent('#detail h2')).toBe('_n99999');
  expect(await page.locator('.row').count()).toBeLessThan(200);
});
