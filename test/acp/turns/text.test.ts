import { createAgent, createConductor, createServer, OnText, OnTurn, Service, UseGuards } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, V1 } from '../../support/acp-messages.js';
import { memoryLogger } from '../../support/logger.js';
import { moduleOf } from '../../support/modules.js';
import { openClient, withRawAgent } from '../../support/raw-acp.js';
import { askPermission, proxied, stopped } from '../../support/turns.js';
import { gate } from '../../support/waiting.js';

/** A class whose `@OnText` method is this generator. */
function rewriting(method: (chunks: AsyncIterable<string>, ctx: any, kind: string) => any, kinds?: any) {
  @Service()
  class Rewriter {
    @OnText({ kinds })
    rewrite(chunks: AsyncIterable<string>, ctx: any, kind: any) {
      return method(chunks, ctx, kind);
    }
  }
  return Rewriter;
}

/** Holds each stream back to its end, and so shows where it begins and ends. */
const framing = (kinds?: string[]) =>
  rewriting(async function* (chunks, _ctx, kind) {
    let whole = '';
    for await (const text of chunks) whole += text;
    yield `${kind}(${whole})`;
  }, kinds);

const usage = { sessionUpdate: 'usage_update', used: 1, size: 9 };
const textOf = (update: any) => update.content?.text ?? update.sessionUpdate;

