// Commit 5c952c9 wrote format-1/audit.jsonl, from the rules and the requests beside it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createTestChain, type ScriptedAgent } from 'ferrule/testing';
import { expect, it } from 'vitest';
import { closing } from '../../test/support/clean-up.js';
import { folderWith } from '../../test/support/folders.js';
import { AppModule } from './app.module.js';
import { Files } from './files.js';

const stored = (name: string) => fileURLToPath(new URL(`format-1/${name}`, import.meta.url));
const entriesIn = (log: string) => (readFileSync(log, 'utf8').match(/.+/g) ?? []).map((line) => JSON.parse(line));
const earlier = entriesIn(stored('audit.jsonl'));

async function turnOf(agent: (agent: ScriptedAgent) => Promise<void>) {
  const log = join(folderWith({ log: readFileSync(stored('audit.jsonl')) }), 'log');
  const providers = [{ provide: Files, useValue: new Files(log, stored('rules.json')) }];
  const editor = {
    'fs/read_text_file': { content: '' },
    'fs/write_text_file': {},
    'terminal/create': { terminalId: 't1' },
  };
  const chain = await closing(createTestChain(AppModule, { agent, editor, providers, permissions: 'allow' }));
  await chain.newSession({ cwd: earlier[0].cwd });
  return { ...(await chain.prompt('')), log };
}

it('shows an agent the whole of an earlier log', async () => {
  const { text } = await turnOf(async ({ callTool, say }) =>
    say(JSON.stringify((await callTool('audit_trail')).structuredContent)),
  );
  const { decisions, unreadableLines } = JSON.parse(text);
  expect(unreadableLines).toBe(0);
  expect(decisions.slice(0, -1)).toEqual(earlier.map(({ version: _v, session: _s, cwd: _c, ...decision }) => decision));
});

it('decides by earlier rules as was done then, and adds to the log in the same form', async () => {
  const options = ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
  const { log } = await turnOf(async ({ client, sessionId }) => {
    for (const [method, params] of JSON.parse(readFileSync(stored('requests.json'), 'utf8')))
      await client
        .request(method, { sessionId, ...params, ...(params.toolCall && { options }) })
        .catch(() => undefined);
  });
  const again = earlier.map((entry) => ({
    ...entry,
    time: expect.any(String),
    reason: entry.allowed ? entry.reason : expect.any(String),
  }));
  expect(entriesIn(log)).toEqual([...earlier, ...again]);
});
