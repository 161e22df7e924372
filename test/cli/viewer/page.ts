import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../../support/chromium.js';
import { ferrule, folder } from '../helpers.js';

/** Keeps a browser for the tests of a file, and gives a way to open the page of a trace in it. */
export function withBrowser() {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  /** The page must log nothing, throw nothing and load nothing. */
  return async function open(trace: string, options: BrowserContextOptions = {}) {
    const output = join(folder(), 'page.html');
    expect(await ferrule(['trace', trace, '-o', output])).toMatchObject({ code: 0, stderr: '' });
    const page = await browser.newPage({ viewport: { width: 1440, height: 860 }, ...options });
    const seen = new Set<string>();
    page.on('console', (message) => seen.add(message.text()));
    page.on('pageerror', (error) => seen.add(error.message));
    page.on('request', (request) => seen.add(request.url()));
    await page.goto(pathToFileURL(output).href);
    onTestFinished(async () => {
      await page.close();
      expect([...seen]).toEqual([pathToFileURL(output).href]);
    });
    return page;
  };
}

export const chosenRow = (page: Page) => page.locator('.row[aria-selected=true]');

/** The chosen row, as a screen reader says it. */
export const chosen = (page: Page) => chosenRow(page).locator('.spoken').textContent();

/** Presses keys, and gives the row that is then chosen. */
export async function press(page: Page, ...keys: string[]) {
  for (const key of keys) await page.keyboard.press(key);
  return chosen(page);
}

/** Whether all of an element can be seen in the diagram, clear of the names of the lanes. */
export async function isInView(page: Page, selector: string) {
  const [part, diagram, lanes] = await Promise.all(
    [selector, '#diagram', '#lanes'].map(async (each) => (await page.locator(each).boundingBox())!),
  );
  const isWithin = part.x >= diagram.x && part.x + part.width <= diagram.x + diagram.width;
  return isWithin && part.y >= lanes.y + lanes.height && part.y + part.height <= diagram.y + diagram.height;
}

/** What a button of the panel puts on the clipboard, which needs the permission `clipboard-read`. */
export async function copiedBy(page: Page, name: string): Promise<string> {
  const button = (await page.getByRole('button', { name }).first().elementHandle())!;
  await button.press('Enter');
  await page.waitForFunction((pressed) => pressed.textContent === 'Copied', button);
  return page.evaluate('navigator.clipboard.readText()');
}
