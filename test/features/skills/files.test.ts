import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { skills } from 'ferrule/skills';
import { describe, expect, test } from 'vitest';
import { start } from '../../support/apps.js';
import { bootErrorOf } from '../../support/boot.js';
import { folderWith } from '../../support/folders.js';
import { clientOf, manifest, skillUris } from './helpers.js';

/** Each fault of a folder, as its path there and the message. */
async function faultsOf(root: string, folder = root) {
  const { problems } = await bootErrorOf(() => skills(folder));
  expect(new Set(problems.map(({ code }) => code))).toEqual(new Set(['BAD_SKILL']));
  return problems.map(({ where, message }) => `${relative(root, where)} ${message}`);
}

const FOLDED = '---\nname: pay\ndescription: >\n  Pay a\n  bill\n---\nDo it.\n';

test.each([
  ['a BOM', `\uFEFF${FOLDED}`],
  ['CRLF', FOLDED.replaceAll('\n', '\r\n')],
  ['both', `\uFEFF${FOLDED.replaceAll('\n', '\r\n')}`],
  ['no body, and no last line end', FOLDED.replace('\nDo it.\n', '')],
  ['a rule in its body', `${FOLDED}\n---\nname: other\n---\n`],
  ['comments, quotes and spaces', '---\n# A note\nname: "pay"  \n\ndescription: "Pay a bill\\n"\n--- \n'],
])('a SKILL.md with %s is served as it is, with the same frontmatter', async (_what, text) => {
  const client = await clientOf(folderWith({ 'pay/SKILL.md': text }));
  const [skill] = (await client.list()).skills;
  expect(skill.frontmatter).toEqual({ name: 'pay', description: 'Pay a bill\n' });
  expect(Buffer.from((await client.read(skill)).bytes)).toEqual(Buffer.from(text));
});

test.each([`\n\r\n${FOLDED}`, FOLDED.replace('---', '--- \t')])(
  'blanks around the first line are dropped',
  async (text) => {
    const client = await clientOf(folderWith({ 'pay/SKILL.md': text }));
    expect((await client.read((await client.list()).skills[0])).text).toBe(FOLDED);
  },
);

test('every file can be read back, whatever its folder, name or encoding', async () => {
  const files = {
    'SKILL.md': manifest('pay'),
    'Q&A #1 (100%?).md': 'Questions',
    'a/b/c/{d}+é 日本.csv': '\uFEFFa;b\r\n',
    empty: '',
    'latin.txt': Buffer.from('café', 'latin1'),
    'notes/skill.md': 'Not a manifest',
    'wide.txt': Buffer.from('wide', 'utf16le'),
  };
  const entries = Object.entries(files);
  const client = await clientOf(folderWith(Object.fromEntries(entries.map(([n, c]) => [`My Team/é/pay/${n}`, c]))));
  const [skill] = (await client.list()).skills;
  expect(skill.uri).toBe('skill://My%20Team/%C3%A9/pay/SKILL.md');
  const read = await Promise.all((skill.resources as any[]).map(({ uri }) => client.read(skill, uri)));
  expect(new Set(read.map(({ bytes }) => Buffer.from(bytes)))).toEqual(new Set(entries.map(([, c]) => Buffer.from(c))));
});

test('a skill inside another is listed, and its files belong to both', async () => {
  const client = await clientOf(folderWith({ 'a/SKILL.md': manifest('a'), 'a/b/SKILL.md': manifest('b') }));
  const [outer, inner] = (await client.list()).skills;
  expect((await client.read(outer, 'b/SKILL.md')).text).toBe(manifest('b'));
  expect(inner).toMatchObject({ uri: 'skill://a/b/SKILL.md', resources: [{ uri: inner.uri }] });
});

test("the folder may be one skill's own, and a path or a URL", async () => {
  const path = join(folderWith({ 'pay/SKILL.md': manifest('pay') }), 'pay');
  for (const folder of [path, `${path}/`, relative('.', path), pathToFileURL(`${path}/`), pathToFileURL(path).href])
    expect(await skillUris(await start({ imports: [skills(folder)] }))).toEqual(['skill://pay/SKILL.md']);
});

