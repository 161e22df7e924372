import { rmSync, writeFileSync } from 'node:fs';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import {
  getToolEntrypoints,
  getToolUiResourceUri,
  isToolVisibilityAppOnly,
  McpUiResourceMetaSchema,
  RESOURCE_MIME_TYPE,
} from '@modelcontextprotocol/ext-apps/app-bridge';
import { Exclude } from 'class-transformer';
import { IsInt } from 'class-validator';
import { Catalog, Content, type Context, mount, OnRequest, Prompt, Service, Tool, UseGuards } from 'ferrule';
import { AppOnly, View } from 'ferrule/apps';
import { toolSearch } from 'ferrule/search';
import { describe, expect, test } from 'vitest';
import { V1 } from '../../support/acp-messages.js';
import { listen, start } from '../../support/apps.js';
import { ERAS, textOf } from '../../support/mcp-messages.js';
import { classWith, type ModuleLike, moduleOf } from '../../support/modules.js';
import { officialClient } from '../../support/official-client.js';
import { withRawAgent } from '../../support/raw-acp.js';
import { startWatched } from '../../support/warnings.js';
import { fileWith, PAGE, viewer } from './pages.js';

const EXTENSIONS = { 'io.modelcontextprotocol/ui': { mimeTypes: [RESOURCE_MIME_TYPE] } };
const linksOf = async (app: any): Promise<string[]> => (await app.listTools()).map(getToolUiResourceUri);
const linkOf = async (module: ModuleLike) => (await linksOf(await start(module)))[0];
const pageAt = async (app: any, uri: string) => (await app.readResource(uri)).contents[0];

async function overHttp(module: ModuleLike, era: string) {
  return officialClient((await listen(module)).url, era);
}

async function throughTheBridge(module: ModuleLike, era: string) {
  const greeting = { ...V1, agentCapabilities: { mcpCapabilities: { http: true } } };
  const { newSession } = await withRawAgent(greeting, { module: moduleOf(module) });
  const [{ url, headers }] = (await newSession()).servers;
  const requestInit = { headers: { authorization: headers[0].value } };
  return officialClient(new StreamableHTTPClientTransport(new URL(url), { requestInit }), era);
}

async function throughAMount(module: ModuleLike, era: string) {
  const { url } = await listen(module);
  return overHttp({ imports: [mount({ url })] }, era);
}

describe.each(ERAS)('in %s', (era) => {
  const settings = {
    csp: { connectDomains: ['wss://api.example.com'], resourceDomains: ['https://*.example.com'] },
    permissions: { camera: {} },
    prefersBorder: false,
    availableDisplayModes: ['inline', 'pip'],
    preferredDisplayMode: 'pip',
  } as const;

  @Service()
  class Board {
    @Tool() @View({ html: PAGE, entrypoints: [{ type: 'global' }], ...settings }) showBoard() {
      return { cards: 2 };
    }
    @Tool() @AppOnly() move() {
      return 'Moved.';
    }
  }

  test.each([overHttp, throughTheBridge, throughAMount])(
    "the official helpers find a tool's view: %o",
    async (connect) => {
      const client = await connect([Board], era);
      expect(client.getServerCapabilities()!.extensions).toMatchObject(EXTENSIONS);
      const { tools } = await client.listTools();
      const [board, move] = ['showBoard', 'move'].map((name) => tools.find((tool) => tool.name === name)!);
      const uri = getToolUiResourceUri(board)!;
      expect(uri).toMatch(/^ui:\/\/showBoard\/[\da-f]{12}\.html$/);
      expect(board._meta).toEqual({
        ui: { resourceUri: uri, entrypoints: [{ type: 'global' }] },
        'ui/resourceUri': uri,
      });
      expect(getToolEntrypoints(board)).toEqual([{ type: 'global' }]);
      expect([board, move].map(isToolVisibilityAppOnly)).toEqual([false, true]);

      const view = { uri, mimeType: RESOURCE_MIME_TYPE, _meta: { ui: McpUiResourceMetaSchema.parse(settings) } };
      expect((await client.listResources()).resources).toMatchObject([view]);
      expect((await client.readResource({ uri })).contents).toEqual([{ ...view, text: PAGE }]);
      // This client declares no extension.
      expect(textOf(await client.callTool({ name: 'showBoard' }))).toBe('{"cards":2}');
      expect(textOf(await client.callTool({ name: 'move' }))).toBe('Moved.');
    },
  );

  test('empty content becomes the checked data, for a client without views alone', async () => {
    class Count {
      @IsInt() cards!: number;
      @Exclude() secret!: string;
    }
    @Service()
    class Quiet {
      @Tool({ output: Count }) @View({ html: PAGE }) quiet() {
        return Content.result({ content: [], structuredContent: { cards: 2, secret: 'x' }, _meta: { page: 1 } });
      }
      @Tool() @View({ html: PAGE }) worded() {
        return Content.result({ content: [Content.text('Two cards.')], structuredContent: { cards: 2 } });
      }
    }
    const plain = await start([Quiet], { protocolVersion: era });
    const host = await start([Quiet], { protocolVersion: era, clientCapabilities: { extensions: EXTENSIONS } });
    const data = { structuredContent: { cards: 2 }, _meta: { page: 1 } };
    expect(await plain.callTool('quiet')).toMatchObject({ ...data, content: [{ text: '{"cards":2}' }] });
    expect(await host.callTool('quiet')).toMatchObject({ ...data, content: [] });
    expect(textOf(await plain.callTool('worded'))).toBe('Two cards.');
  });
});