describe.each([1, 2] as const)('in v%i', (protocolVersion) => {
  const isV2 = protocolVersion === 2;
  const thought = (text: string) => ({
    ...chunk(text, isV2 ? 'think' : undefined),
    sessionUpdate: 'agent_thought_chunk',
  });
  const toolCall = (fields = {}) => ({
    sessionUpdate: isV2 ? 'tool_call_update' : 'tool_call',
    toolCallId: 't',
    title: 'Run',
    ...fields,
  });
  async function shown(providers: any[], agent: (agent: any) => unknown) {
    const chain = await proxied(providers, { protocolVersion, agent, permissions: 'allow' });
    await chain.prompt('go');
    const messages = chain.editorSaw.map(({ method, params }: any) => params.update ?? { sessionUpdate: method });
    return { ...chain, updates: messages.filter(({ sessionUpdate }) => sessionUpdate !== 'state_update') };
  }

  test('a stream ends at another message, a tool call, a request and the turn’s end, and at nothing else', async () => {
    const { updates, lines } = await shown([framing()], async (agent) => {
      const { say, update } = agent;
      [
        () => update(thought('a')),
        () => update(thought('b')),
        () => say('c'),
        () => update(usage),
        () => say('d'),
      ].forEach((step) => step());
      update(toolCall());
      say('e');
      update({ sessionUpdate: 'tool_call_update', toolCallId: 't', status: 'completed' });
      say('f');
      await askPermission(agent);
      update(chunk('g', 'one'));
      update(chunk('h', 'two'));
    });
    expect(updates.map(textOf)).toEqual([
      'thought(ab)',
      'usage_update',
      'message(cd)',
      toolCall().sessionUpdate,
      'tool_call_update',
      'message(ef)',
      'session/request_permission',
      'message(g)',
      'message(h)',
    ]);
    expect([updates.at(-1).messageId, lines]).toEqual(['two', []]);
  });

  test('methods run in the order written, each on its own kinds', async () => {
    const shout = rewriting(async function* (chunks) {
      for await (const text of chunks) yield text.toUpperCase();
    });
    const { updates } = await shown(
      [framing(['message']), shout],
      ({ say, update }) => (update(thought('a')), say('b')),
    );
    expect(updates.map(textOf)).toEqual(['A', 'MESSAGE(B)']);
  });

  test('next gives the text as it was rewritten, and ctx.say is left as it is', async () => {
    @Service()
    class Quoter {
      @OnTurn()
      async turn(_prompt: any, ctx: any, next: any) {
        await ctx.say(`got ${(await next()).text}`);
      }
    }
    const chain = await proxied([Quoter, framing()], { protocolVersion });
    expect((await chain.prompt('a')).text).toBe('message(a)\n\ngot message(a)');
  });

  test.each([
    [
      'throws',
      async function* (chunks: any) {
        for await (const text of chunks) yield text === 'b' ? JSON.parse('') : text;
      },
      ['a'],
      'JSON',
    ],
    [
      'yields no string',
      async function* (chunks: any) {
        for await (const text of chunks) yield text === 'b' ? 1 : text;
      },
      ['a'],
      'yielded number',
    ],
    ['is no generator', () => 'text', [], 'gave no chunks'],
  ])('the rest of a stream is dropped if its method %s', async (_name, method, passed, cause) => {
    const { updates, lines } = await shown(
      [rewriting(method)],
      ({ say, update }) => ([...'abc'].forEach((text) => say(text)), update(usage)),
    );
    expect(updates.map(textOf)).toEqual([...passed, 'usage_update']);
    expect(lines).toEqual([expect.stringMatching(new RegExp(`^Rewriter.rewrite failed.*${cause}`))]);
  });

  test('a guard that refuses lets no text through', async () => {
    @Service()
    class Nobody {
      canActivate() {
        return false;
      }
    }
    const Guarded = framing();
    UseGuards(Nobody)(Guarded);
    const { updates, lines } = await shown([Guarded], ({ say }) => say('secret'));
    expect([updates, lines]).toEqual([[], [expect.stringContaining('not allowed')]]);
  });

  test('a method may ask, and later updates wait', async () => {
    const asking = rewriting(async function* (chunks, ctx) {
      for await (const text of chunks) yield `${text} ${await ctx.confirm('Show it?')}`;
    });
    const { updates } = await shown([asking], ({ say, update }) => (say('a'), update(usage)));
    expect(updates.map(textOf)).toEqual(['session/request_permission', 'a true', 'usage_update']);
  });

  test('Stop ends a turn whose method stands still', async () => {
    const isStuck = gate();
    const stuck = rewriting(async function* (chunks) {
      for await (const text of chunks)
        yield text === 'stuck' ? await (isStuck.open(), new Promise(() => undefined)) : text;
    });
    const agent = ({ text, say, signal }: any) => (say(text), text === 'stuck' && stopped(signal));
    const chain = await proxied([stuck], { protocolVersion, agent });
    const turn = (await chain.newSession()).prompt('stuck');
    await isStuck;
    turn.cancel();
    expect([(await turn.result).stopReason, (await chain.prompt('next')).text]).toEqual(['cancelled', 'next']);
  });

  test.each(['execute', 'read'])('the result of a call of kind %s is rewritten only on request', async (kind) => {
    const content = [{ type: 'content', content: { type: 'text', text: 'out' } }];
    const agent = ({ update }: any) => {
      update(toolCall({ kind }));
      update({
        sessionUpdate: 'tool_call_update',
        toolCallId: 't',
        status: 'completed',
        content,
        rawOutput: { stdout: 'raw', code: 0 },
      });
    };
    expect((await shown([framing()], agent)).updates[1]).toMatchObject({ content, rawOutput: { stdout: 'raw' } });
    expect((await shown([framing(['terminal'])], agent)).updates[1]).toMatchObject({
      content: [{ content: { text: 'terminal(out)' } }],
      rawOutput: { stdout: 'terminal(raw)', code: 0 },
    });
  });

  test('Stop while a method is still at work ends the turn as cancelled, though the agent had finished', async () => {
    const isWorking = gate();
    const slow = rewriting(async function* (chunks, ctx) {
      for await (const text of chunks) {
        if (text === 'slow') await (isWorking.open(), stopped(ctx.signal));
        ctx.signal.throwIfAborted();
        yield text;
      }
    });
    const chain = await proxied([slow], { protocolVersion });
    const turn = (await chain.newSession()).prompt('slow');
    await isWorking;
    await new Promise(setImmediate);
    turn.cancel();
    expect([await turn.result, await chain.prompt('next')]).toEqual([
      { stopReason: 'cancelled' },
      { stopReason: 'end_turn', text: 'next' },
    ]);
  });

  test('what was said between turns ends before the next prompt is sent', async () => {
    let say: any;
    const chain = await proxied([framing()], { protocolVersion, agent: (agent) => ({ say } = agent).say(agent.text) });
    await chain.prompt('one');
    say('late');
    await new Promise(setImmediate);
    await chain.prompt('two');
    expect(chain.shown('agent_message_chunk').map(textOf)).toEqual(['message(one)', 'message(late)', 'message(two)']);
  });

  test('works in a client', async () => {
    @Service()
    class Parrot {
      @OnTurn()
      async turn(_prompt: any, ctx: any) {
        for (const text of 'ab') await ctx.say(text);
      }
    }
    const client = await openClient(createAgent(moduleOf([Parrot])), {
      protocolVersion,
      module: moduleOf([framing()]),
    });
    expect(await (await client.newSession()).prompt('go').text()).toBe('message(ab)');
  });
});

