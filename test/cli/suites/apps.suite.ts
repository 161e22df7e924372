// A new project's view, in Chromium and in the MCP Inspector. It needs the npm registry, Chromium (on the PATH or named
// by CHROMIUM), and Node 22.19 or later (or its path in NODE22). SCREENSHOTS=docs also takes the manual's pictures.
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { getToolUiResourceUri, RESOURCE_MIME_TYPE } from '@modelcontextprotocol/ext-apps/app-bridge';
import axe from 'axe-core';
import type { Browser, BrowserContextOptions } from 'playwright-core';
import { build } from 'rolldown';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cluster/redis-server.js';
import { launchChromium } from '../../support/chromium.js';
import { host } from '../../support/loopback.js';
import { ERAS, MODERN } from '../../support/mcp-messages.js';
import { officialClient } from '../../support/official-client.js';
import { endProcess } from '../../support/processes.js';
import { eventually } from '../../support/waiting.js';
import { exec, ferrule, folder, ROOT, start } from '../helpers.js';

const project = join(folder(), 'my board');
const shipped = folder();
let browser: Browser;
let hostScript: string;

const npm = (...args: string[]) => exec('npm', args, { cwd: project });

async function passes(...args: string[]) {
  const { code, stdout, stderr } = await npm(...args);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

/** Changes a file of the project until the test ends. */
function edit(name: string, from: string | RegExp, to: string) {
  const before = readFileSync(join(project, name), 'utf8');
  expect(before).toMatch(from);
  writeFileSync(join(project, name), before.replace(from, to));
  onTestFinished(() => writeFileSync(join(project, name), before));
}

beforeAll(async () => {
  expect(await ferrule(['new', project, '--template', 'app'])).toMatchObject({ code: 0 });
  // Installing has built the view, so the server boots at once.
  expect(existsSync(join(project, 'view/dist/index.html'))).toBe(true);
  await passes('run', 'build');
  // The views below come from the built program, far from its project.
  cpSync(join(project, 'dist'), shipped, { recursive: true });
  const input = join(ROOT, 'test/cli/suites/app-host.js');
  hostScript = (await build({ input, write: false, output: { codeSplitting: false } })).output[0].code;
  browser = await launchChromium();
});
afterAll(() => browser?.close());

async function newPage(options: BrowserContextOptions) {
  const page = await browser.newPage(options);
  onTestFinished(() => page.close());
  // A timeout catches a hang. It must not judge the speed of a busy machine.
  page.setDefaultTimeout(120_000);
  return page;
}

/** Shows the board of a fresh server. `complaints` has what the page logs as an error, such as a breach of the CSP. */
async function openBoard(version: string, theme = 'light') {
  const server = start(process.execPath, ['app.mjs', '--port', '0'], { cwd: shipped });
  const [, url] = await server.until(/(http:\S+)\n/);
  const extensions = { 'io.modelcontextprotocol/ui': { mimeTypes: [RESOURCE_MIME_TYPE] } };
  const client = await officialClient(url!, version, { capabilities: { extensions } });
  expect(client.getNegotiatedProtocolVersion()).toBe(version);
  const tool = (await client.listTools()).tools.find(getToolUiResourceUri)!;
  const { contents } = await client.readResource({ uri: getToolUiResourceUri(tool)! });
  const origin = await host((request, response) => {
    response.setHeader('content-type', request.url === '/host.js' ? 'text/javascript' : 'text/html');
    const html = '<!doctype html><body style="margin: 0"><script type="module" src="/host.js"></script>';
    response.end(request.url === '/host.js' ? hostScript : html);
  });
  const page = await newPage({ viewport: { width: 760, height: 900 } });
  const complaints: string[] = [];
  page.on('console', (message) => message.type() === 'error' && complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  await page.exposeFunction('callTool', (params: any) => client.callTool(params));
  await page.goto(origin);
  await page.evaluate((given) => (globalThis as any).showView(given), { name: tool.name, view: contents[0], theme });
  const view = page.frames()[1]!;
  await view.getByText('1 of 6 done').waitFor();
  const titlesIn = (name: string) => view.getByRole('region', { name }).locator('.title').allTextContents();
  const card = (title: string) => view.getByRole('listitem').filter({ hasText: title });
  return { server, origin, page, view, complaints, titlesIn, card };
}

test('a new app passes its tests and its check, and its package holds the view', async () => {
  expect(await passes('test')).toContain('2 passed');
  expect(await passes('run', 'check')).toContain('0 errors, 0 warnings');
  const [{ files }] = JSON.parse(await passes('pack', '--dry-run', '--json', '--ignore-scripts'));
  expect(files.map(({ path }: any) => path)).toContain('dist/view/dist/index.html');
});

test('a client without views gets the board as text', async () => {
  const { stdout } = await ferrule(['call', 'app.ts', 'board'], { cwd: project });
  expect(stdout).toContain('#4 [doing] Make this board your own\n');
});

test('renaming an output or an input field on the server is a type error in the view', async () => {
  edit('app.ts', /\b(cards|id)\b/g, '$1Renamed');
  const { stdout } = await npm('exec', 'tsc');
  expect(stdout).toMatch(/^view\/main\.ts.*Property 'cards' does not exist/m);
  expect(stdout).toMatch(/^view\/main\.ts.*'id' does not exist in type/m);
  expect(stdout).not.toMatch(/^app\.ts/m);
});

describe.each(ERAS)('under MCP %s', (version) => {
  test("the view shows the tool's result, and a click calls an app-only tool, all under its CSP", async () => {
    const { origin, view, complaints, titlesIn, card } = await openBoard(version);
    expect(await titlesIn('Doing')).toEqual(['Make this board your own', 'Add a tool that archives cards']);
    await card('your own').getByRole('button', { name: 'Move to Done' }).click();
    await view.getByText('2 of 6 done').waitFor();
    expect(await titlesIn('Done')).toEqual(['Show a view from a tool', 'Make this board your own']);
    expect(complaints).toEqual([]);

    // The policy is in force, and a breach would have been seen.
    await view.evaluate((url) => fetch(url).catch(() => undefined), origin);
    await eventually(() => expect(complaints.join()).toContain('Content Security Policy'));
  });

  test('data that holds HTML shows as text', async () => {
    const { view, complaints, titlesIn } = await openBoard(version);
    const title = `</p><img src="x" onerror="document.body.remove()"><b>&amp;</b></script>`;
    await view.getByLabel('Add a card to Done').fill(title);
    await view.getByLabel('Add a card to Done').press('Enter');
    await view.getByText('2 of 7 done').waitFor();
    expect((await titlesIn('Done')).at(-1)).toBe(title);
    expect(await view.locator('img, b').count()).toBe(0);
    expect(complaints).toEqual([]);
  });
});

test('a card is moved by the keyboard alone, and keeps the focus; or by dragging', async () => {
  const { page, view, titlesIn, card } = await openBoard(MODERN);
  await page.keyboard.press('Tab');
  await view.locator('#todo li:focus').waitFor();
  for (const key of ['ArrowDown', 'ArrowRight']) await page.keyboard.press(key);
  await view.locator('#doing li:focus').waitFor();
  await page.keyboard.press('ArrowRight');
  expect(await view.locator('#done li:focus .title').textContent()).toBe('Ask the model to plan the week');

  await card('Ship it').dragTo(view.getByRole('region', { name: 'Done' }));
  await eventually(async () => expect(await titlesIn('To do')).toEqual(['Keep the cards in a database']));
});

test('a call that fails says so, and keeps what was typed', async () => {
  const { server, view } = await openBoard(MODERN);
  await endProcess(server.child);
  const input = view.getByLabel('Add a card to To do');
  await input.fill('Buy milk');
  await input.press('Enter');
  await view.getByRole('alert').getByText('fetch').waitFor();
  expect(await input.inputValue()).toBe('Buy milk');
});

test("the view follows the host's theme, and fits a phone", async () => {
  const { page, view } = await openBoard(MODERN);
  const background = () => view.evaluate('getComputedStyle(document.body).backgroundColor');
  for (const [theme, colour] of Object.entries({ light: 'rgb(255, 255, 255)', dark: 'rgb(23, 24, 28)' })) {
    await page.evaluate(`bridge.setHostContext({ theme: '${theme}' })`);
    await eventually(async () => expect(await background()).toBe(colour));
  }
  await page.setViewportSize({ width: 320, height: 900 });
  await eventually(async () => expect(await view.evaluate('document.documentElement.scrollWidth')).toBe(320));
});

test.each(['light', 'dark'])('axe finds nothing in %s', async (theme) => {
  const { page, view } = await openBoard(MODERN, theme);
  await view.evaluate(axe.source);
  const { violations, passes }: axe.AxeResults = await view.evaluate('axe.run({ preload: false })');
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0]!.html}`)).toEqual([]);
  expect(passes.map(({ id }) => id)).toContain('color-contrast');
  const { SCREENSHOTS } = process.env;
  if (!SCREENSHOTS) return;
  // A sandboxed frame ignores the page's scale factor, so it is zoomed for a sharp picture.
  await page.setViewportSize({ width: 1520, height: 1200 });
  await page.locator('iframe').evaluate((frame: any) => (frame.style.zoom = 2));
  await page.locator('iframe').screenshot({ path: join(SCREENSHOTS, `board-${theme}.png`) });
});

test('`npm run dev` shows the view in the Inspector, and again after an edit to it or to the server', async () => {
  const node = process.env.NODE22 ?? process.execPath;
  const [PORT, CLIENT_PORT] = [await freePort(), await freePort()];
  const ports = { PORT, CLIENT_PORT, MCP_SANDBOX_PORT: 0, MCP_APP_ORIGIN_PORT: 0 };
  const env = { HOME: folder(), PATH: dirname(node) + delimiter + process.env.PATH, ...ports };
  // In a process group of its own, so that it can be ended as Ctrl-C does.
  const dev = start('setsid', ['npm', 'run', 'dev', '--no-update-notifier'], { cwd: project, env });
  const interrupt = async () => {
    if (dev.child.exitCode === null && dev.child.signalCode === null) process.kill(-dev.child.pid!, 'SIGINT');
    await dev.ended;
  };
  onTestFinished(interrupt);
  const page = await newPage({ viewport: { width: 1400, height: 900 } });
  // The Inspector's page may ask the web for fonts.
  await page.route(
    ({ hostname }) => !['127.0.0.1', 'localhost'].includes(hostname),
    (route) => route.abort(),
  );
  await page.goto((await dev.until(/Open the view at (\S+)\n/))[1]!);
  const view = page.frameLocator('iframe').frameLocator('iframe');
  await view.getByRole('button', { name: 'Move to Doing' }).first().click();
  await view.locator('#doing').getByText('Keep the cards in a database').waitFor();

  const openAgain = async () => {
    await page.getByRole('button', { name: 'Close', exact: true }).click();
    await page.getByText('board', { exact: true }).first().click();
  };
  edit('view/main.ts', "'To do'", "'Later'");
  await dev.until(/(Built the view[^]*){2}/);
  await openAgain();
  await view.getByRole('region', { name: 'Later' }).waitFor();

  edit('app.ts', 'Show a view from a tool', 'Edit the server');
  await dev.until(/Restarting[^]*Serving MCP/);
  await openAgain();
  await view.getByRole('region', { name: 'Done' }).getByText('Edit the server').waitFor();

  await interrupt();
  for (const port of [PORT, CLIENT_PORT])
    await eventually(() => expect(fetch(`http://127.0.0.1:${port}`)).rejects.toThrow());
});
