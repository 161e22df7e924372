import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { PAGE } from '../features/apps/pages.js';
import { MODERN } from '../support/mcp-messages.js';
import { officialClient } from '../support/official-client.js';
import { ferrule, folder, project } from './helpers.js';

const appWith = (members: string, moduleOptions = '') => `
import { Module, Resource, Service, Tool } from 'ferrule';
import { View } from 'ferrule/apps';
@Service() class Pages { ${members} }
@Module({ providers: [Pages], ${moduleOptions} }) export class AppModule {}`;
const WITH_VIEW = appWith(`@Tool() @View({ html: new URL('./ui/page.html', import.meta.url) }) show() {}`);

async function check(files: Record<string, string>, ...flags: string[]) {
  const args = ['check', 'app.ts', '--json', '--strict', '--ignore', 'NO_DESCRIPTION,NO_FIELD_DESCRIPTION', ...flags];
  const { code, stdout } = await ferrule(args, { cwd: project(files) });
  const { errors, warnings } = JSON.parse(stdout);
  return { code, found: [...errors, ...warnings].map(({ where, code }: any) => `${where} ${code}`) };
}

test('check finds a page that is missing or not bundled, without starting the app', async () => {
  expect(await check({ 'app.ts': WITH_VIEW })).toEqual({ code: 1, found: ['Pages.show BAD_OPTION'] });
  const files = { 'app.ts': WITH_VIEW, 'ui/page.html': '<script src="main.ts"></script>' };
  expect(await check(files)).toEqual({ code: 1, found: ['Pages.show VIEW_NOT_BUNDLED'] });
});

test.each([[[]], [['--start']]])('check %j finds nothing in a sound view', async (flags) => {
  const files = { 'app.ts': WITH_VIEW, 'ui/page.html': PAGE };
  expect(await check(files, ...flags)).toEqual({ code: 0, found: [] });
});

test('check finds the mistakes in links that were written by hand', async () => {
  const members = `
    @Resource('ui://good/{name}', { mimeType: 'text/html;profile=mcp-app' }) good() { return ''; }
    @Resource('ui://plain', { mimeType: 'text/html' }) plain() { return ''; }
    @Tool({ meta: { ui: { resourceUri: 'ui://good/a' } } }) sound() {}
    @Tool({ meta: { ui: { resourceUri: 'https://example.com' } } }) web() {}
    @Tool({ meta: { 'ui/resourceUri': 'ui://gone' } }) gone() {}
    @Tool({ meta: { ui: { resourceUri: 'ui://plain' } } }) typed() {}
    @Tool({ meta: { ui: { resourceUri: 'ui://good/a', csp: {} } } }) policy() {}
    @Tool({
      input: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
      meta: { ui: { resourceUri: 'ui://good/a', entrypoints: [{ type: 'global' }] } },
    }) opened(_: object) {}`;
  const declared = await check({ 'app.ts': appWith(members, `extensions: { 'io.modelcontextprotocol/ui': {} }`) });
  expect(declared.found).toEqual([
    'Pages.web VIEW_URI',
    'Pages.gone VIEW_NOT_SERVED',
    'Pages.typed VIEW_MIME_TYPE',
    'Pages.policy VIEW_SETTING_ON_TOOL',
    'Pages.opened VIEW_NEEDS_INPUT',
  ]);
  expect((await check({ 'app.ts': appWith(members) })).found).toContain('Pages.sound VIEW_NO_EXTENSION');
});

test('a built program serves its view once the project is gone', async () => {
  const cwd = project({ 'app.ts': WITH_VIEW, 'ui/page.html': PAGE });
  const program = join(folder(), 'app.mjs');
  expect((await ferrule(['build', 'app.ts', '--out', program], { cwd })).stdout).toContain(join('ui', 'page.html'));
  rmSync(join(cwd, 'ui'), { recursive: true });
  const client = await officialClient(new StdioClientTransport({ command: process.execPath, args: [program] }), MODERN);
  const uri = (await client.listTools()).tools[0]._meta!['ui/resourceUri'] as string;
  expect((await client.readResource({ uri })).contents).toMatchObject([{ text: PAGE }]);
});
