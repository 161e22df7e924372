import {
  createAgent,
  createConductor,
  createServer,
  NoInput,
  OnNotification,
  OnRequest,
  OnStop,
  OnTurn,
  Service,
  Tool,
} from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, prompt, V1 } from '../../support/acp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { openClient, withRawAgent } from '../../support/raw-acp.js';
import { askPermission, proxied, stopped } from '../../support/turns.js';
import { gate, until } from '../../support/waiting.js';

const never = () => new Promise<never>(() => undefined);

describe.each([1, 2] as const)('in v%i', (protocolVersion) => {
  const protocol = protocolVersion === 1 ? 'acp' : 'acp2';
  const works = ({ text, signal, say }: any) => (text === 'work' ? (say('working'), stopped(signal)) : say(text));

  describe('Stop', () => {
    test('ends the answer that is under way, and no later prompt is sent', async () => {
      const outcomes: unknown[] = [];
      @Service()
      class Stubborn {
        @OnTurn()
        async turn([{ text }]: any, ctx: any, next: any): Promise<any> {
          if (text !== 'work') return next();
          outcomes.push(await next(), ctx.signal.aborted, await next('more').catch((error: any) => error.code));
          return { stopReason: 'end_turn' };
        }
      }
      const chain = await proxied([Stubborn], { protocolVersion, agent: works });
      const turn = (await chain.newSession()).prompt('work');
      await until(() => chain.shown('agent_message_chunk').length);
      turn.cancel();
      expect(await turn.result).toEqual({ stopReason: 'cancelled' });
      expect(outcomes).toEqual([{ stopReason: 'cancelled', text: 'working' }, true, -32800]);
      expect(await chain.prompt('next')).toEqual({ stopReason: 'end_turn', text: 'next' });
      expect(chain.heard()).toEqual(['work', 'next']);
    });

    test.each(['before', 'after'])(
      'ends a method that stands still %s its answer, and the prompt that waits',
      async (when) => {
        const isStuck = gate();
        @Service()
        class Stuck {
          @OnTurn()
          async turn([{ text }]: any, _ctx: any, next: any) {
            if (text !== 'stuck' || when === 'after') await next();
            if (text === 'stuck') await (isStuck.open(), never());
          }
        }
        const chain = await proxied([Stuck], { protocolVersion });
        const session = await chain.newSession();
        const turn = session.prompt('stuck');
        await isStuck;
        const waiting = chain.client
          .request('session/prompt', prompt(session.id, 'waits') as any)
          .catch(({ code }) => code);
        turn.cancel();
        expect([await turn.result, await waiting]).toEqual([
          { stopReason: 'cancelled' },
          protocolVersion === 1 ? { stopReason: 'cancelled' } : -32800,
        ]);
        expect((await chain.prompt('next')).text).toBe('next');
        expect(chain.heard()).not.toContain('waits');
      },
    );

    test('keeps a prompt that a later handler holds from the agent', async () => {
      const [isHeld, go] = [gate(), gate()];
      @Service()
      class Holder {
        @OnTurn()
        turn(_prompt: any, _ctx: any, next: any) {
          return next();
        }

        @OnRequest('session/prompt', { protocol })
        async hold(_params: any, _ctx: any, next: any) {
          await (isHeld.open(), go);
          return next();
        }
      }
      const chain = await proxied([Holder], { protocolVersion });
      const turn = (await chain.newSession()).prompt('go');
      await isHeld;
      turn.cancel();
      go.open();
      expect([await turn.result, chain.heard()]).toEqual([{ stopReason: 'cancelled' }, []]);
    });

    test('aborts a running tool that the agent does not cancel, and refuses the next', async () => {
      const started = gate<any>();
      let runs = 0;
      @Service()
      class Slow {
        @Tool({ description: 'Takes long' })
        async slow(_input: NoInput, ctx: any) {
          if (++runs === 1) await (started.open(ctx), stopped(ctx.signal));
          return 'done';
        }
      }
      const codes: unknown[] = [];
      const agent = async ({ callTool }: any) => {
        for (let round = 0; round < 2; round++)
          codes.push(
            await callTool('slow').then(
              () => 'ran',
              ({ code }: any) => code,
            ),
          );
      };
      const chain = await proxied([Slow], { protocolVersion, agent });
      const turn = (await chain.newSession()).prompt('go');
      const ctx = await started;
      turn.cancel();
      await turn.result;
      expect([ctx.signal.aborted, ctx.acp.signal.aborted]).toEqual([true, true]);
      await chain.prompt('again');
      expect(codes).toEqual([-32800, -32800, 'ran', 'ran']);
    });

    test('closing the session ends its turn before its services stop', async () => {
      const events: string[] = [];
      @Service({ scope: 'session' })
      class Wrapper {
        @OnTurn()
        async turn(_prompt: any, _ctx: any, next: any) {
          events.push((await next()).stopReason);
        }

        @OnStop()
        stop() {
          events.push('stopped');
        }
      }
      const chain = await proxied([Wrapper], { protocolVersion, agent: works });
      const session = await chain.newSession();
      const turn = session.prompt('work');
      await until(() => chain.shown('agent_message_chunk').length);
      await session.close();
      expect([await turn.result, events]).toEqual([{ stopReason: 'cancelled' }, ['cancelled', 'stopped']]);
    });
  });

  describe('ctx.endTurn', () => {
    @Service()
    class Passing {
      @OnTurn()
      async turn(_prompt: any, _ctx: any, next: any) {
        if ((await next()).stopReason === 'cancelled') await next('more');
      }
    }
    @Service()
    class Watcher {
      @OnNotification('session/update', { protocol })
      watch({ update }: any, ctx: any) {
        if (update.content?.text.startsWith('work')) ctx.endTurn('max_tokens');
      }
    }

    test.each([
      ['a plain turn', [Watcher]],
      ['a wrapped turn', [Watcher, Passing]],
    ])('stops the agent, and gives %s its reason', async (_name, providers) => {
      const chain = await proxied(providers, { protocolVersion, agent: works });
      expect(await chain.prompt('work')).toEqual({ stopReason: 'max_tokens', text: 'working' });
      expect(await chain.prompt('worked already')).toMatchObject({ stopReason: 'max_tokens' });
      expect(await chain.prompt('next')).toEqual({ stopReason: 'end_turn', text: 'next' });
      expect([chain.heard(), chain.lines]).toEqual([['work', 'worked already', 'next'], []]);
    });

    test('withdraws the agent’s dialogs, those that come later too', async () => {
      const [isAsked, answers] = [gate(), [] as string[]];
      const agent = async (turn: any) => {
        const open = askPermission(turn);
        await isAsked;
        turn.say('working');
        answers.push(await open, await askPermission(turn));
      };
      const chain = await proxied([Watcher], { protocolVersion, agent, permissions: () => (isAsked.open(), never()) });
      expect((await chain.prompt('go')).stopReason).toBe('max_tokens');
      expect(answers).toEqual(['cancelled', 'cancelled']);
      expect(chain.editorSaw.filter(({ method }) => method === 'session/request_permission')).toHaveLength(1);
    });

    test.each(['@OnTurn', 'a handler of the prompt'])('in %s keeps the prompt from the agent', async (where) => {
      const refuse = (ctx: any, next: any) => (ctx.endTurn('refusal'), next());
      @Service()
      class Wrapped {
        @OnTurn()
        turn(_prompt: any, ctx: any, next: any) {
          return refuse(ctx, next);
        }
      }
      @Service()
      class Plain {
        @OnRequest('session/prompt', { protocol })
        prompt(_params: any, ctx: any, next: any) {
          return refuse(ctx, next);
        }
      }
      const chain = await proxied([where === '@OnTurn' ? Wrapped : Plain], { protocolVersion });
      for (let round = 0; round < 2; round++)
        expect(await chain.prompt('go')).toEqual({ stopReason: 'refusal', text: '' });
      expect(chain.heard()).toEqual([]);
    });

    test('works in a tool', async () => {
      @Service()
      class Finish {
        @Tool({ description: 'Say that the work is done' })
        finish(_input: NoInput, ctx: any) {
          ctx.acp.endTurn();
          return 'Bye.';
        }
      }
      const chain = await proxied([Finish], { protocolVersion, agent: ({ callTool }) => callTool('finish') });
      expect((await chain.prompt('go')).stopReason).toBe('end_turn');
      expect(chain.sentOn('session/cancel')).toHaveLength(1);
    });

    test('works in an agent', async () => {
      @Service()
      class Brief {
        @OnTurn()
        async turn(_prompt: any, ctx: any) {
          await ctx.say('Enough.');
          ctx.endTurn('max_turn_requests');
          await stopped(ctx.signal);
        }
      }
      const session = await (await openClient(createAgent(moduleOf([Brief])), { protocolVersion })).newSession();
      const turn = session.prompt('go');
      expect([await turn.result, await turn.text()]).toEqual([{ stopReason: 'max_turn_requests' }, 'Enough.']);
    });

    test('of a turn that is over leaves the next alone, and an unknown reason is an error', async () => {
      let earlier: any;
      @Service()
      class Timer {
        @OnTurn()
        turn(_prompt: any, ctx: any, next: any) {
          earlier?.endTurn('refusal');
          earlier = ctx;
          return next();
        }
      }
      const chain = await proxied([Timer], { protocolVersion });
      await chain.prompt('one');
      expect(await chain.prompt('two')).toEqual({ stopReason: 'end_turn', text: 'two' });
      expect(() => earlier.endTurn('done')).toThrow('takes one of end_turn, max_tokens');
    });
  });
});

