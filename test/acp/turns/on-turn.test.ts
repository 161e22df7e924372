import {
  Command,
  createAgent,
  createConductor,
  createServer,
  OnNotification,
  OnRequest,
  OnStop,
  OnTurn,
  RpcError,
  Service,
} from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, prompt, state, V2 } from '../../support/acp-messages.js';
import { memoryLogger } from '../../support/logger.js';
import { moduleOf } from '../../support/modules.js';
import { openClient, withRawAgent } from '../../support/raw-acp.js';
import { proxied, stopped } from '../../support/turns.js';
import { gate, until } from '../../support/waiting.js';

/** A class whose `@OnTurn` method is this function. */
function wrapping(method: (prompt: any, ctx: any, next: any) => unknown) {
  @Service()
  class Wrapper {
    @OnTurn()
    turn(prompt: any, ctx: any, next: any): any {
      return method(prompt, ctx, next);
    }
  }
  return Wrapper;
}

const twice = () =>
  wrapping(async (_prompt, _ctx, next) => {
    await next();
    await next('again');
  });

describe.each([1, 2] as const)('in v%i', (protocolVersion) => {
  const oneTurn = protocolVersion === 2 ? ['running', 'idle'] : [];
  const around = (method: Parameters<typeof wrapping>[0], options = {}) =>
    proxied([wrapping(method)], { protocolVersion, ...options });

  test('two prompts are one turn, and each next gives its own answer', async () => {
    const ends: unknown[] = [];
    const chain = await around(async (given, _ctx, next) => {
      ends.push(given, await next(), await next(['two', { type: 'text', text: '!' }]));
    });
    expect(await chain.prompt('one')).toEqual({ stopReason: 'end_turn', text: 'one\n\ntwo!' });
    expect(ends).toEqual([
      [{ type: 'text', text: 'one' }],
      { stopReason: 'end_turn', text: 'one' },
      { stopReason: 'end_turn', text: 'two!' },
    ]);
    expect([chain.states(), chain.lines]).toEqual([oneTurn, []]);
  });

  test('a method that never calls next is the whole turn', async () => {
    const chain = await around((_prompt, ctx) => ctx.say('Not today.'));
    expect(await chain.prompt('Work')).toEqual({ stopReason: 'end_turn', text: 'Not today.' });
    expect([chain.heard(), chain.states()]).toEqual([[], oneTurn]);
  });

  test('what is said before, between and after the answers keeps its place', async () => {
    const chain = await around(async (_prompt, ctx, next) => {
      await ctx.say('before');
      await next('a');
      await ctx.say('between');
      await next('b');
      await ctx.say('after');
    });
    expect((await chain.prompt('go')).text.split('\n\n')).toEqual(['before', 'a', 'between', 'b', 'after']);
    expect(chain.states()).toEqual(oneTurn);
  });

  test.each([
    ['the last answer’s', async (next: any) => void (await next()), 'max_tokens'],
    ['what the method returns', async (next: any) => (await next(), { stopReason: 'refusal' }), 'refusal'],
    ['that of an answer which was not awaited', (next: any) => void next(), 'max_tokens'],
    ['end_turn without an answer', () => undefined, 'end_turn'],
  ])('the stop reason is %s', async (_name, run, stopReason) => {
    const chain = await around((_prompt, _ctx, next) => run(next), { agent: () => 'max_tokens' });
    expect(await chain.prompt('go')).toMatchObject({ stopReason });
  });

  test('a failed answer rejects next, and the method may go on', async () => {
    const agent = ({ text, say }: any) => {
      if (text === 'first') throw new Error('overloaded');
      say(text);
    };
    const chain = await around(
      (_prompt, _ctx, next) => next().catch((error: Error) => next(`after ${error.message}`)),
      {
        agent,
      },
    );
    expect(await chain.prompt('first')).toEqual({ stopReason: 'end_turn', text: 'after overloaded' });
    expect(chain.states()).toEqual(oneTurn);
  });

  test.each([
    ['throws at once', () => Promise.reject(new RpcError(-32050, 'No budget')), 'No budget'],
    ['throws after an answer', (next: any) => next().then(() => Promise.reject(new Error('Late'))), 'Late'],
    ['returns text', () => 'hello', 'Wrapper.turn returned no stopReason'],
    ['gives next nothing to send', (next: any) => next([]), 'Wrapper.turn gave next() no prompt'],
    ['calls next twice at once', (next: any) => Promise.all([next(), next()]), 'called next() twice at once'],
  ])('a method that %s fails its turn, and not the next', async (_name, run, message) => {
    const chain = await around(([{ text }], _ctx, next) => (text === 'bad' ? run(next) : next()));
    await expect(chain.prompt('bad')).rejects.toThrow(message);
    expect(await chain.prompt('good')).toEqual({ stopReason: 'end_turn', text: 'good' });
  });

  test('a next that is kept past its turn sends nothing', async () => {
    let kept: any;
    const chain = await around((_prompt, _ctx, next) => void (kept = next));
    await chain.prompt('go');
    await expect(kept('late')).rejects.toThrow('called next() after its turn had ended');
    expect(chain.heard()).toEqual([]);
  });

  test('a later prompt passes the later modules, and not the earlier', async () => {
    const seen: string[] = [];
    const noting = wrapping(([{ text }], _ctx, next) => (seen.push(text), next()));
    const retry = wrapping(async (_prompt, _ctx, next) => (await next(), next('log: sk-123')));
    const redact = wrapping(([{ text }], _ctx, next) => next(text.replace(/sk-\w+/, '***')));
    const imports = [noting, retry, redact].map((provider) => moduleOf([provider]));
    const chain = await proxied({ imports }, { protocolVersion });
    expect((await chain.prompt('go')).text).toBe('go\n\nlog: ***');
    expect([seen, chain.heard(), chain.states()]).toEqual([['go'], ['go', 'log: ***'], oneTurn]);
  });

  test('handlers of the wire stand in the same chain', async () => {
    @Service()
    class Tag {
      @OnRequest('session/prompt', { protocol: protocolVersion === 1 ? 'acp' : 'acp2' })
      tag(params: any, _ctx: any, next: any) {
        return next({ ...params, prompt: [...params.prompt, { type: 'text', text: '+' }] });
      }
    }
    class Outer extends Tag {}
    Service()(Outer);
    const chain = await proxied([Outer, twice(), Tag], { protocolVersion });
    expect((await chain.prompt('go')).text).toBe('go++\n\nagain+');
  });

  test('nested turns multiply, and are still one', async () => {
    const chain = await proxied([twice(), twice()], { protocolVersion });
    expect((await chain.prompt('go')).text).toBe('go\n\nagain\n\nagain\n\nagain');
    expect(chain.states()).toEqual(oneTurn);
  });

  test('next resolves only when a slow handler has passed all of the answer', async () => {
    @Service()
    class Slow {
      @OnNotification('session/update', { protocol: protocolVersion === 1 ? 'acp' : 'acp2' })
      async wait() {
        await new Promise(setImmediate);
      }
    }
    const texts: string[] = [];
    const wrapper = wrapping(
      async (_prompt, _ctx, next) => void texts.push((await next()).text, (await next('cd')).text),
    );
    const agent = ({ text, say }: any) => [...text].forEach((letter) => say(letter));
    const chain = await proxied([wrapper, Slow], { protocolVersion, agent });
    expect((await chain.prompt('ab')).text).toBe('ab\n\ncd');
    expect(texts).toEqual(['ab', 'cd']);
  });

  test('a prompt that comes during a turn waits for it', async () => {
    const [between, go] = [gate(), gate()];
    const chain = await around(async ([{ text }], _ctx, next) => {
      await next(`${text}1`);
      between.open();
      await go;
      await next(`${text}2`);
    });
    const session = await chain.newSession();
    const first = session.prompt('a');
    await between;
    const second = chain.client.request('session/prompt', prompt(session.id, 'b') as any);
    await chain.client.request('_flush' as any, { sessionId: session.id } as any).catch(() => undefined);
    go.open();
    await Promise.all([first.result, second, until(() => chain.heard().length === 4)]);
    expect(chain.heard()).toEqual(['a1', 'a2', 'b1', 'b2']);
  });

  test('sessions do not wait for each other', async () => {
    const chain = await proxied([twice()], {
      protocolVersion,
      agent: ({ text, signal, say }) => (text === 'slow' ? stopped(signal) : say(text)),
    });
    (await chain.newSession()).prompt('slow');
    await chain.newSession();
    expect((await chain.prompt('quick')).text).toBe('quick\n\nagain');
  });

  test('in an agent it is the turn itself', async () => {
    @Service()
    class Parrot {
      @OnTurn()
      async repeat([{ text }]: any, ctx: any) {
        await ctx.say(`${text} ${await ctx.confirm('Sure?')}`);
      }

      @Command({ description: 'Greet' })
      hello(rest: string, _ctx: any, next: any) {
        return next(`Hello, ${rest}`);
      }
    }
    const client = await openClient(createAgent(moduleOf([Parrot])), { protocolVersion, permissions: 'allow' });
    const session = await client.newSession();
    expect(client.protocolVersion).toBe(protocolVersion);
    expect([await session.prompt('hi').text(), await session.prompt('/hello you').text()]).toEqual([
      'hi true',
      'Hello, you true',
    ]);
  });

  test('in an agent it may wrap a handler of the wire', async () => {
    @Service()
    class Parrot {
      @OnRequest('session/prompt')
      async v1({ prompt }: any, ctx: any): Promise<any> {
        await ctx.say(prompt[0].text);
        return { stopReason: 'end_turn' };
      }

      @OnRequest('session/prompt', { protocol: 'acp2' })
      v2({ prompt }: any, ctx: any) {
        return ctx.accept(() => ctx.say(prompt[0].text));
      }
    }
    const session = await (
      await openClient(createAgent(moduleOf([twice(), Parrot])), { protocolVersion })
    ).newSession();
    expect([await session.prompt('a').text(), await session.prompt('b').text()]).toEqual(['a\n\nagain', 'b\n\nagain']);
    expect(session.messages.filter(({ role }) => role === 'user')).toHaveLength(protocolVersion === 2 ? 2 : 0);
  });

  test('a request’s services last for the whole turn', async () => {
    const events: string[] = [];
    @Service({ scope: 'request' })
    class PerTurn {
      @OnTurn()
      async turn(_prompt: any, _ctx: any, next: any) {
        await next();
        await next();
        events.push('done');
      }

      @OnStop()
      stop() {
        events.push('stopped');
      }
    }
    await (await proxied([PerTurn], { protocolVersion })).prompt('go');
    await until(() => events.length === 2);
    expect(events).toEqual(['done', 'stopped']);
  });
});

