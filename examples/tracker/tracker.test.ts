import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createTestApp, type TestAppOptions } from 'ferrule/testing';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { DATA_DIR, IssueStore } from './store.js';
import { TrackerModule } from './tracker.js';

let folder: string;
beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), 'tracker-'));
  return () => rm(folder, { recursive: true });
});

/** Each user gets an app of their own on the same folder, as if each had reached another replica. */
async function signIn(subject: string, options: TestAppOptions = {}, scopes = ['issues:read', 'issues:write']) {
  const providers = [{ provide: DATA_DIR, useValue: folder }];
  const app = await createTestApp(TrackerModule, { providers, auth: { subject, scopes }, ...options });
  onTestFinished(() => app.close());
  const data = async (name: string, input = {}): Promise<any> => (await app.callTool(name, input)).structuredContent;
  const text = async (name: string, input = {}) => ((await app.callTool(name, input)).content[0] as any).text;
  return { app, data, text };
}

test('what one user files, another finds, closes and counts', async () => {
  const [alice, bob] = [await signIn('alice'), await signIn('bob')];
  const { id } = await alice.data('file', { title: 'Crash', body: 'On START-UP' });
  await Promise.all([alice.data('file', { title: 'Typo' }), bob.data('file', { title: 'Slow' })]);
  expect(await bob.data('search', { text: 'start-up' })).toMatchObject({ total: 1, issues: [{ id, author: 'alice' }] });
  await bob.text('setStatus', { id, status: 'closed' });
  expect(await alice.data('search', { status: 'open', limit: 1 })).toMatchObject({ total: 2, issues: [{}] });
  expect((await alice.data('report')).authors).toEqual([
    { author: 'alice', open: 1, closed: 1 },
    { author: 'bob', open: 1, closed: 0 },
  ]);
});

test('a reader cannot write', async () => {
  const reader = await signIn('carol', {}, ['issues:read']);
  await expect(reader.data('file', { title: 'No' })).rejects.toThrow('this needs issues:write');
});

test.each(['2026-07-28', '2025-11-25'])('a delete needs the author and a yes (%s)', async (protocolVersion) => {
  const user = (name: string, confirm: boolean) => signIn(name, { protocolVersion, confirm });
  const alice = await user('alice', true);
  const { id } = await alice.data('file', { title: 'Mine' });
  expect(await (await user('bob', true)).text('remove', { id })).toContain('Only its author');
  expect(await (await user('alice', false)).text('remove', { id })).toBe('Kept.');
  expect(await alice.text('remove', { id })).toBe('Deleted.');
  await expect(alice.app.readResource(`issue://${id}`)).rejects.toThrow('not found');
});

test('a late write does not bring a deleted issue back', async () => {
  const store = new IssueStore(folder);
  const issue = await store.create({ title: 'Gone', body: '', author: 'alice' });
  await store.delete(issue.id);
  expect(await store.save(issue)).toBe(false);
  expect(await store.ids()).toEqual([]);
});

test('an id cannot be a path', async () => {
  const alice = await signIn('alice');
  expect(await alice.text('remove', { id: '..' })).toContain('UUID');
});

test('a file in a later format is refused, and left as it is', async () => {
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const alice = await signIn('alice', { logger });
  const { id } = await alice.data('file', { title: 'Old' });
  const path = join(folder, id, 'issue.json');
  expect(JSON.parse(await readFile(path, 'utf8')).format).toBe(1);
  await writeFile(path, '{"format":2}');
  expect(await alice.text('setStatus', { id, status: 'closed' })).toContain('stored in format 2');
  expect(await readFile(path, 'utf8')).toBe('{"format":2}');
});