test.each([undefined, '', new URL('https://example.com/skills')])('%s is no folder', async (folder: any) => {
  expect((await bootErrorOf(() => skills(folder))).problems).toMatchObject([{ code: 'BAD_OPTION' }]);
});

describe('what is never served', () => {
  const FILES = { 'secret.txt': 'Secret', 'pay/SKILL.md': manifest('pay'), 'pay/a.txt': 'A', 'pay-old/b.txt': 'B' };

  test('hidden files, leftovers, and what lies outside the skill', async () => {
    const left = ['.env', '.git/config', 'node_modules/x/index.js', '__pycache__/a.pyc', 'Thumbs.db'];
    const root = folderWith({ ...FILES, ...Object.fromEntries(left.map((name) => [`pay/${name}`, 'Secret'])) });
    const app = await start({ imports: [skills(root)] });
    const { skill } = await app.request('skills/get', { uri: 'skill://pay/SKILL.md' });
    expect(skill.resources.map(({ uri }) => uri)).toEqual(['skill://pay/SKILL.md', 'skill://pay/a.txt']);
    for (const name of [...left, '../secret.txt', '%2E%2E%2Fsecret.txt', '..\\secret.txt', `${root}/secret.txt`])
      await expect(app.readResource(`skill://pay/${name}`)).rejects.toThrow(/not found|must not hold/);
    await expect(app.readResource('skill://secret.txt')).rejects.toThrow(/not found/);
  });

  test.each(['../secret.txt', '..', '../pay-old', '../pay-old/b.txt', '../via'])('a link to %s', async (target) => {
    const root = folderWith(FILES);
    symlinkSync('secret.txt', join(root, 'via'));
    symlinkSync(target, join(root, 'pay/link'));
    expect(await faultsOf(root)).toEqual([expect.stringMatching(/^pay.link is a link that leads out/)]);
  });

  test('a SKILL.md that is such a link', async () => {
    const root = folderWith({ 'elsewhere.md': manifest('pay'), 'pay/a.txt': 'A' });
    symlinkSync('../elsewhere.md', join(root, 'pay/SKILL.md'));
    expect(await faultsOf(root)).toEqual([expect.stringMatching(/SKILL.md is a link that leads out/)]);
  });

  test("a link that takes a file's place later", async () => {
    const root = folderWith(FILES);
    const app = await start({ imports: [skills(root)] });
    rmSync(join(root, 'pay/a.txt'));
    symlinkSync('../secret.txt', join(root, 'pay/a.txt'));
    expect((await app.readResource('skill://pay/a.txt')).contents).toMatchObject([{ text: 'A' }]);
  });
});

test('a link to a whole skill, or within one, is followed', async () => {
  const root = folderWith({ 'repo/SKILL.md': manifest('pay'), 'repo/v2/a.txt': 'A', 'skills/README.md': '' });
  symlinkSync('../repo', join(root, 'skills/pay'));
  symlinkSync('v2', join(root, 'repo/latest'));
  const app = await start({ imports: [skills(join(root, 'skills'))] });
  expect((await app.readResource('skill://pay/latest/a.txt')).contents).toMatchObject([{ text: 'A' }]);
});

test.each([
  ['.', /is a link to a folder that holds it/],
  ['gone', /does not exist/],
  ['link', /cannot be read: ELOOP/],
])('a link to %s is a boot error', async (target, fault) => {
  const root = folderWith({ 'pay/SKILL.md': manifest('pay') });
  symlinkSync(target, join(root, 'pay/link'));
  expect(await faultsOf(root)).toEqual([expect.stringMatching(fault)]);
});

