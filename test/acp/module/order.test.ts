import { createConductor, createServer, OnNotification, OnRequest, Service } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, permission, prompt, V1 } from '../../support/acp-messages.js';
import { namedModule } from '../../support/modules.js';
import { withRawAgent } from '../../support/raw-acp.js';
import { gate } from '../../support/waiting.js';

const through = (providers: any[], options?: object) => ({
  around: (agent: string[]) =>
    createConductor({ proxies: [createServer(namedModule('proxy', ...providers), options)], agent }),
});

describe('order in a proxy', () => {
  test('a slow handler holds its session, replies included, and no other', async () => {
    const release = gate();
    @Service()
    class Slow {
      @OnNotification('session/update')
      async look({ sessionId }: any) {
        if (sessionId === 'slow') await release;
      }
    }
    const { agent, newSession } = await withRawAgent(V1, through([Slow]));
    const [slow, quick] = [(await newSession('slow')).session, (await newSession('quick')).session];
    const turns = [];
    for (const session of [slow, quick]) {
      turns.push(session.prompt('go'));
      const { id } = await agent.next('session/prompt');
      agent.update(session.id, chunk(session.id));
      agent.send({ id, result: { stopReason: 'end_turn' } });
    }
    expect(await Promise.race(turns.map((turn) => turn.text()))).toBe('quick');
    release.open();
    expect(await turns[0].text()).toBe('slow');
  });

  test('a handler that asks the side that it is holding up does not deadlock', async () => {
    @Service()
    class Asking {
      @OnNotification('session/update')
      async look(params: any, ctx: any) {
        const { text } = await ctx.agent.request('_translate', { sessionId: params.sessionId });
        return { ...params, update: chunk(text) };
      }
    }
    const { agent, newSession } = await withRawAgent(V1, through([Asking]));
    const seen = gate<any>();
    (await newSession()).session.onUpdate(seen.open);
    agent.update('s', chunk('hello'));
    await agent.answer('_translate', { text: 'bonjour' });
    expect(await seen).toEqual(chunk('bonjour'));
  });

  test('a cancellation aborts the signal at once, and ends a request that is not yet forwarded', async () => {
    const [entered, release] = [gate<AbortSignal>(), gate()];
    @Service()
    class Holding {
      @OnRequest('session/prompt')
      async hold(_params: any, ctx: any, next: any) {
        entered.open(ctx.signal);
        await release;
        return next();
      }
    }
    const { client, agent, newSession } = await withRawAgent(V1, through([Holding]));
    const turn = (await newSession()).session.prompt('go');
    const signal = await entered;
    turn.cancel();
    expect(await turn.result).toEqual({ stopReason: 'cancelled' });
    expect(signal.aborted).toBe(true);
    release.open();
    await Promise.all([client.request('_flush' as any, prompt('s', '')), agent.answer('_flush', {})]);
    expect(agent.seen.map(({ method }) => method).slice(2)).toEqual(['session/cancel', '_flush']);
  });

  test('past queuedBytes, a request behind a stuck handler is refused by name', async () => {
    const release = gate();
    @Service()
    class Stuck {
      @OnNotification('session/update')
      look() {
        return release;
      }
    }
    const { agent, newSession } = await withRawAgent(V1, through([Stuck], { limits: { queuedBytes: 100 } }));
    await newSession();
    agent.update('s', chunk('x'));
    expect((await agent.request('session/request_permission', permission('s'))).error.message).toContain(
      'limits.queuedBytes',
    );
    release.open();
  });
});
