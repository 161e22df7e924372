import { readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import * as terminal from '../../src/cli/terminal.js';
import { trace } from '../../src/cli/commands/trace.js';
import { folder, sample } from './helpers.js';

const [ours, rust] = ['format-1.jsonl', 'rust.jsons'].map((name) => readFileSync(sample(name), 'utf8')) as [
  string,
  string,
];

beforeEach(() => {
  for (const name of ['print', 'note'] as const) vi.spyOn(terminal, name).mockReturnValue();
});

/** What the page of a trace draws. */
function draw(text: string) {
  const cwd = folder({ 'trace.jsonl': text });
  trace(join(cwd, 'trace.jsonl'), {});
  const page = readFileSync(join(cwd, 'trace.html'), 'utf8');
  return JSON.parse(/type="application\/json">(.*?)<\/script>/s.exec(page)![1]!);
}

// Every later release must open this file. Add a sample for a new format, and leave this one as it is.
test('opens format 1', () => {
  const { lanes, sessions, rows } = draw(ours);
  expect({ lanes, sessions }).toEqual({
    lanes: ['client', 'guardrail', 'bridge', 'coder'],
    sessions: ['session-1', 'session-2'],
  });
  expect(rows.flatMap((row: any) => row.payloads)).toHaveLength(ours.trim().split('\n').length);
  const text = 'The rules here forbid deleting files, so I left build/ as it is.';
  expect(rows.filter((row: any) => row.kind === 'chunks')).toMatchObject([3, 2, 1].map((from) => ({ from, text })));
  expect(new Set(rows.filter((row: any) => !row.session).map((row: any) => row.label))).toEqual(
    new Set(['initialize']),
  );
  expect(rows.at(-1)).toMatchObject({
    kind: 'error',
    label: 'session/prompt',
    summary: 'The model is overloaded',
    session: 'session-2',
  });
});

test("opens the Rust conductor's format, where ids repeat and sessions are not marked", () => {
  const { lanes, rows } = draw(rust);
  expect(lanes).toEqual(['Client', 'Proxy(0)', 'Agent']);
  expect(rows.map(({ kind, label, tookMs, session }: any) => [kind, label, tookMs, session])).toEqual([
    ['request', 'session/new', 12, 's'],
    ['request', 'session/new', 10, 's'],
    ['request', 'mcp tools/list', 3, undefined],
    ['error', 'mcp tools/list', 3, undefined],
    ['response', 'session/new', 10, 's'],
    ['response', 'session/new', 12, 's'],
    ['chunks', 'agent_message_chunk', 10, 's'],
  ]);
});

test('folds no chunks across another message of their session', () => {
  const lines = rust.trim().split('\n');
  const plan = lines[6]!.replace('agent_message_chunk', 'plan');
  const texts = (between: string) => draw([lines[6], between, lines[7]].join('\n')).rows.map((row: any) => row.text);
  expect(texts(plan)).toEqual(['Grüß', undefined, ' dich']);
  expect(texts(plan.replace('"s"', '"other"'))).toEqual(['Grüß dich', undefined]);
});

test('keeps the order of the lanes in the tail of a trace', () => {
  expect(draw(rust.split('\n').slice(4).join('\n')).lanes).toEqual(['Client', 'Proxy(0)', 'Agent']);
});

test('reads a byte order mark, CRLF and blank lines', () => {
  expect(draw(`\uFEFF${rust.replaceAll('\n', '\r\n\r\n')}`)).toEqual(draw(rust));
});

test('names a line that was cut short, and draws the rest', () => {
  expect(draw(`${rust}{"type":"requ`)).toEqual({ ...draw(rust), warning: 'Left out what is no trace event: line 9.' });
});

test.each([
  ['', 'is empty'],
  ['{\n  "type": "request"\n}', 'holds no trace events'],
  [ours.replace('"v":1', '"v":99'), ':1 is in trace format 99, which is newer. Update ferrule.'],
])('refuses what it cannot draw (%#)', (text, message) => expect(() => draw(text)).toThrow(message));

test('neither replaces the trace nor reads one past the limit, and keeps the page private', () => {
  const cwd = folder({ 'trace.jsonl': rust });
  const file = join(cwd, 'trace.jsonl');
  expect(() => trace(file, { output: file })).toThrow('would replace the trace');
  trace(file, {});
  expect(statSync(join(cwd, 'trace.html')).mode).toBe(statSync(file).mode & ~0o077);
  truncateSync(file, 64 * 2 ** 20 + 1);
  expect(() => trace(file, {})).toThrow('is over 64 MiB');
});