test.each<[string | Buffer, RegExp]>([
  ['# Pay', /has no frontmatter/],
  [`---${'\n'.repeat(16e6)}`, /has no frontmatter/],
  ['---\nname: pay\n', /has no frontmatter/],
  ['---\n- pay\n---\n', /has frontmatter without fields/],
  [Buffer.from(`\uFEFF${manifest('pay')}`, 'utf16le'), /is not UTF-8/],
  [Buffer.from(manifest('pay', 'by: José\n'), 'latin1'), /is not UTF-8/],
  ['---\nname: pay\ndescription: Use when: asked\n---\n', /bad YAML in line 3: .*quotes/],
  [manifest('pay', 'name: pay\n'), /bad YAML in line 4: duplicate/],
  [manifest('pay', 'a: &x 1\nb: *x\n'), /bad YAML.*alias/i],
  ['---\ndescription: Pay\n---\n', /no text as its `name`/],
  ...['Pay', 'pay_it', '-pay', 'pay--it', 'p'.repeat(65)].map((name) => [manifest(name), /Use 1 to 64/] as any),
  [manifest('paying'), /"paying", but its folder is "pay"/],
  ['---\nname: pay\n---\n', /no text as its `description`/],
  ['---\nname: pay\ndescription: " "\n---\n', /no text as its `description`/],
  [`---\nname: pay\ndescription: ${'a'.repeat(1025)}\n---\n`, /1025 characters in its `description`/],
  [manifest('pay', `compatibility: ${'a'.repeat(501)}\n`), /501 characters in its `compatibility`/],
  [manifest('pay', 'metadata: none\n'), /`metadata` that is no mapping/],
  [manifest('pay', 'metadata:\n  version: 1.0\n'), /`metadata.version`. Put the value in quotes/],
  [manifest('pay', 'cost: .inf\n'), /cannot read from JSON/],
  [manifest('pay', '__proto__: 1\n'), /cannot read from JSON/],
])('bad SKILL.md %# is refused, with its cause', async (text, fault) => {
  const faults = await faultsOf(folderWith({ 'pay/SKILL.md': text }));
  expect(faults).toEqual([expect.stringMatching(fault)]);
  expect(faults[0]).toMatch(/^pay.SKILL.md /);
});

test('the faults of all skills are reported together', async () => {
  const root = folderWith({ 'a/skill.md': '', 'b/SKILL.md.txt': '', 'c/SKILL.md': '', 'd/SKILL.md/e': '' });
  const faults = [
    /^a.skill.md is misnamed/,
    /^b.SKILL.md.txt is misnamed/,
    /^d.SKILL.md is a folder/,
    /^c.SKILL.md has no/,
  ];
  expect(await faultsOf(root)).toEqual(faults.map((fault) => expect.stringMatching(fault)));
});

test.each([
  ['docs', /holds no skill/],
  ['docs/a.md', /is not a folder/],
  ['gone', /does not exist/],
])('skills(%j) is a boot error', async (name, fault) => {
  const root = folderWith({ 'docs/a.md': '' });
  expect(await faultsOf(root, join(root, name))).toEqual([expect.stringMatching(fault)]);
});

test('a skill may have 512 files and 16 MiB, and no more', async () => {
  const text = `---\nname: pay\ndescription: ${'😀'.repeat(1024)}\n---\n`;
  const others = Array.from({ length: 510 }, (_, index) => [`pay/${index}`, '']);
  const large = Buffer.alloc(16 * 2 ** 20 - Buffer.byteLength(text));
  const root = folderWith({ 'pay/SKILL.md': text, 'pay/large': large, ...Object.fromEntries(others) });
  expect(() => skills(root)).not.toThrow();
  writeFileSync(join(root, 'pay/0'), 'a');
  expect(await faultsOf(root)).toEqual([expect.stringMatching(/^pay has over 16 MiB/)]);
  writeFileSync(join(root, 'pay/0'), '');
  writeFileSync(join(root, 'pay/more'), '');
  expect(await faultsOf(root)).toEqual([expect.stringMatching(/^pay has over 512 files/)]);
});
