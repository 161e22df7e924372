import { chmodSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder, sample } from '../helpers.js';
import { causes, draw, drawFile, jsonLines, trace, sampleText } from './drawing.js';

const [ours, rust] = ['format-1.jsonl', 'rust.jsons'].map((name) => readFileSync(sample(name), 'utf8')) as [
  string,
  string,
];

// Every later release must open these files. Add a sample for a new format, and leave them as they are.
test('opens format 1', () => {
  const { runs, rows } = draw(ours);
  expect(runs).toMatchObject([{ lanes: ['client', 'guardrail', 'bridge', 'coder'] }]);
  expect(new Set(rows.map((row: any) => row.session))).toEqual(new Set([undefined, 'session-1', 'session-2']));
  const text = 'The rules here forbid deleting files, so I left build/ as it is.';
  expect(rows.filter((row: any) => row.kind === 'chunks')).toMatchObject([3, 2, 1].map((from) => ({ from, text })));
  expect(new Set(rows.filter((row: any) => !row.session).map((row: any) => row.label))).toEqual(
    new Set(['initialize']),
  );
  expect(rows.at(-1)).toMatchObject({
    outcome: 'failed',
    label: 'session/prompt',
    summary: 'The model is overloaded',
    session: 'session-2',
  });
});

test.each(['format-1.jsonl', 'format-1-runs.jsonl', 'codex.jsonl.gz'])('keeps every payload of %s', (name) => {
  const text = sampleText(name);
  const { rows, payloads, warning } = draw(text);
  const events = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const written = events
    .filter(({ type }) => type !== 'start')
    .map((event) => JSON.stringify(event.params ?? event.payload));
  expect(rows.flatMap((row: any) => row.payloads.map((index: number) => payloads[index])).sort()).toEqual(
    written.sort(),
  );
  expect(warning).toBeUndefined();
});

test('in format 1, sets apart a later run and a nested one, and finds the request that nobody answered', () => {
  const { runs, rows } = draw(sampleText('format-1-runs.jsonl'));
  expect(runs.map(({ lanes }: any) => lanes.at(-1))).toEqual(['node bin.js (3)', 'node bin.js (3)', 'successor']);
  expect([0, 1, 2].map((run) => rows.filter((row: any) => row.run === run).length)).toEqual([47, 18, 18]);
  expect(causes(rows)).toEqual(['unanswered session/list', 'failed mcp tools/call']);
});

test("opens the Rust conductor's format, where ids repeat and sessions are not marked", () => {
  const { runs, rows } = draw(rust);
  expect(causes(rows)).toEqual(['failed mcp tools/list']);
  expect(runs[0].lanes).toEqual(['Client', 'Proxy(0)', 'Agent']);
  expect(rows.map(({ kind, label, tookMs, session }: any) => [kind, label, tookMs, session])).toEqual([
    ['request', 'session/new', 12, 's'],
    ['request', 'session/new', 10, 's'],
    ['request', 'mcp tools/list', 3, undefined],
    ['response', 'mcp tools/list', 3, undefined],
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
  expect(draw(rust.split('\n').slice(4).join('\n')).runs[0].lanes).toEqual(['Client', 'Proxy(0)', 'Agent']);
});

test('reads a byte order mark, CRLF and blank lines', () => {
  expect(draw(`\uFEFF${rust.replaceAll('\n', '\r\n\r\n')}`)).toEqual(draw(rust.replaceAll('\n', '\n\n')));
});

test('names a line that was cut short, and draws the rest', () => {
  expect(draw(`${rust}{"type":"requ`)).toEqual({ ...draw(rust), warning: 'Left out what is no trace event: line 9.' });
});

test.each([
  ['', 'is empty'],
  ['{\n  "type": "request"\n}', 'holds no trace events'],
  [ours.replace('"v":1', '"v":99'), ':1 is in trace format 99, which is newer. Update ferrule.'],
])('refuses what it cannot draw (%#)', (text, message) => expect(() => draw(text)).toThrow(message));

test('a run lasts until its last chunk, though that is folded into an earlier row', () => {
  const params = { sessionId: 's', update: { sessionUpdate: 'agent_message_chunk', content: { text: 'a' } } };
  const chunk = (ts: number) => ({
    type: 'notification',
    ts,
    from: 'agent',
    to: 'client',
    method: 'session/update',
    params,
  });
  expect(draw(jsonLines([0, 0.397, 7].map(chunk)))).toMatchObject({ runs: [{ ms: 7000 }], rows: [{ text: 'aaa' }] });
});

test('shortens the images of a trace that was recorded whole and is too long to draw so', () => {
  const params = { prompt: [{ type: 'image', data: 'QUJD'.repeat(5_500_000) }] };
  const hop = (at: number) => ({
    v: 1,
    type: 'request',
    ts: at,
    from: `c${at}`,
    to: `c${at + 1}`,
    id: `r-${at}`,
    method: 'session/prompt',
    params,
  });
  const { rows, payloads } = draw(jsonLines([0, 1, 2, 3].map(hop)));
  expect(rows).toMatchObject(Array(4).fill({ isShortened: true }));
  expect(payloads).toEqual([expect.stringMatching(/^.{200,400}shortened from 22000000 characters.{0,40}}]}$/)]);
});

test('neither replaces the trace nor reads one past the limit', () => {
  const file = join(folder({ 'trace.jsonl': rust }), 'trace.jsonl');
  expect(() => trace(file, { output: file })).toThrow('would replace the trace');
  truncateSync(file, 256 * 2 ** 20 + 1);
  expect(() => trace(file, {})).toThrow('is over 256 MiB. Draw its end, as cut by `tail -c 50000000`.');
});

test('makes the page private though it was there before, and names a missing folder', () => {
  const cwd = folder({ 'trace.jsonl': rust, 'trace.html': 'old'.repeat(100_000) });
  const [file, page] = [join(cwd, 'trace.jsonl'), join(cwd, 'trace.html')];
  chmodSync(page, 0o644);
  drawFile(file);
  expect(statSync(page).mode & 0o777).toBe(0o600);
  expect(readFileSync(page, 'utf8')).toMatch(/<\/html>\n$/);
  expect(() => trace(file, { output: join(cwd, 'no', 'page.html') })).toThrow(
    `page.html cannot be written: the folder ${join(cwd, 'no')} does not exist.`,
  );
});
