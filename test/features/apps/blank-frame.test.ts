import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Prompt, Resource, Tool } from 'ferrule';
import { AppOnly, View } from 'ferrule/apps';
import { describe, expect, test } from 'vitest';
import { boot, bootErrorOf } from '../../support/boot.js';
import { classWith } from '../../support/modules.js';
import { startWatched } from '../../support/warnings.js';
import { fileWith, PAGE, viewer } from './pages.js';

const problemsOf = async (service: unknown) => (await bootErrorOf(() => boot(service))).problems;
const warningsOf = async (options: object) => (await startWatched([viewer(options)])).lines();

describe('boot refuses', () => {
  test.each<[object, RegExp]>([
    [{ html: undefined }, /undefined as its `html`/],
    [{ html: './view.html' }, /'.\/view.html' as its `html`.* new URL/],
    [{ html: new URL('https://example.com/view.html') }, /example.com.* as its `html`/],
    [{ html: new URL('./missing.html', import.meta.url) }, /missing.html does not exist. Build the view first/],
    [{ html: new URL('.', import.meta.url) }, /cannot be read \(EISDIR/],
    [{ connectDomains: [] }, /unknown option "connectDomains". Use one of: html, csp,/],
    [{ csp: { connect_domains: [] } }, /unknown csp list "connect_domains"/],
    [{ csp: { connectDomains: 'https://a.com' } }, /`csp.connectDomains`. List origins/],
    [{ csp: { connectDomains: ['a.com'] } }, /with a scheme/],
    [{ csp: { frameDomains: ['https://a.com/embed'] } }, /no path/],
    [{ csp: { resourceDomains: ['https://a.com; script-src *'] } }, /List origins/],
    [{ permissions: { camera: true } }, /each as \{ camera: \{\} \}/],
    [{ permissions: { clipboard: {} } }, /unknown permission "clipboard".* clipboardWrite/],
    [{ preferredDisplayMode: 'full' }, /one of inline, fullscreen, pip/],
    [{ availableDisplayModes: ['inline'], preferredDisplayMode: 'pip' }, /'pip', which is not available/],
    [{ entrypoints: ['global'] }, /\[\{ type: 'global' \}\]/],
  ])('%j', async (options, message) => {
    expect(await problemsOf(viewer(options))).toEqual([
      { code: 'BAD_OPTION', where: 'Subject.run', message: expect.stringMatching(message) },
    ]);
  });

  test.each([
    ['is empty', ' \n', /is empty/],
    ['is not UTF-8', Buffer.from(`\uFEFF${PAGE}`, 'utf16le'), /cannot be read .*utf-8/],
  ])('a file that %s', async (_what, content, message) => {
    expect((await problemsOf(viewer({ html: fileWith(content) })))[0].message).toMatch(message);
  });

  test('either decorator where there is no tool', async () => {
    const OnClass = classWith(Tool());
    View({ html: PAGE })(OnClass);
    const misplaced = [
      OnClass,
      classWith(View({ html: PAGE })),
      classWith(Resource('ui://a'), View({ html: PAGE })),
      classWith(Prompt(), AppOnly()),
    ];
    for (const service of misplaced) expect(await problemsOf(service)).toMatchObject([{ code: 'MISPLACED_DECORATOR' }]);
  });
});

describe('what a page loads', () => {
  test.each([
    ['<script src="https://a.com/app.js"></script>', 'https://a.com', 'resourceDomains'],
    ['<SCRIPT TYPE=module>\nimport {\n  App } from "https://a.com/x"</SCRIPT>', 'https://a.com', 'resourceDomains'],
    ['<script type="importmap">{"imports":{"x":"https://a.com/x"}}</script>', 'https://a.com', 'resourceDomains'],
    ["<link href='//a.com/font.css' rel=stylesheet>", 'https://a.com', 'resourceDomains'],
    ['<style>@import "https://a.com/a.css";</style>', 'https://a.com', 'resourceDomains'],
    ['<style>p { background: url( https://a.com/a.png ) }</style>', 'https://a.com', 'resourceDomains'],
    ['<img alt="a > b" src=http://localhost:5173/a.png>', 'http://localhost:5173', 'resourceDomains'],
    ['<script>fetch(`https://a.com/${path}`)</script>', 'https://a.com', 'connectDomains'],
    ["<script>new WebSocket('wss://a.com:8443')</script>", 'wss://a.com:8443', 'connectDomains'],
    ['<script>window.fetch(\n  "https://a.com/a")</script>', 'https://a.com', 'connectDomains'],
    ['<script>import("https://a.com/d3.js")</script>', 'https://a.com', 'resourceDomains'],
    ['<iframe src="https://a.com/embed"></iframe>', 'https://a.com', 'frameDomains'],
    ['<base href="https://a.com/">', 'https://a.com', 'baseUriDomains'],
  ])('must be in its CSP: %j', async (markup, origin, list) => {
    const html = PAGE + markup;
    expect(await warningsOf({ html })).toEqual([
      `Subject.run: has a view that uses ${origin}, which the host will block. Add '${origin}' to \`csp.${list}\`. [VIEW_BLOCKED_BY_CSP]`,
    ]);
    expect(await warningsOf({ html, csp: { [list]: [origin] } })).toEqual([]);
  });

  test.each([
    ['https://*.a.com', 'https://cdn.a.com', true],
    ['https://*.a.com', 'https://a.com', false],
    ['https://*.a.com', 'https://nota.com', false],
    ['https://A.com/', 'https://a.com:443', true],
    ['https://a.com', 'https://a.com:8443', false],
    ['https://a.com:*', 'https://a.com:8443', true],
    ['http://a.com', 'https://a.com', true],
    ['https://a.com', 'http://a.com', false],
    ['https:', 'https://a.com', true],
    ['*', 'https://a.com', true],
  ])('is matched as a browser does: %s and %s', async (source, origin, isAllowed) => {
    const options = { html: `${PAGE}<img src="${origin}/a.png">`, csp: { resourceDomains: [source] } };
    expect(await warningsOf(options)).toHaveLength(isAllowed ? 0 : 1);
  });

  test.each([
    '<script type="module" src="/assets/index.js"></script>',
    '<script type="module">import { App } from "@modelcontextprotocol/ext-apps";</script>',
    '<script type="module">await import("./chunk-1.js")</script>',
    '<link rel="stylesheet" href="./style.css">',
    '<img src="file:///C:/logo.png">',
  ])('must be inside it, or on the web: %j', async (markup) => {
    expect(await warningsOf({ html: PAGE + markup })).toEqual([expect.stringMatching(/one file.*VIEW_NOT_BUNDLED/)]);
  });

  test.each([
    '<a href="https://a.com">A link</a><link rel="icon" href="/icon.png">',
    '<script>\n  // fetch("https://a.com/old")\n  /**\n   * @type {import("./types.js").Bill}\n   */</script>',
    '<script>router.fetch("/bills"); prefetch("/a"); fetch(url)</script>',
    '<!-- <script src="old.js"></script> -->',
    '<img src="data:image/png;base64,AA=="><img src=""><style>p { fill: url(#a) } /* url(old.png) */</style>',
    `<style>p { background: url("data:image/svg+xml,<svg fill='url(b)'/>") }</style>`,
    `<script>list.innerHTML = '<img src="' + url + '">'; say("import x from 'y'")</script>`,
    '<script type="text/template"><img src="{{url}}"></script>',
    '<script type="importmap">{"imports":{"x":"data:,"}}</script><script type="module">import "x"</script>',
  ])('is not %j', async (markup) => {
    expect(await warningsOf({ html: PAGE + markup })).toEqual([]);
  });
});

test('a page must greet its host, unless a script from elsewhere may', async () => {
  expect(await warningsOf({ html: '<h1>Hello</h1>' })).toEqual([expect.stringMatching(/connect.*VIEW_NO_HANDSHAKE/)]);
  const csp = { resourceDomains: ['https://a.com'] };
  expect(await warningsOf({ html: '<script src="https://a.com/app.js"></script>', csp })).toEqual([]);
});

test.each([
  ["<script>send('ui/initialize')</script>", 'ui/notifications/initialized'],
  [PAGE.replace('<script>', '<script type="text/typescript">'), 'ui/initialize'],
  [`<!-- ${PAGE} -->`, 'ui/initialize'],
  [PAGE.replace(/<\/?script>/g, '') + '; 1 < 2', 'ui/initialize'],
])('the whole greeting must be in a script that runs: %j', async (html, method) => {
  expect(await warningsOf({ html })).toEqual([expect.stringContaining(`never sends ${method},`)]);
});

test.each(['import { App } from "https://a.com/x"', 'await app.connect()', 'const total: number = 1'])(
  'a script that is no module cannot hold %j',
  async (code) => {
    const options = { html: `${PAGE}<script>${code}</script>`, csp: { resourceDomains: ['https://a.com'] } };
    expect(await warningsOf(options)).toEqual([expect.stringMatching(/type="module".*VIEW_BAD_SCRIPT/)]);
  },
);

test('the official library, with all that it bundles, gives no warning', async () => {
  const code = readFileSync(createRequire(import.meta.url).resolve('@modelcontextprotocol/ext-apps/app-with-deps'));
  expect(await warningsOf({ html: `<script type="module">${code}</script>` })).toEqual([]);
});

test("a page's script is not run", async () => {
  expect(await warningsOf({ html: `${PAGE}<script>globalThis.viewHasRun = true</script>` })).toEqual([]);
  expect(globalThis).not.toHaveProperty('viewHasRun');
});

test.each(['"/api/bills"', '`./bills/${id}`', "'/bills?all'"])('a page cannot fetch the path %s', async (path) => {
  const html = `${PAGE}<script>fetch(${path})</script>`;
  expect(await warningsOf({ html })).toEqual([expect.stringMatching(/Call a tool.*VIEW_NOT_BUNDLED/)]);
});

test('a fixed domain must be one that Claude takes', async () => {
  expect(await warningsOf({ domain: 'example.com' })).toEqual([expect.stringMatching(/function.*VIEW_DOMAIN/)]);
  expect(await warningsOf({ domain: `${'a1'.repeat(16)}.claudemcpcontent.com` })).toEqual([]);
});
