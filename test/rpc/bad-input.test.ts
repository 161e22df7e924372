import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { folderWith } from '../support/folders.js';
import { checkout, inCheckout } from '../support/paths.js';
import { startFaulty } from './start-faulty.js';

type Wire = ReturnType<typeof startFaulty>;

const error = (code: number, cause: string) => ({ error: { code, message: expect.stringContaining(cause) } });

const BAD_LINES: [line: string | Uint8Array, id: unknown, reply: object][] = [
  ['{"jsonrpc":"2.0","id":1,"met', null, error(-32700, 'Parse error')],
  [Uint8Array.of(0xff, 0xfe, 0x00), null, error(-32700, 'Parse error')],
  ['null', null, error(-32600, 'must be an object')],
  ['[]', null, error(-32600, 'batch')],
  ['{"jsonrpc":"2.0","id":"a"}', 'a', error(-32600, 'method must be a string')],
  ['{"jsonrpc":"1.0","id":"b","method":"x"}', 'b', error(-32600, 'jsonrpc')],
  ['{"jsonrpc":"2.0","id":{},"method":"x"}', null, error(-32600, 'id must be')],
  ['{"jsonrpc":"2.0","id":"c","method":"x","params":7}', 'c', error(-32600, 'params')],
  [`{"jsonrpc":"2.0","id":"d","method":"x","params":["${'x'.repeat(20_000)}"]}`, 'd', error(-32600, 'messageBytes')],
];

const HANDLER_FAULTS = {
  throws: error(-32603, 'Out of flour'),
  rejects: error(-32603, 'Out of flour'),
  throwsNull: error(-32603, 'Unknown error'),
  throwsLoop: error(-32099, 'Out of flour'),
  returnsNothing: error(-32603, 'Faulty.'),
  returnsLoop: error(-32603, 'cannot be serialised'),
  returnsBadJson: error(-32603, 'No JSON here'),
};

/** What is the same in both protocols. `attempt` makes a request that succeeds, unless it is given a fault. */
async function survivesBadInput(wire: Wire, attempt: (fault?: string) => Promise<any>) {
  for (const [line, id, reply] of BAD_LINES) {
    expect(await wire.line(line, id)).toMatchObject(reply);
    expect(await attempt()).toHaveProperty('result');
  }
  for (const [fault, reply] of Object.entries(HANDLER_FAULTS)) {
    expect(await attempt(fault), fault).toMatchObject(reply);
    expect(await attempt()).toHaveProperty('result');
  }
  wire.write({ method: 'no/such/notification' });
  wire.write({ id: 'never-asked', result: {} });
  expect(await attempt()).toHaveProperty('result');
}

async function expectOneReplyEach(wire: Wire, exitCode: number) {
  const { code, owed, answered, stderr } = await wire.ended();
  expect(answered).toEqual(owed);
  expect(JSON.stringify(wire.messages)).not.toContain('faulty.js:');
  expect(code, stderr).toBe(exitCode);
  return stderr;
}

