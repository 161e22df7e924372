import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'ferrule';
import { redisBackend } from 'ferrule/redis';
import { expect, it } from 'vitest';
import { WorkshopModule } from '../support/fixtures/workshop.js';
import { folderWith } from '../support/folders.js';

it('refuses a shared backend without a secret', () => {
  const backend = redisBackend('redis://127.0.0.1:6379');
  expect(() => createServer(WorkshopModule, { backend })).toThrow(/options\.secret: is missing/);
});

it('refuses a URL in place of a backend', () => {
  expect(() => createServer(WorkshopModule, { backend: 'redis://127.0.0.1' as any })).toThrow(/Give redisBackend/);
});

it.each([undefined, '', 'localhost:6379', 'redis://', 'redis://127.0.0.1/staging', 'http://user:hush@127.0.0.1'])(
  'refuses the URL %s',
  (url) => {
    expect(() => redisBackend(url as string)).toThrow(/^redisBackend: needs a URL(?!.*hush)/);
  },
);

it.each([
  [[], 'ioredis and bullmq. Run `npm install ioredis bullmq`'],
  [['ioredis'], 'bullmq. Run `npm install bullmq`'],
])('names the peers that are missing beside %j', (installed, message) => {
  const folder = folderWith();
  for (const part of ['parts', 'backend/redis'])
    cpSync(new URL(`../../dist/${part}`, import.meta.url), join(folder, part), { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  for (const name of installed) {
    mkdirSync(join(folder, 'node_modules', name), { recursive: true });
    writeFileSync(join(folder, 'node_modules', name, 'index.js'), '');
  }
  const script = "(await import('./backend/redis/index.js')).redisBackend('redis://127.0.0.1')";
  const { stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', script], { cwd: folder, env: {} });
  expect(String(stderr)).toContain(`redisBackend needs ${message}`);
});
