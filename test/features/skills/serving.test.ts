import { Catalog, type Context, defineModule, ErrorCode, OnRequest, Service } from 'ferrule';
import { skills } from 'ferrule/skills';
import { createTestChain } from 'ferrule/testing';
import { describe, expect, test } from 'vitest';
import { start } from '../../support/apps.js';
import { bootErrorOf } from '../../support/boot.js';
import { closing } from '../../support/clean-up.js';
import { folderWith } from '../../support/folders.js';
import { ERAS, MODERN } from '../../support/mcp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { startWatched } from '../../support/warnings.js';
import { clientOf, manifest, skillUris } from './helpers.js';

const LOGO = new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0, 0xff]);
const FILES = {
  'refunds/SKILL.md': manifest('refunds', 'license: MIT\nuser-invocable: false\n'),
  'refunds/logo.png': LOGO,
  'refunds/scripts/run.ts': 'run();',
  'review/SKILL.md': manifest('review'),
};
const INVALID = { code: ErrorCode.invalidParams };

describe.each(ERAS)('in %s', (protocolVersion) => {
  test('the official client lists, gets, reads and verifies', async () => {
    const client = await clientOf(folderWith(FILES), protocolVersion);
    const { skills: listed, ttlMs } = await client.list();
    expect(ttlMs).toBe(protocolVersion === MODERN ? 0 : undefined);
    expect(listed.map(({ frontmatter }) => frontmatter)).toEqual([
      { name: 'refunds', description: 'On refunds', license: 'MIT', 'user-invocable': false },
      { name: 'review', description: 'On review' },
    ]);
    const { skill } = await client.get('skill://refunds/SKILL.md');
    expect(skill).toEqual(listed[0]);
    expect(await client.read(skill)).toMatchObject({ body: 'Do it.\n', mimeType: 'text/markdown', verified: true });
    expect(await client.read(skill, 'logo.png')).toMatchObject({ bytes: LOGO, mimeType: 'image/png' });
    expect(await client.read(skill, 'scripts/run.ts')).toMatchObject({ text: 'run();', mimeType: 'text/plain' });
  });

  test('a directory gives its own children', async () => {
    const client = await clientOf(folderWith(FILES), protocolVersion);
    expect((await client.readDirectory('skill://refunds')).resources).toMatchObject([
      { uri: 'skill://refunds/SKILL.md' },
      { uri: 'skill://refunds/logo.png', name: 'logo.png', mimeType: 'image/png', size: 6 },
      { uri: 'skill://refunds/scripts', name: 'scripts', mimeType: 'inode/directory' },
    ]);
    expect((await client.readDirectory('skill://refunds/scripts/')).resources).toMatchObject([{ name: 'run.ts' }]);
  });

  test('what is no skill or no directory is refused', async () => {
    const app = await start({ imports: [skills(folderWith(FILES))] }, { protocolVersion });
    const others = ['skill://refund', 'skill://refunds/logo.png', 'skill://%', 'file:///refunds', '', 7, undefined];
    for (const uri of [...others, 'skill://refunds'])
      await expect(app.request('skills/get', { uri } as any)).rejects.toMatchObject(INVALID);
    for (const uri of [...others, 'skill://refunds/SKILL.md', 'skill://refunds/..'])
      await expect(app.request('resources/directory/read', { uri } as any)).rejects.toMatchObject(INVALID);
    await expect(app.request('skills/list', { cursor: 'lost' })).rejects.toMatchObject(INVALID);
  });

  test('a client without the extension sees each SKILL.md as a resource', async () => {
    const { app, lines } = await startWatched({ imports: [skills(folderWith(FILES))] }, { protocolVersion });
    expect((await app.request('resources/list', {})).resources).toEqual([
      { uri: 'skill://refunds/SKILL.md', name: 'refunds', description: 'On refunds', mimeType: 'text/markdown' },
      { uri: 'skill://review/SKILL.md', name: 'review', description: 'On review', mimeType: 'text/markdown' },
    ]);
    expect(lines()).toEqual([]);
  });

  test("a module's guard hides its skills whole, and leaves the others", async () => {
    @Service()
    class Staff {
      canActivate = (ctx: Context) => ctx.auth?.subject === 'staff';
    }
    const open = skills(folderWith({ 'help/SKILL.md': manifest('help') }));
    const imports = [defineModule({ guards: [Staff], imports: [skills(folderWith(FILES))] }), open];
    const as = (subject: string) => start({ imports }, { protocolVersion, auth: { subject } });

    expect(await skillUris(await as('staff'))).toHaveLength(3);
    const guest = await as('guest');
    expect(await skillUris(guest)).toEqual(['skill://help/SKILL.md']);
    await expectHidden(guest, 'refunds', 'scripts/run.ts');
  });
});