test('a v2 turn that is open when its chain closes ends once', async () => {
  const isWorking = gate();
  @Service()
  class Endless {
    @OnTurn()
    async turn(_prompt: any, ctx: any) {
      await ctx.say('Working.');
      await (isWorking.open(), stopped(ctx.signal));
    }
  }
  const chain = await proxied([Endless], { protocolVersion: 2 });
  const turn = (await chain.newSession()).prompt('go');
  await isWorking;
  await chain.close();
  await expect(turn.result).rejects.toThrow('closed');
  expect(chain.states()).toEqual(['running', 'idle']);
});

test('of two prompts that the agent has, ctx.endTurn gives its reason to the first, whichever ends first', async () => {
  @Service()
  class Ender {
    @OnNotification('session/update')
    end(_params: any, ctx: any) {
      ctx.endTurn('refusal');
    }
  }
  const proxies = [createServer(moduleOf([Ender]))];
  const { agent, client, newSession } = await withRawAgent(V1, {
    around: (command) => createConductor({ proxies, agent: command }),
  });
  await newSession();
  const replies = ['a', 'b'].map((text) => client.request('session/prompt', prompt('s', text) as any));
  const prompts = [await agent.next('session/prompt'), await agent.next('session/prompt')];
  agent.update('s', chunk('bad'));
  await agent.next('session/cancel');
  for (const { id } of prompts.reverse()) agent.send({ id, result: { stopReason: 'cancelled' } });
  expect(await Promise.all(replies)).toEqual([{ stopReason: 'refusal' }, { stopReason: 'cancelled' }]);
});
