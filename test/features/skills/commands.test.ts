import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { SkillsClient } from '@modelcontextprotocol/client/ext/skills';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { ferrule, folder, project } from '../../cli/helpers.js';
import { LEGACY } from '../../support/mcp-messages.js';
import { officialClient } from '../../support/official-client.js';
import { manifest } from './helpers.js';

const FILES = {
  'app.ts': `import { Module } from 'ferrule';
import { skills } from 'ferrule/skills';
@Module({ imports: [skills(new URL('./skills', import.meta.url))] }) export class AppModule {}`,
  'skills/pay/SKILL.md': manifest('pay'),
  'skills/pay/notes/rates.md': 'Rates',
};

test('check passes a good skill, and names the file of a bad one', async () => {
  expect(await ferrule(['check', 'app.ts', '--strict', '--start'], { cwd: project(FILES) })).toMatchObject({ code: 0 });
  const cwd = project({ ...FILES, 'skills/bill/SKILL.md': manifest('Bill') });
  const { code, stdout } = await ferrule(['check', 'app.ts', '--json'], { cwd });
  expect(code).toBe(1);
  expect(JSON.parse(stdout).errors).toEqual([
    { code: 'BAD_SKILL', where: join(cwd, 'skills/bill/SKILL.md'), message: expect.stringContaining('"Bill"') },
  ]);
});

test('a built program serves its skills without their source', { timeout: 120_000 }, async () => {
  const [cwd, program] = [project(FILES), join(folder(), 'app.mjs')];
  expect(await ferrule(['build', 'app.ts', '--out', program], { cwd })).toMatchObject({ code: 0, stderr: '' });
  rmSync(join(cwd, 'skills'), { recursive: true });
  const transport = new StdioClientTransport({ command: process.execPath, args: [program] });
  const client = new SkillsClient(await officialClient(transport, LEGACY));
  const [skill] = (await client.list()).skills;
  expect(await client.read(skill, 'notes/rates.md')).toMatchObject({ text: 'Rates', verified: true });
});

test('build does not copy what a link out of a skill leads to', { timeout: 120_000 }, async () => {
  const cwd = project({ ...FILES, 'secret.txt': 'Secret' });
  symlinkSync('../../secret.txt', join(cwd, 'skills/pay/link'));
  const { code, stderr } = await ferrule(['build', 'app.ts', '--out', 'out/app.mjs'], { cwd });
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/skills.pay.link is a link that leads out/);
  expect(existsSync(join(cwd, 'out'))).toBe(false);
});