test('a whole v2 message is a stream of one chunk', async () => {
  const image = { type: 'image', data: '', mimeType: 'image/png' };
  const content = [{ type: 'text', text: 'a' }, { type: 'text', text: 'b' }, image];
  const agent = ({ update }: any) => update({ sessionUpdate: 'agent_message', messageId: 'm', content });
  const chain = await proxied([framing()], { protocolVersion: 2, agent });
  await chain.prompt('go');
  expect(chain.shown('agent_message')[0].content).toEqual([{ type: 'text', text: 'message(ab)' }, image]);
});

test('a v2 terminal’s bytes are text, even where a chunk ends within a character', async () => {
  const bytes = Buffer.from('日本');
  const agent = ({ update }: any) => {
    for (const part of [bytes.subarray(0, 4), bytes.subarray(4)])
      update({ sessionUpdate: 'terminal_output_chunk', terminalId: 'x', data: part.toString('base64') });
    update({ sessionUpdate: 'terminal_update', terminalId: 'x', exitStatus: { exitCode: 0 } });
  };
  const chain = await proxied([framing(['terminal'])], { protocolVersion: 2, agent });
  await chain.prompt('go');
  const [, output, exit] = chain.shown();
  expect([Buffer.from(output.data, 'base64').toString(), exit.exitStatus]).toEqual(['terminal(日本)', { exitCode: 0 }]);
});

test('the output that v1 agents put in _meta is one stream, which ends before its call', async () => {
  const agent = ({ update }: any) => {
    update({ sessionUpdate: 'tool_call', toolCallId: 't', title: 'Run', kind: 'execute' });
    for (const data of 'ab')
      update({
        sessionUpdate: 'tool_call_update',
        toolCallId: 't',
        _meta: { terminal_output: { terminal_id: 'x', data } },
      });
    update({ sessionUpdate: 'tool_call_update', toolCallId: 't', status: 'completed' });
  };
  const chain = await proxied([framing(['terminal'])], { agent });
  await chain.prompt('go');
  expect(chain.shown().slice(1)).toMatchObject([
    { _meta: { terminal_output: { terminal_id: 'x', data: 'terminal(ab)' } } },
    { status: 'completed' },
  ]);
});

test('a replay is rewritten before its reply, and text of an unknown session goes nowhere', async () => {
  const logger = memoryLogger();
  const proxies = [createServer(moduleOf([framing()]), { logger })];
  const { agent, client } = await withRawAgent(V1, {
    around: (command) => createConductor({ proxies, agent: command }),
  });
  const loading = client.loadSession({ sessionId: 's' });
  const { id } = await agent.next('session/load');
  agent.update('stranger', chunk('secret'));
  for (const text of 'ab') agent.update('s', chunk(text));
  agent.send({ id, result: {} });
  expect((await loading).updates).toEqual([chunk('message(ab)')]);
  expect(logger.lines).toEqual(['session/update was dropped: Session not found: stranger']);
});

test('the chunks of a v2 tool call’s content are one stream', async () => {
  const item = (text: string) => ({ type: 'content', content: { type: 'text', text } });
  const agent = ({ update }: any) => {
    update({ sessionUpdate: 'tool_call_update', toolCallId: 't', title: 'Run' });
    for (const text of 'ab') update({ sessionUpdate: 'tool_call_content_chunk', toolCallId: 't', content: item(text) });
    update({ sessionUpdate: 'tool_call_update', toolCallId: 't', status: 'completed', content: [item('all')] });
  };
  const chain = await proxied([framing(['terminal'])], { protocolVersion: 2, agent });
  await chain.prompt('go');
  expect(chain.shown().flatMap(({ content }) => content ?? [])).toEqual([item('terminal(ab)'), item('terminal(all)')]);
});