describe.each(['2026-07-28', '2025-11-25'])('an MCP server on stdio, %s', (protocolVersion) => {
  it('gives each fault one clear error, and goes on', async () => {
    const wire = startFaulty();
    const isModern = protocolVersion === '2026-07-28';
    const envelope = isModern && {
      'io.modelcontextprotocol/protocolVersion': protocolVersion,
      'io.modelcontextprotocol/clientCapabilities': {},
    };
    const request = (method: string, params = {}, meta = {}) =>
      wire.request(method, { ...params, _meta: { ...envelope, ...meta } });
    const call = (name: string, meta = {}) => request('tools/call', { name }, meta);
    const failure = (cause: string) => ({
      result: { isError: true, content: [{ text: expect.stringContaining(cause) }] },
    });

    expect(await wire.line('not even the first line is JSON')).toMatchObject(error(-32700, 'Parse error'));
    if (!isModern) {
      await request('initialize', { protocolVersion, capabilities: {}, clientInfo: { name: 't', version: '1' } });
      wire.write({ method: 'notifications/initialized' });
    }
    const open = call('waits');

    await survivesBadInput(wire, (fault) => call('fine', { fault }));
    expect(await request('no/such/method')).toMatchObject(error(-32601, 'no/such/method'));
    expect(await request('tools/call', { name: 7 })).toMatchObject(error(-32602, 'name'));
    expect(await call('missing')).toMatchObject(error(-32602, 'missing'));
    expect(await call('throws')).toMatchObject(failure('Out of flour'));
    expect(await call('loop')).toMatchObject(failure('Faulty.loop returned a value that cannot be serialised'));
    expect(await call('loopInResult')).toMatchObject(error(-32603, 'cannot be serialised'));
    expect(await request('resources/read', { uri: 'test://loop' })).toMatchObject(error(-32603, 'Faulty.loopResource'));
    expect(await request('prompts/get', { name: 'throwingPrompt' })).toMatchObject(error(-32603, 'Out of flour'));

    // The one request that is owed no reply.
    const _meta = { ...envelope, progressToken: 1 };
    wire.write({ id: 'withdrawn', method: 'tools/call', params: { name: 'waits', _meta } });
    await wire.next(({ method }) => method === 'notifications/progress');
    wire.write({ method: 'notifications/cancelled', params: { requestId: 'withdrawn' } });
    expect(await call('fine')).toMatchObject({ result: { content: [{ text: 'fine' }] } });

    wire.hangUp();
    expect(await open).toMatchObject(error(-32603, 'shutdownMs'));
    expect(await expectOneReplyEach(wire, 0)).toContain('faulty.js:');
  });
});

describe('server.wrap', () => {
  async function wrapped() {
    const wire = startFaulty(process.execPath, inCheckout('test/rpc/fixtures/raw-agent.mjs'));
    await wire.request('initialize', { protocolVersion: 1 });
    for (let count = 0; count < 2; count++) await wire.request('session/new', { cwd: checkout, mcpServers: [] });
    const prompt = (sessionId: string, text: string, fault?: string) =>
      wire.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }], _meta: { fault } });
    const open = prompt('s2', 'hang');
    await wire.next(({ method }) => method === 'session/update');
    return { wire, open, prompt: prompt.bind(null, 's1') };
  }

  it('gives each fault one clear error, and goes on', async () => {
    const { wire, open, prompt } = await wrapped();
    const ended = { result: { stopReason: 'end_turn' } };

    await survivesBadInput(wire, (fault) => prompt('hello', fault));
    expect(await wire.request('no/such/method', {})).toMatchObject(error(-32601, 'no/such/method'));
    expect(await wire.request('session/prompt', { sessionId: 's1' })).toMatchObject(
      error(-32602, 'prompt is required'),
    );
    expect(await prompt('hello', 'sendsLoop')).toMatchObject(error(-32603, 'cannot be serialised'));
    expect(await prompt('huge')).toMatchObject(error(-32600, 'messageBytes'));
    expect(await prompt('noise')).toMatchObject(ended);
    expect(await prompt('twice')).toMatchObject(ended);

    const from = wire.messages.length;
    await prompt('before poison loop after');
    expect(wire.messages.slice(from).map(({ params }) => params?.update.content.text)).toEqual([
      'before',
      'after',
      undefined,
    ]);

    wire.hangUp();
    expect(await open).toMatchObject(error(-32603, ''));
    const stderr = await expectOneReplyEach(wire, 0);
    for (const logged of ['Loading plugins', 'Bad update', 'session/update was not sent'])
      expect(stderr).toContain(logged);
  });

  it('answers all that was open when the agent dies, with its exit code and last words', async () => {
    const { wire, open, prompt } = await wrapped();
    for (const reply of await Promise.all([open, prompt('die')]))
      expect(reply.error.message).toMatch(/raw-agent\.mjs" exited with code 3.*The oven exploded/s);
    await expectOneReplyEach(wire, 1);
  });

  it('says so when the agent cannot start', async () => {
    const wire = startFaulty(join(folderWith(), 'no-such-agent'));
    expect(await wire.request('initialize', { protocolVersion: 1 })).toMatchObject(
      error(-32603, 'no-such-agent was not found'),
    );
    await expectOneReplyEach(wire, 1);
  });
});