async function expectHidden(app: any, path: string, file: string) {
  const uri = `skill://${path}/SKILL.md`;
  await expect(app.request('skills/get', { uri })).rejects.toMatchObject(INVALID);
  await expect(app.request('skills/list', { cursor: uri })).rejects.toMatchObject(INVALID);
  await expect(app.request('resources/directory/read', { uri: `skill://${path}` })).rejects.toMatchObject(INVALID);
  for (const name of ['SKILL.md', 'SKILL%2Emd', file])
    await expect(app.readResource(`skill://${path}/${name}`)).rejects.toThrow(/not found/);
}

test('disabling the resource of a SKILL.md hides its skill, also inside another', async () => {
  const inner = { 'refunds/cash/SKILL.md': manifest('cash'), 'refunds/cash/till.txt': 'Till' };
  const app = await start({ imports: [skills(folderWith({ ...FILES, ...inner }))] });
  const catalog = app.get(Catalog);
  catalog.disable('skill://refunds/cash/SKILL.md', 'resource');
  expect(await skillUris(app)).toEqual(['skill://refunds/SKILL.md', 'skill://review/SKILL.md']);
  await expectHidden(app, 'refunds/cash', 'till.txt');
  const { resources } = await app.request('resources/directory/read', { uri: 'skill://refunds' });
  expect(resources.map(({ name }) => name)).toEqual(['SKILL.md', 'logo.png', 'scripts']);

  catalog.enable('skill://refunds/cash/SKILL.md', 'resource');
  catalog.disable('skill://refunds/SKILL.md', 'resource');
  await expectHidden(app, 'refunds', 'logo.png');
  expect((await app.readResource('skill://refunds/cash/till.txt')).contents).toMatchObject([{ text: 'Till' }]);
});

test("the app's handlers see the extension's methods, and may edit what they get", async () => {
  const heard: string[] = [];
  @Service()
  class Policy {
    @OnRequest('*', { protocol: 'mcp' })
    audit(_params: any, ctx: Context, next: any) {
      heard.push(ctx.method);
      return next();
    }

    @OnRequest('skills/list', { protocol: 'mcp' })
    async first(_params: any, _ctx: Context, next: any) {
      const page = await next();
      page.skills[0].uri += '!';
      return { ...page, skills: page.skills.slice(0, 1) };
    }
  }
  const app = await start({ imports: [skills(folderWith(FILES))], providers: [Policy] });
  await skillUris(app);
  expect(await skillUris(app)).toEqual(['skill://refunds/SKILL.md!']);
  expect(heard).toContain('skills/list');
});

test('a long list comes in pages', async () => {
  const names = Array.from({ length: 201 }, (_, index) => `s${1000 + index}`);
  const client = await clientOf(folderWith(Object.fromEntries(names.map((n) => [`${n}/SKILL.md`, manifest(n)]))));
  expect((await client.list()).skills.map(({ frontmatter }) => frontmatter.name)).toEqual(names);
  expect((await client.list({ cursor: '' })).skills).toHaveLength(100);
});

test('an agent is told of the extension, and reads a skill through the bridge', async () => {
  const chain = await closing(
    createTestChain(moduleOf({ imports: [skills(folderWith(FILES))] }), {
      async agent({ request, readResource, say }) {
        const { capabilities } = await request('server/discover', {});
        expect(capabilities.extensions).toMatchObject({ 'io.modelcontextprotocol/skills': { directoryRead: true } });
        const [{ resources }] = (await request('skills/list', {})).skills;
        await say(((await readResource(resources[2].uri)).contents[0] as any).text);
      },
    }),
  );
  expect((await chain.prompt('Go')).text).toBe('run();');
});

test('two folders may not serve one URI', async () => {
  const imports = [skills(folderWith(FILES)), skills(folderWith(FILES))];
  expect((await bootErrorOf(() => start({ imports }))).problems).toMatchObject([{ code: 'DUPLICATE_NAME' }]);
});
