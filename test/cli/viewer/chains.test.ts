// What the page finds in traces that chains record.
import { appendFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import {
  createAgent,
  createConductor,
  createServer,
  OnNotification,
  OnRequest,
  OnText,
  OnTurn,
  RpcError,
  Service,
} from 'ferrule';
import { expect, test } from 'vitest';
import { memoryLogger } from '../../support/logger.js';
import { namedModule } from '../../support/modules.js';
import { callOverAcp, openClient, withRawAgent } from '../../support/raw-acp.js';
import { gate } from '../../support/waiting.js';
import Redact from '../fixtures/redact.js';
import { ferrule, fixture, line } from '../helpers.js';
import { causes, draw, drawFile, jsonLines, traceFile } from './drawing.js';

const quietly = { logger: memoryLogger(), limits: { shutdownMs: 50 } };

/** A proxy with one handler. */
function proxy(decorator: any, handle: (params: any, ctx: any, next: any) => unknown, name = 'proxy') {
  @Service()
  class Handlers {
    @decorator
    handle(params: any, ctx: any, next: any) {
      return handle(params, ctx, next);
    }
  }
  return createServer(namedModule(name, Handlers), quietly);
}

/** An agent that says each word of its prompt. */
@Service()
class Echo {
  @OnRequest('session/prompt')
  async prompt({ prompt }: any, ctx: any) {
    for (const word of prompt[0].text.split(/(?= )/)) await ctx.say(word);
    await ctx.update({ sessionUpdate: 'plan', entries: [] });
    return { stopReason: 'end_turn' as const };
  }
}

/** Records one turn, and gives the rows. */
async function turnThrough(proxies: any[], prompt = 'one two three', trace = traceFile()) {
  const agent = createAgent(namedModule('echo', Echo), quietly);
  const client = await openClient(createConductor({ proxies, agent, trace, ...quietly }), { protocolVersion: 1 });
  await (await client.newSession()).prompt(prompt).result.catch(() => undefined);
  await client.close();
  return drawFile(trace);
}

const marks = (rows: any[]) =>
  rows.flatMap(({ change, stop, kind, label, from, to }) =>
    [change, stop].filter(Boolean).map((mark) => `${mark} ${kind} ${label} ${from}>${to}`),
  );

const onPrompt = OnRequest('session/prompt');
const onUpdate = OnNotification('session/update');
const withText = (params: any, text: string) => ({ ...params, prompt: [{ type: 'text', text }] });

test.each<[string, any, (params: any, ctx: any, next: any) => unknown, string[]]>([
  ['passes all on', onUpdate, () => setImmediate(), []],
  [
    'changes a prompt',
    onPrompt,
    (params, _ctx, next) => next(withText(params, 'four')),
    ['changed request session/prompt 1>2'],
  ],
  [
    'changes a reply',
    onPrompt,
    async (_params, _ctx, next) => ({ ...(await next()), stopReason: 'refusal' }),
    ['changed response session/prompt 1>0'],
  ],
  ['answers a prompt', onPrompt, () => ({ stopReason: 'refusal' }), ['answered request session/prompt 0>1']],
  [
    'prompts twice',
    onPrompt,
    async (params, _ctx, next) => (await next(withText(params, 'first')), next()),
    ['added request session/prompt 1>2'],
  ],
  [
    'adds an update',
    onPrompt,
    async (_params, ctx, next) => (
      await ctx.update({ sessionUpdate: 'current_mode_update', currentModeId: 'a' }),
      next()
    ),
    ['added notification current_mode_update 1>0'],
  ],
  ['drops an update', onUpdate, ({ update }) => (update.entries ? null : undefined), ['dropped notification plan 2>1']],
  [
    'drops one chunk',
    onUpdate,
    ({ update }) => (update.content?.text === ' two' ? null : undefined),
    ['changed chunks agent_message_chunk 1>0'],
  ],
])('marks just what a proxy did that %s', async (_, decorator, handle, expected) => {
  const { rows } = await turnThrough([proxy(decorator, handle)]);
  expect(marks(rows.filter(({ label }: any) => label !== 'initialize'))).toEqual(expected);
  expect(causes(rows)).toEqual([]);
});

test('marks a prompt in which a proxy changed only what the trace hides', async () => {
  const redactor = proxy(onPrompt, (params, _ctx, next) => next(withText(params, 'Use API_KEY=redacted')));
  const { rows, payloads } = await turnThrough([redactor], 'Use API_KEY=hunter2');
  expect(marks(rows).filter((mark) => mark.includes('prompt'))).toEqual(['changed request session/prompt 1>2']);
  expect(payloads.join()).not.toContain('hunter2');
});

test('follows each notification through a proxy that drops and changes some, however late it is', () => {
  const fate = fc.constantFrom('passed', 'passed', 'dropped', 'changed');
  const property = fc.property(fc.array(fate, { minLength: 1, maxLength: 8 }), fc.nat(8), (fates, lag) => {
    const note = (ts: number, from: string, to: string, text: string) => ({
      type: 'notification',
      ts,
      from,
      to,
      method: '_note',
      params: { text },
    });
    const events = fates.flatMap((fate, at) => [
      note(at, 'agent', 'proxy', `${at}${at} of ${at}`),
      ...(fate === 'dropped'
        ? []
        : [note(at + lag + 0.5, 'proxy', 'client', `${at}${at} ${fate === 'changed' ? 'in' : 'of'} ${at}`)]),
    ]);
    const start = { type: 'start', run: 'r', lanes: ['client', 'proxy', 'agent'] };
    const { rows } = draw(
      jsonLines([start, ...events.sort((a, b) => a.ts - b.ts).map((event) => ({ ...event, run: 'r' }))]),
    );
    const arrivals = rows.filter(({ from }: any) => from === 2);
    expect(arrivals.map(({ stop, next }: any) => stop ?? rows[next].change ?? 'passed')).toEqual(fates);
  });
  fc.assert(property, { seed: 19, numRuns: 150 });
});

test('counts an error once, where it began', async () => {
  const thrower = proxy(onPrompt, () => Promise.reject(new RpcError(-32001, 'No credit')), 'thrower');
  const { rows } = await turnThrough([proxy(onPrompt, (_params, _ctx, next) => next()), thrower]);
  expect(rows.filter(({ isCause }: any) => isCause)).toMatchObject([{ from: 2, summary: 'No credit' }]);
  expect(rows.filter(({ outcome }: any) => outcome === 'failed')).toHaveLength(4);
});

const twice = () => proxy(OnTurn(), async (_prompt, _ctx, next) => void (await next(), await next('again')), 'twice');
const onAgain = (handle: () => unknown) =>
  proxy(onPrompt, ({ prompt }, _ctx, next) => (prompt[0].text === 'again' ? handle() : next()));

test('a failure of a second prompt counts once, and the reply that passes it on is not changed', async () => {
  const { rows } = await turnThrough([twice(), onAgain(() => Promise.reject(new RpcError(-32001, 'No credit')))]);
  expect(rows.filter(({ isCause }: any) => isCause)).toMatchObject([{ from: 2, summary: 'No credit' }]);
  expect(marks(rows)).not.toContain('changed response session/prompt 1>0');
});

test('a second prompt that is stuck counts once', async () => {
  const trace = traceFile();
  let stuck;
  const look = () => ((stuck = drawFile(trace).rows.filter(({ isCause }: any) => isCause)), { stopReason: 'refusal' });
  const { rows } = await turnThrough([twice(), onAgain(look)], 'a', trace);
  expect(stuck).toMatchObject([{ outcome: 'unanswered', to: 2, summary: 'again' }]);
  expect(marks(rows)).not.toContain('changed response session/prompt 1>0');
});

test.each([
  ['one two three', []],
  ['one cat three', ['changed chunks agent_message_chunk 1>0']],
])('text that a proxy joins is marked only if it differs: %s', async (prompt, expected) => {
  const joiner = proxy(OnText(), async function* (chunks) {
    let text = '';
    for await (const chunk of chunks) text += chunk;
    yield text.replace('cat', 'dog');
  });
  const { rows } = await turnThrough([joiner], prompt);
  expect(marks(rows).filter((mark) => mark.includes('chunk'))).toEqual(expected);
});

/** The rows of updates that reach a proxy (`in`) and leave it (`out`). A string is a chunk's text. */
function drawUpdates(...updates: ['in' | 'out', string | object][]) {
  const events = updates.map(([way, text], ts) => ({
    ...{ type: 'notification', run: 'r', ts, method: 'session/update' },
    ...(way === 'in' ? { from: 'agent', to: 'proxy' } : { from: 'proxy', to: 'client' }),
    params: { update: typeof text === 'string' ? { sessionUpdate: 'agent_message_chunk', content: { text } } : text },
  }));
  return draw(jsonLines([{ type: 'start', run: 'r', lanes: ['client', 'proxy', 'agent'] }, ...events])).rows;
}

test.each([
  ['All is well', 'here', 'All is wellhere', []],
  ['All', ' is well here', 'All is well here', []],
  ['All is well', 'here', 'All is well', ['dropped chunks agent_message_chunk 2>1']],
])('follows held text across another update: %j and %j as %j', (first, second, sent, expected) => {
  const usage = { sessionUpdate: 'usage_update' };
  const rows = drawUpdates(['in', first], ['in', usage], ['out', usage], ['in', second], ['out', sent]);
  expect(marks(rows)).toEqual(expected);
});

test('of equal updates, those that a proxy withheld are the ones marked, turn after turn', () => {
  const [running, idle] = ['running', 'idle'].map((state) => ({ sessionUpdate: 'state_update', state }));
  const turn: any[] = [
    ['in', running],
    ['out', running],
    ['in', idle],
    ['in', running],
    ['in', idle],
    ['out', idle],
  ];
  const stops = [undefined, undefined, 'dropped', 'dropped', undefined, undefined];
  expect(drawUpdates(...turn, ...turn).map(({ stop }: any) => stop)).toEqual([...stops, ...stops]);
});

test.each([
  ['The connection has closed', 'unanswered'],
  ['No credit', 'failed'],
])('a v2 turn that ends with "%s" counts once, as %s', (message, outcome) => {
  const end = { sessionUpdate: 'state_update', state: 'idle', stopReason: 'error', error: { code: -32603, message } };
  expect(causes(drawUpdates(['in', end], ['out', end]))).toEqual([`${outcome} state_update`]);
});

async function behindRedact(trace: string) {
  const around = (agent: string[]) =>
    createConductor({ proxies: [createServer(Redact, quietly)], agent, trace, ...quietly });
  const greeting = { protocolVersion: 1, agentCapabilities: { mcpCapabilities: { acp: true } } };
  const chain = await withRawAgent(greeting, { around });
  return { ...chain, ...(await chain.newSession()) };
}

test("a tool's isError and an MCP error inside mcp/message are failures", async () => {
  const trace = traceFile();
  const { agent, client, servers } = await behindRedact(trace);
  expect((await callOverAcp(agent, servers[0].serverId, 'lookUp')).result.result.isError).toBe(true);
  expect((await callOverAcp(agent, servers[0].serverId, 'unknown')).result.error.code).toBe(-32602);
  await client.close();
  expect(causes(drawFile(trace).rows)).toEqual(['failed mcp tools/call', 'failed mcp tools/call']);
});

test('a request is unanswered at the hop where it got stuck, both while the chain runs and after it has closed', async () => {
  const trace = traceFile();
  const { agent, client, session } = await behindRedact(trace);
  session.prompt('hi').result.catch(() => undefined);
  await agent.next('session/prompt');
  const stuck = () => drawFile(trace).rows.filter(({ isCause }: any) => isCause);
  const expected = [{ outcome: 'unanswered', label: 'session/prompt', to: 3 }];
  expect(stuck()).toMatchObject(expected);
  await client.close();
  expect(stuck()).toMatchObject(expected);
  expect(marks(drawFile(trace).rows).filter((mark) => mark.includes('prompt'))).toEqual([]);
});

test('a request that its sender cancels is told apart from one that is left open', async () => {
  const [trace, reached, stop] = [traceFile(), gate(), new AbortController()];
  const proxies = [proxy(OnRequest('session/list'), () => (reached.open(), gate()))];
  const agent = createAgent(namedModule('echo', Echo), quietly);
  const client = await openClient(createConductor({ proxies, agent, trace, ...quietly }), { protocolVersion: 1 });
  const listing = client.request('session/list', {}, { signal: stop.signal }).catch(() => undefined);
  await reached;
  stop.abort();
  await listing;
  await client.newSession();
  await client.close();
  expect(causes(drawFile(trace).rows)).toEqual(['cancelled session/list']);
});

test("a healthy run has no problem, though the bridge's subscription ends with it", async () => {
  const trace = traceFile();
  const agent = line('run', fixture('clerk.ts'));
  const client = await openClient(createConductor({ proxies: [createServer(Redact)], agent, trace }), {
    protocolVersion: 1,
  });
  await (await client.newSession()).prompt('hi').result;
  await client.close();
  const { rows } = drawFile(trace);
  expect(rows.filter(({ label }: any) => label === 'mcp subscriptions/listen')).toHaveLength(2);
  expect(rows.filter(({ outcome }: any) => outcome)).toEqual([]);
});

test('a second run in one file is set apart, and loses nothing to a line that the first left unfinished', async () => {
  const trace = traceFile();
  const first = await turnThrough([proxy(onPrompt, (_params, _ctx, next) => next())], 'a', trace);
  appendFileSync(trace, '{"v":2,"type":"requ');
  const { runs, rows, warning } = await turnThrough([], 'a', trace);
  expect(runs.map(({ lanes }: any) => lanes)).toEqual([
    ['client', 'proxy', 'bridge', 'echo'],
    ['client', 'bridge', 'echo'],
  ]);
  expect(rows[first.rows.length]).toMatchObject({ run: 1, kind: 'request', label: 'initialize', from: 0, ms: 0 });
  expect(warning).toBe(`Left out what is no trace event: line ${first.rows.length + 2}.`);
});

test('nested chains that share a file get lanes of their own, named for their scripts', async () => {
  const trace = traceFile();
  const inner = line('run', fixture('redact.ts'), '--trace', trace);
  const chain = `${line('conductor', '--trace', trace, 'agent')} '${inner}' '${line('run', fixture('coder.ts'))}'`;
  expect(await ferrule(['ask', chain, 'Test it', '--yes'])).toMatchObject({ code: 0 });
  const { runs, rows } = drawFile(trace);
  expect(runs.map(({ lanes }: any) => lanes)).toEqual([
    ['client', 'redact.ts', 'bridge', 'coder.ts'],
    ['client', 'redact', 'bridge', 'successor'],
  ]);
  expect(rows.filter(({ from, to, outcome }: any) => Math.abs(from - to) !== 1 || outcome)).toEqual([]);
});
