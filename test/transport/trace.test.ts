// What a recording writes, and what it leaves out.
import { chmodSync, existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createAgent, createConductor, OnRequest, Service } from 'ferrule';
import { expect, test } from 'vitest';
import { drawFile, traceFile } from '../cli/viewer/drawing.js';
import { memoryLogger } from '../support/logger.js';
import { namedModule } from '../support/modules.js';
import { openClient } from '../support/raw-acp.js';

@Service()
class Mirror {
  @OnRequest('_mirror', { protocol: 'acp' })
  mirror(params: any) {
    return params;
  }
}

/** Sends params to an agent and back, and gives them as the trace has them. */
async function record(params: object, trace = traceFile()) {
  const client = await openClient(createAgent(namedModule('mirror', Mirror)), { trace });
  expect(await client.request('_mirror', params)).toEqual(params);
  await client.close();
  const text = readFileSync(trace, 'utf8');
  return { text, trace, event: JSON.parse(text.split('\n').find((line) => line.includes('_mirror'))!) };
}

const NAMES = [
  'x-api-key',
  'GITHUB_TOKEN',
  'openaiApiKey',
  'cookie',
  'Set-Cookie',
  'passphrase',
  'db_password',
  'Proxy-Authorization',
  'AWS_SECRET_ACCESS_KEY',
  'STRIPE_KEY',
  'privateKey',
  'client_secret',
  'idToken',
  'id_key',
];
const TEXTS = [
  'run --api-key hunter2 now',
  'run --api-key=hunter2 now',
  'run --password "hunter2 hunter2" now',
  'GITHUB_TOKEN=hunter2 gh',
  'https://shop.test/mcp?api_key=hunter2&page=2',
  'https://shop.test/mcp?page=2&key=hunter2#top',
  'https://shop.test/a?X-Amz-Signature=hunter2',
  'postgres://ada:hunter2@db.test/shop',
  'redis://:hunter2@db.test',
  'curl -H "Authorization: hunter2" shop.test',
  'curl -H "x-api-key: hunter2" shop.test',
  '{"apiKey": "hunter2", "page": 2}',
  JSON.stringify({ body: JSON.stringify({ token: 'hunter2' }) }),
  JSON.stringify({ file: 'db:\n  password: hunter2\n  port: 5432' }),
  "{'token': 'hunter2'}",
  "API_KEY = 'hunter2'",
  "STRIPE_KEY = 'hunter2'",
  "connect({ password: 'hunter2' })",
  'db:\n  password: hunter2\n  port: 5432',
];

test.each<[unknown, unknown]>([
  ...NAMES.map((name): [unknown, unknown] => [{ [name]: 'hunter2' }, { [name]: '[hidden]' }]),
  ...TEXTS.map((text): [unknown, unknown] => [text, text.replace(/"hunter2 hunter2"|hunter2/, '[hidden]')]),
  [
    ['--api-key', 'hunter2', '--port', '80'],
    ['--api-key', '[hidden]', '--port', '80'],
  ],
  [
    { name: 'x-api-key', value: 'hunter2' },
    { name: 'x-api-key', value: '[hidden]' },
  ],
  [{ env: [{ name: 'ANY', value: 'hunter2' }] }, { env: [{ name: 'ANY', value: '[hidden]' }] }],
  [{ headers: { any: 'hunter2' } }, { headers: { any: '[hidden]' } }],
])('hides the secret in %j', async (value, written) => {
  const { text, event } = await record({ value });
  expect(event.params).toEqual({ value: written });
  expect(text).not.toContain('hunter2');
});

test('keeps what only looks like a secret', async () => {
  const params = {
    ...{ progressToken: 'p1', nextPageToken: 'n', maxTokens: 5, sort_key: 'name', key: 'Enter', hasPassword: true },
    code: 'const token = next();\n  password: string;\nlog("Your token: " + mask(it), "!")',
    text: 'if (token == null) see https://shop.test:8080/a?page=2 or mail ada@shop.test',
  };
  expect((await record(params)).event.params).toEqual(params);
});

test('shortens an image of 20 MB, and marks it so', async () => {
  const { text, trace, event } = await record({ image: { data: 'QUJD'.repeat(5_000_000), mimeType: 'image/png' } });
  expect(text.length).toBeLessThan(10_000);
  expect(event.params.image).toEqual({
    data: expect.stringContaining('[shortened from 20000000 characters'),
    mimeType: 'image/png',
  });
  const rows = drawFile(trace).rows.filter(({ label }: any) => label === '_mirror');
  expect(rows.map(({ isShortened, change }: any) => [isShortened, change])).toEqual(Array(6).fill([true, undefined]));
});

test('keeps a megabyte of text whole, and of a far longer result its start and its verdict', async () => {
  const text = '// 注文を調べる\n'.repeat(100_000);
  expect((await record({ text })).event).toMatchObject({ params: { text } });
  const { event } = await record({ content: Array(50_000).fill({ text: 'a line '.repeat(20) }), isError: true });
  expect(event).toMatchObject({ shortened: true, params: { isError: true } });
  expect(event.params.content.at(-1)).toBe(`[shortened: ${50_001 - event.params.content.length} more]`);
});

test('makes a file private that was there before, and names a missing folder', async () => {
  const trace = traceFile('');
  chmodSync(trace, 0o644);
  await record({}, trace);
  expect(statSync(trace).mode & 0o777).toBe(0o600);
  const missing = join(dirname(trace), 'no');
  await expect(record({}, join(missing, 't.jsonl'))).rejects.toThrow(`the folder ${missing} does not exist.`);
});

test.runIf(existsSync('/dev/full'))(
  'a full disk ends the trace with one line in the log, and not the chain',
  async () => {
    const logger = memoryLogger();
    const agent = createAgent(namedModule('mirror', Mirror));
    const client = await openClient(createConductor({ proxies: [], agent, trace: '/dev/full', logger }));
    expect(await client.request('_mirror', { a: 1 })).toEqual({ a: 1 });
    expect(logger.lines).toEqual([
      expect.stringContaining('The trace /dev/full cannot be written, and ends here: ENOSPC'),
    ]);
  },
);