describe("a view's URI", () => {
  test('changes with its page and its settings, and with nothing else', async () => {
    const changes = [{}, { html: fileWith(PAGE) }, { html: `${PAGE} ` }, { prefersBorder: true }];
    const [first, ...others] = await Promise.all(changes.map((options) => linkOf([viewer(options)])));
    expect(others.map((uri) => uri === first)).toEqual([true, false, false]);
  });

  test("of an earlier release gives today's page", async () => {
    const uri = await linkOf([viewer()]);
    const html = `${PAGE}<p>New`;
    expect(await pageAt(await start([viewer({ html })]), uri)).toMatchObject({ uri, text: html });
  });

  test('is served under each name of its tool, and for each subclass', async () => {
    const Base = classWith(Tool({ name: 'a.b' }), Tool({ name: '1' }), View({ html: PAGE }));
    @Service({ prefix: 'Team-' })
    class Sub extends Base {}
    const app = await start([Base, Sub]);
    const links = await linksOf(app);
    expect(new Set(links).size).toBe(4);
    for (const uri of links) expect(await pageAt(app, uri)).toMatchObject({ uri, text: PAGE });
  });
});

describe("a view's file", () => {
  test('loses its BOM, and keeps all else', async () => {
    const text = `${PAGE}\r\n<p>Grüße, 世界 $& 🙂</p>\r\n`;
    const app = await start([viewer({ html: fileWith(`\uFEFF${text}`) })]);
    expect((await pageAt(app, (await linksOf(app))[0])).text).toBe(text);
  });

  test('is read again after an edit, and checked again', async () => {
    const html = fileWith(PAGE);
    const { app, codes } = await startWatched([viewer({ html })]);
    const [uri] = await linksOf(app);
    writeFileSync(html, `${PAGE}<img src="logo.png">`);
    expect((await pageAt(app, uri)).text).toContain('logo.png');
    expect(codes()).toEqual(['VIEW_NOT_BUNDLED']);
    rmSync(html);
    await expect(app.readResource(uri)).rejects.toThrow('my view.html does not exist');
  });
});

test('an origin is sent without its last slash', async () => {
  const app = await start([viewer({ csp: { resourceDomains: ['https://cdn.example.com/', 'data:'] } })]);
  const { _meta } = await pageAt(app, (await linksOf(app))[0]);
  expect(_meta.ui.csp).toEqual({ resourceDomains: ['https://cdn.example.com', 'data:'] });
});

test('a function chooses the domain for each caller', async () => {
  const Viewer = viewer({ domain: (ctx: Context) => ctx.headers?.['x-domain'] });
  for (const ui of [{ domain: 'a.example.com' }, {}]) {
    const app = await start([Viewer], { headers: ui.domain ? { 'x-domain': ui.domain } : {} });
    expect((await pageAt(app, (await linksOf(app))[0]))._meta.ui).toEqual(ui);
  }
});

describe('a view is hidden with its tool', () => {
  class AdminsOnly {
    canActivate = (ctx: Context) => ctx.headers?.role === 'admin';
  }
  @Service()
  class Pages {
    @Tool() @View({ html: PAGE }) @UseGuards(AdminsOnly) secret() {}
    @Tool() @View({ html: PAGE }) secretSanta() {}
  }
  const asAdmin = { headers: { role: 'admin' } };

  async function expectHidden(app: any) {
    const [secret, open] = await linksOf(await start([Pages], asAdmin));
    expect((await app.request('resources/list')).resources).toMatchObject([{ uri: open }]);
    expect(JSON.stringify(await app.request('resources/templates/list'))).not.toContain('ui://secret/');
    for (const uri of [secret, 'ui://secret/older.html'])
      await expect(app.readResource(uri)).rejects.toThrow(/not found/i);
    expect((await pageAt(app, open)).text).toBe(PAGE);
  }

  test('by a guard', async () => {
    await expectHidden(await start([Pages]));
    expect((await (await start([Pages], asAdmin)).request('resources/list')).resources).toHaveLength(2);
  });

  test('by the `tools` option', async () =>
    expectHidden(await start([Pages], { ...asAdmin, tools: { except: ['secret'] } })));

  test('by the catalog', async () => {
    const app = await start([Pages], asAdmin);
    app.get(Catalog).disable('secret');
    await expectHidden(app);
  });

  test('by a guard under tool search', async () =>
    expectHidden(await start({ imports: [toolSearch()], providers: [Pages] })));

  test('by a list handler', async () => {
    @Service()
    class Filter {
      @OnRequest('tools/list') async list(_params: unknown, _ctx: unknown, next: any) {
        return { tools: (await next()).tools.filter(({ name }: any) => name !== 'secret') };
      }
    }
    await expectHidden(await start([Pages, Filter], asAdmin));
  });
});

test('@AppOnly on a class marks its tools alone, and joins a view', async () => {
  @Service()
  @AppOnly()
  class Buttons {
    @Tool() @View({ html: PAGE }) press() {}
    @Prompt() help() {
      return '';
    }
  }
  const app = await start([Buttons]);
  expect((await app.listTools())[0]._meta!.ui).toEqual({ visibility: ['app'], resourceUri: expect.any(String) });
  expect((await app.request('prompts/list')).prompts[0]).not.toHaveProperty('_meta');
});
