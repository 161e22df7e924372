// The trace of a plain MCP server.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { type Context, NoInput, Service, Tool } from 'ferrule';
import { expect, test } from 'vitest';
import { BIN, fixture, start } from '../cli/helpers.js';
import { causes, drawFile, traceFile } from '../cli/viewer/drawing.js';
import { listen } from '../support/apps.js';
import { ACCEPT, ERAS, LEGACY, rpc } from '../support/mcp-messages.js';
import { namedModule } from '../support/modules.js';
import { officialClient, webSocketTransport } from '../support/official-client.js';
import { ENTRANCES, serve } from '../support/serve.js';
import { until } from '../support/waiting.js';

@Service()
class Till {
  @Tool()
  total() {
    return 12;
  }

  @Tool()
  async refund(_: NoInput, ctx: Context) {
    return ctx.confirm('Refund it?');
  }

  @Tool()
  wait() {
    return new Promise(() => undefined);
  }
}
const Shop = namedModule('shop', Till);

const RUN = [BIN, 'run', fixture('redact.ts')];
const TRANSPORTS = {
  stdio: async (trace: string) =>
    new StdioClientTransport({ command: process.execPath, args: [...RUN, '--trace', trace], stderr: 'ignore' }),
  HTTP: async (trace: string) =>
    (await start(process.execPath, [...RUN, '--port', '0', '--trace', trace]).until(/http:\S+/))[0],
};

test.each(Object.keys(TRANSPORTS).flatMap((name) => ERAS.map((era) => [name, era])))(
  '`ferrule run --trace` records the official client on %s, in %s',
  async (name, era) => {
    const trace = traceFile();
    const client = await officialClient(await TRANSPORTS[name as 'stdio'](trace), era);
    for (const order of ['A-1', 'A-137']) await client.callTool({ name: 'lookUp', arguments: { order } });
    await client.close();
    const { runs, rows } = drawFile(trace);
    expect(runs.at(-1).lanes).toEqual(['client', 'redact']);
    const calls = rows.filter(({ label }: any) => label === 'tools/call');
    expect(calls.map(({ from, summary }: any) => [from, summary])).toEqual([
      [0, 'lookUp'],
      [1, 'Order A-1 has shipped.'],
      [0, 'lookUp'],
      [1, 'The orders database is locked'],
    ]);
    expect(causes(rows)).toEqual(['failed tools/call']);
  },
);

test.each(ENTRANCES)(
  'by %s, clients that use the same ids each get their own reply, and no credential is kept',
  async (entrance) => {
    const trace = traceFile();
    const { post, openSession } = await serve(Shop, { trace }, entrance);
    const [one, other] = [await openSession({ authorization: 'Bearer hunter2' }), await openSession()];
    post(rpc('tools/call', { name: 'wait' }), one).catch(() => undefined);
    await until(() => readFileSync(trace, 'utf8').includes('"wait"'));
    await (await post(rpc('tools/call', { name: 'total' }), other)).text();
    const requests = drawFile(trace).rows.filter(
      ({ kind, label }: any) => kind === 'request' && label === 'tools/call',
    );
    expect(requests.map(({ session, outcome }: any) => [session, outcome])).toEqual([
      ['session 1', 'unanswered'],
      ['session 2', undefined],
    ]);
    expect(readFileSync(trace, 'utf8')).not.toMatch(new RegExp(`hunter2|${one['mcp-session-id']}`));
  },
);

test.each([
  ['HTTP', (url: string) => url],
  ['a WebSocket', webSocketTransport],
])("on %s, it has the server's own requests, and a call that is cancelled", async (_, transport) => {
  const trace = traceFile();
  const { url } = await listen(Shop, { trace });
  const client = await officialClient(transport(url), LEGACY, { capabilities: { elicitation: {} } });
  client.setRequestHandler('elicitation/create', () => ACCEPT as any);
  await client.callTool({ name: 'refund' });
  const stop = new AbortController();
  client.callTool({ name: 'wait' }, { signal: stop.signal }).catch(() => undefined);
  await until(() => readFileSync(trace, 'utf8').includes('"wait"'));
  stop.abort();
  await until(() => readFileSync(trace, 'utf8').includes('"type":"cancel"'));
  const { rows } = drawFile(trace);
  expect(rows.filter(({ label }: any) => label === 'elicitation/create')).toMatchObject([{ from: 1 }, { from: 0 }]);
  expect(causes(rows)).toEqual(['cancelled tools/call']);
});

test('a 2026 client that hangs up has cancelled its call', async () => {
  const [trace, stop] = [traceFile(), new AbortController()];
  const { begin } = await serve(Shop, { trace });
  begin('tools/call', { name: 'wait' }, {}, { signal: stop.signal }).catch(() => undefined);
  await until(() => readFileSync(trace, 'utf8').includes('"wait"'));
  stop.abort();
  await until(() => drawFile(trace).rows[0].outcome === 'cancelled');
});

test('it has what is refused before any handler runs', async () => {
  const trace = traceFile();
  const { post, request } = await serve(Shop, { trace });
  await post('{"jsonrpc":');
  await post(rpc('tools/list'), { 'mcp-session-id': 'gone' });
  await request('tools/list', {}, { 'mcp-method': 'prompts/list' });
  await request('no/such');
  expect(causes(drawFile(trace).rows)).toEqual([
    'failed reply',
    'failed tools/list',
    'failed tools/list',
    'failed no/such',
  ]);
});

test('a call that is still open when the server stops is unanswered', async () => {
  const trace = traceFile();
  const { begin, server } = await serve(Shop, { trace });
  begin('tools/call', { name: 'wait' }).catch(() => undefined);
  await until(() => readFileSync(trace, 'utf8').includes('"wait"'));
  await server.close();
  expect(causes(drawFile(trace).rows)).toEqual(['unanswered tools/call']);
});

test('a trace that cannot be written fails the start', async () => {
  await expect(listen(Shop, { trace: join(dirname(traceFile()), 'no', 't.jsonl') })).rejects.toThrow('does not exist');
});