test('a handler’s own second prompt is answered in its turn, beside a slow handler of updates', async () => {
  @Service()
  class ByHand {
    @OnRequest('session/prompt')
    async again(params: any, ctx: any, next: any) {
      await next();
      return ctx.agent.request('session/prompt', prompt(params.sessionId, 'second'));
    }

    @OnNotification('session/update')
    async wait() {
      for (let round = 0; round < 3; round++) await new Promise(setImmediate);
    }
  }
  const chain = await proxied([ByHand]);
  expect([(await chain.prompt('a')).text, (await chain.prompt('b')).text]).toEqual(['asecond', 'bsecond']);
});

describe('on the wire of v2', () => {
  async function behind(provider: any, limits = {}) {
    const logger = memoryLogger();
    const proxies = [createServer(moduleOf([provider]), { logger, limits })];
    const chain = await withRawAgent(V2, { around: (agent) => createConductor({ proxies, agent, logger }) });
    const { session } = await chain.newSession();
    const { agent } = chain;
    const echo = (messageId: string, text: string) =>
      agent.update('s', { sessionUpdate: 'user_message', messageId, content: [{ type: 'text', text }] });
    /** Plays the agent's part in one turn, and gives the prompt's params. */
    async function answer(messageId: string) {
      const params = await agent.answer('session/prompt', { messageId });
      echo(messageId, params.prompt[0].text);
      for (const update of [
        state('running'),
        chunk(messageId, `to ${messageId}`),
        state('idle', { stopReason: 'end_turn' }),
      ])
        agent.update('s', update);
      return params;
    }
    const users = () => session.messages.filter(({ role }) => role === 'user');
    return { ...chain, session, answer, echo, users };
  }

  test('the editor gets the first prompt’s id and echo, and only that prompt has the key', async () => {
    const { session, answer, users } = await behind(twice());
    const turn = session.prompt('go', { idempotencyKey: 'k' });
    const keys = [(await answer('m1')).idempotencyKey, (await answer('m2')).idempotencyKey];
    expect([keys, await turn.text(), users().map(({ id }) => id)]).toEqual([['k', undefined], 'm1\n\nm2', ['m1']]);
  });

  test('a retry under the same key runs nothing again', async () => {
    const { session, answer, client, agent } = await behind(twice());
    const turn = session.prompt('go', { idempotencyKey: 'k' });
    await answer('m1');
    await answer('m2');
    await turn.result;
    const reply = await client.request('session/prompt', { ...prompt('s', 'go'), idempotencyKey: 'k' } as any);
    expect([reply, agent.seen.filter(({ method }) => method === 'session/prompt').length]).toEqual([
      { messageId: 'm1' },
      2,
    ]);
  });

  test('a method that speaks first accepts the prompt, and a replay keeps its id', async () => {
    const speaksFirst = wrapping(async (_prompt, ctx, next) => (await ctx.say('Wait.'), await next(), next('again')));
    const { session, answer, echo, users, agent } = await behind(speaksFirst);
    const turn = session.prompt('go');
    await answer('m1');
    await answer('m2');
    await turn.result;
    const [{ id }] = users();
    echo('m1', 'replayed');
    echo('m2', 'again');
    await agent.request('_flush', { sessionId: 's' });
    expect(id).not.toBe('m1');
    expect(users()).toEqual([{ id, role: 'user', content: [{ type: 'text', text: 'replayed' }] }]);
  });

  test('a resume during a turn gets the history and the state, and the answer is not mixed with them', async () => {
    const texts: string[] = [];
    const noting = wrapping(
      async (_prompt, ctx, next) => void (await ctx.say('Wait.'), texts.push((await next()).text)),
    );
    const { session, agent, echo, client } = await behind(noting);
    const turn = session.prompt('go');
    await agent.answer('session/prompt', { messageId: 'm1' });
    for (const update of [state('running'), chunk('live', 'a')]) agent.update('s', update);
    await agent.request('_flush', { sessionId: 's' });
    const seen: string[] = [];
    session.onUpdate((update: any) => seen.push(update.state ?? update.sessionUpdate));
    const resuming = client.request('session/resume', {
      sessionId: 's',
      cwd: '/work',
      replayFrom: { type: 'start' },
    } as any);
    const { id } = await agent.next('session/resume');
    echo('m0', 'earlier');
    for (const update of [chunk('history', 'h'), { sessionUpdate: 'replay_complete' }, state('running')])
      agent.update('s', update);
    agent.send({ id, result: {} });
    await resuming;
    agent.update('s', state('idle', { stopReason: 'end_turn' }));
    await turn.result;
    expect([seen, texts]).toEqual([
      ['user_message', 'agent_message_chunk', 'replay_complete', 'running', 'idle'],
      ['live'],
    ]);
  });

  test('an answer that ends before its reply is still followed', async () => {
    const { session, agent, answer } = await behind(twice());
    const turn = session.prompt('go');
    const { id } = await agent.next('session/prompt');
    for (const update of [state('running'), chunk('early', 'a'), state('idle', { stopReason: 'end_turn' })])
      agent.update('s', update);
    agent.send({ id, result: { messageId: 'm1' } });
    await answer('m2');
    expect(await turn.text()).toBe('early\n\nm2');
  });

  test('an agent that dies between two prompts fails the turn', async () => {
    const { session, agent, answer } = await behind(twice());
    const turn = session.prompt('go');
    await answer('m1');
    await agent.next('session/prompt');
    agent.output.end();
    await expect(turn.result).rejects.toThrow(/exited|closed/);
  });
});
