import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { folderWith } from '../../test/support/folders.js';
import { checkout } from '../../test/support/paths.js';
import { runProcess } from '../../test/support/processes.js';

it('runs the notes as an MCP server and then as a proxy, and leaves nothing behind', async () => {
  const [, ...args] = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8')).scripts.demo.split(' ');
  const scratch = folderWith();
  const entries = () => [readdirSync(checkout), readdirSync(join(checkout, 'examples'), { recursive: true })];
  const before = entries();

  const env = { ...process.env, TMPDIR: scratch };
  const { code, stdout, stderr } = await runProcess([process.execPath, ...args], { env });
  expect(code, stderr).toBe(0);

  const [asServer, asProxy] = stdout.split('\n2. ');
  expect(asServer).toContain('server Created bread.md.');
  expect(asServer).toContain('"excerpt":"Feed the starter on Friday."');
  expect(asServer).toContain('server Invalid input: path');
  expect(asProxy).toContain('agent  My tools are: search, read, write, delete.');
  expect(asProxy).toContain('agent  Feed the starter on Friday.');
  expect(asProxy).toContain('dialog Delete bread.md? Allow.\n  agent  Deleted bread.md.');
  expect(asProxy).toMatch(/Left in the folder: shopping\.md\n$/);
  expect(readdirSync(scratch)).toEqual([]);
  expect(entries()).toEqual(before);
});
