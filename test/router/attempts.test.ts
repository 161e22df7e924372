import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { IsString } from 'class-validator';
import {
  type AcpContext,
  type Context,
  defineModule,
  mount,
  NoInput,
  OnRequest,
  RpcError,
  Service,
  Tool,
  UseInterceptors,
} from 'ferrule';
import { createTestChain } from 'ferrule/testing';
import { readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { listen, start } from '../support/apps.js';
import { closing } from '../support/clean-up.js';
import { answering, ERAS, LEGACY, textOf } from '../support/mcp-messages.js';
import { moduleOf } from '../support/modules.js';
import { inCheckout } from '../support/paths.js';
import { modern } from '../support/raw-http.js';
import { gate } from '../support/waiting.js';
import { Payments, SECRET } from './fixtures/payments.js';

/** Tries up to three times, whatever went wrong. */
class Stubborn {
  intercept(_input: unknown, _ctx: Context, next: () => Promise<unknown>) {
    return next()
      .catch(() => next())
      .catch(() => next());
  }
}

/** A service whose one handler of `tools/call` is this function. */
function handling(handler: (params: any, ctx: Context, next: any) => any) {
  @Service()
  class Handler {
    @OnRequest('tools/call') handle(params: any, ctx: Context, next: any) {
      return handler(params, ctx, next);
    }
  }
  return Handler;
}

const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });
const aborted = (signal: AbortSignal) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

class Named {
  @IsString() name!: string;
}

describe.each(ERAS)('in %s', (protocolVersion) => {
  const answers = { protocolVersion, confirm: true, elicitUrl: 'accept' } as const;

  test.each([false, true])('a retry keeps its answers and its finished steps (as a task: %s)', async (tasks) => {
    const events: string[] = [];
    @Service()
    class Shop {
      @Tool({ task: 'optional' }) @UseInterceptors(Stubborn) async buy(_: NoInput, ctx: Context) {
        await ctx.confirm('Buy?', { key: 'buy' });
        await ctx.confirm('Sure?');
        await ctx.confirm('Sure?');
        await ctx.elicitUrl('https://pay.test', 'Pay');
        await ctx.once('pay', () => events.push('pay'));
        if (events.push('ship') < 4) throw new Error('No van');
        return 'Shipped';
      }
    }
    const app = await start([Shop], { ...answers, tasks });
    expect(textOf(await app.callTool('buy'))).toBe('Shipped');
    expect(events).toEqual(['pay', 'ship', 'ship', 'ship']);
    expect(app.questions.map(({ message }) => message)).toEqual(['Buy?', 'Sure?', 'Sure?', 'Pay']);
  });

  test.each([false, true])('another input has its own answers and steps (as a task: %s)', async (tasks) => {
    class Both {
      async intercept(input: Named, _ctx: Context, next: any) {
        const first = await next();
        input.name = 'b';
        return [first, await next(input)].join();
      }
    }
    @Service()
    class Files {
      @Tool({ task: 'optional' }) @UseInterceptors(Both) async remove({ name }: Named, ctx: Context) {
        return `${await ctx.once('name', () => name)} ${await ctx.confirm('Sure?', { key: 'sure' })}`;
      }
    }
    const replies = [true, false];
    const app = await start([Files], { protocolVersion, tasks, confirm: () => replies.shift()! });
    expect(textOf(await app.callTool('remove', { name: 'a' }))).toBe('a true,b false');
  });

  test('a question that a handler and its method both ask is asked twice', async () => {
    const Handler = handling(async (_params, ctx, next) => {
      const result = await next();
      return say(`${textOf(result)} ${await ctx.confirm('Sure?')}`);
    });
    @Service()
    class Asks {
      @Tool() async ask(_: NoInput, ctx: Context) {
        return String(await ctx.confirm('Sure?'));
      }
    }
    const replies = [true, false];
    const app = await start([Handler, Asks], { protocolVersion, confirm: () => replies.shift()! });
    expect(textOf(await app.callTool('ask'))).toBe('true false');
  });

  describe('around a mount', () => {
    function upstream() {
      const calls: string[] = [];
      const server = () => {
        const made = new McpServer({ name: 'upstream', version: '1' });
        for (const name of ['first', 'second']) {
          made.registerTool(name, {}, async () => {
            const count = calls.push(name);
            await made.server.elicitInput({ message: 'Go on?', requestedSchema: { type: 'object', properties: {} } });
            return { ...say(`${name} ${count}`), isError: count === 1 };
          });
        }
        return made;
      };
      return { calls, imports: [mount({ server })] };
    }

    test('a second tool gives its own result', async () => {
      const { imports, calls } = upstream();
      const Both = handling(async (params, _ctx, next) =>
        say([await next(), await next({ ...params, name: 'second' })].map(textOf).join()),
      );
      const app = await start({ imports, providers: [Both] }, answers);
      expect([textOf(await app.callTool('first')), calls, app.questions.length]).toEqual([
        'first 1,second 2',
        ['first', 'second'],
        2,
      ]);
    });

    test('a call that failed is not made again for a later round', async () => {
      let starts = 0;
      @Service()
      class Upstream {
        @Tool() async work(_: NoInput, ctx: Context) {
          if ((await ctx.once('start', () => ++starts)) === 1) throw new RpcError(-1, 'Busy');
          return String(await ctx.confirm('Go on?'));
        }
      }
      const imports = [mount({ url: (await listen([Upstream])).url })];
      const app = await start(defineModule({ imports, interceptors: [Stubborn] }), answers);
      expect([textOf(await app.callTool('work')), starts]).toEqual(['true', 2]);
    });

    test('a retry calls it again, and the user is asked once', async () => {
      const { imports, calls } = upstream();
      const Again = handling(async (_params, _ctx, next) => ((await next()).isError ? next() : say('No retry')));
      const app = await start({ imports, providers: [Again] }, answers);
      expect([textOf(await app.callTool('first')), calls, app.questions.length]).toEqual([
        'first 2',
        ['first', 'first'],
        1,
      ]);
    });
  });

  test('next runs nothing once the caller has cancelled', async () => {
    const [began, ended] = [gate(), gate()];
    let runs = 0;
    @Service()
    class Slow {
      @Tool() @UseInterceptors(Stubborn) wait(_: NoInput, ctx: Context) {
        runs++;
        began.open();
        return aborted(ctx.signal);
      }
    }
    const app = await start([handling((_params, _ctx, next) => next().finally(ended.open)), Slow], answers);
    const controller = new AbortController();
    void began.then(() => controller.abort());
    await expect(app.callTool('wait', {}, controller)).rejects.toThrow();
    await ended;
    expect(runs).toBe(1);
  });

  test.each(['an interceptor', 'a handler'])('each try of %s has its own signal and deadline', async (who) => {
    const signals: AbortSignal[] = [];
    const Again = handling(async (_params, ctx, next) => (signals.push(ctx.signal), (await next()).isError && next()));
    @Service()
    class Slow {
      tries = 0;
      @Tool({ timeoutMs: 20 }) wait(_: NoInput, { signal }: Context) {
        signals.push(signal);
        return this.tries++ === 0 ? aborted(signal) : `aborted: ${signals.map((one) => one.aborted)}`;
      }
    }
    const isHandler = who === 'a handler';
    const app = await start(
      defineModule(isHandler ? { providers: [Again, Slow] } : { interceptors: [Stubborn], providers: [Slow] }),
      answers,
    );
    expect(textOf(await app.callTool('wait'))).toBe(`aborted: ${isHandler ? 'false,' : ''}true,false`);
  });
});

test('next runs nothing once a question is open, or a task is made', async () => {
  let runs = 0;
  class Count {
    intercept = (_input: unknown, _ctx: unknown, next: any) => (runs++, next());
  }
  @Service()
  @UseInterceptors(Stubborn, Count)
  class Tools {
    @Tool() ask(_: NoInput, ctx: Context) {
      return ctx.confirm('Sure?');
    }
    @Tool({ task: 'required' }) work() {}
  }
  const app = await start([Tools], { confirm: true });
  await app.callTool('ask');
  expect(runs).toBe(2);
  await app.callTool('work');
  expect(runs).toBe(4);
});

test('a later round that tries another tool first does not get the steps of the first', async () => {
  let rounds = 0;
  @Service()
  class Tools {
    @Tool({ name: 'main' }) @Tool({ name: 'spare' }) async run(_: NoInput, ctx: Context) {
      const name = await ctx.once('name', () => ctx.item!.name);
      await ctx.confirm('Sure?');
      return name;
    }
  }
  const Breaker = handling((params, _ctx, next) => next(rounds++ === 0 ? params : { ...params, name: 'spare' }));
  expect(textOf(await (await start([Breaker, Tools], { confirm: true })).callTool('main'))).toBe('spare');
});

test('a handler that adds something new in each round still keeps its answers', async () => {
  let stamp = 0;
  @Service()
  class Tools {
    @Tool() async ask(_input: Named, ctx: Context) {
      return String(await ctx.confirm('Sure?'));
    }
  }
  const Stamp = handling((params, _ctx, next) => next({ ...params, arguments: { name: `request ${stamp++}` } }));
  const app = await start([Stamp, Tools], { confirm: true });
  expect([textOf(await app.callTool('ask')), app.questions.length]).toEqual(['true', 1]);
});

describe.each(ERAS)('a step runs once for each input, in %s,', (protocolVersion) => {
  type Intercept = (input: any, next: any) => unknown;
  const intercepting = (intercept: Intercept) =>
    class Rule {
      intercept = (input: unknown, _ctx: unknown, next: any) => intercept(input, next);
    };

  /** Runs a tool that charges in a step, and asks after it. */
  async function charges(intercepts: Intercept[], method = (_input: any, charge: () => Promise<unknown>) => charge()) {
    const made: unknown[] = [];
    @Service()
    class Shop {
      @Tool() @UseInterceptors(...intercepts.map(intercepting)) async buy(input: Named, ctx: Context) {
        const receipt = await method(input, () =>
          ctx.once('charge', () => `${made.push(input.name)} for ${input.name}`),
        );
        await ctx.confirm('Ship?');
        return receipt;
      }
    }
    const app = await start([Shop], { protocolVersion, confirm: true });
    return { text: textOf(await app.callTool('buy', { name: 'a' })), count: made.length };
  }
  const retrying: Intercept = (_input, next) => next().catch(() => next());

  test('though the method changes its input and is retried', async () => {
    let tries = 0;
    const outcome = await charges([retrying], async (input, charge) => {
      input.receipt = await charge();
      if (tries++ === 0) throw new Error('Once more');
      return input.receipt;
    });
    expect(outcome).toEqual({ text: '1 for a', count: 1 });
  });

  test('though two interceptors have one name, and each adds something new in every round', async () => {
    let stamp = 0;
    const stamping: Intercept = (input, next) => next({ ...input, stamp: stamp++ });
    expect(await charges([stamping, stamping])).toEqual({ text: '1 for a', count: 1 });
  });

  test('though a fallback is stamped anew in every round', async () => {
    let stamp = 0;
    const fallingBack: Intercept = (_input, next) =>
      next({ name: 'main', stamp: stamp++ }).catch(() => next({ name: 'spare', stamp: stamp++ }));
    const outcome = await charges([fallingBack], async ({ name }, charge) => {
      const receipt = await charge();
      if (name === 'main') throw new Error('Down');
      return receipt;
    });
    expect(outcome).toEqual({ text: '2 for spare', count: 2 });
  });

  test("and an input that failed early does not get its fallback's", async () => {
    let isDown = true;
    const fallingBack: Intercept = (_input, next) => next().catch(() => ((isDown = false), next({ name: 'spare' })));
    const { text } = await charges([fallingBack], ({ name }, charge) =>
      name === 'a' && isDown ? Promise.reject(new Error('Down')) : charge(),
    );
    expect(text).toBe(protocolVersion === LEGACY ? '1 for spare' : '2 for a');
  });

  class Secret {
    #value;
    constructor(value: number) {
      this.#value = value;
    }
    get value() {
      return this.#value;
    }
  }

  test.each<[string, (n: number) => unknown]>([
    ['a long buffer', (n) => Buffer.from([...Array(100).fill(0), n])],
    ['a map', (n) => new Map([['n', n]])],
    ['a date', (n) => new Date(n)],
    ['a private field', (n) => new Secret(n)],
    ['their type', (n) => (n ? 1 : '1')],
  ])('where two differ only in %s', async (_what, make) => {
    const both: Intercept = async (input, next) =>
      `${await next({ ...input, more: make(0) })}, ${await next({ ...input, more: make(1) })}`;
    expect(await charges([both])).toEqual({ text: '1 for a, 2 for a', count: 2 });
  });
});

describe('timeoutMs', () => {
  test.each(['before', 'after'])('still ends a call whose interceptor hangs %s next', async (when) => {
    let signal!: AbortSignal;
    class Hangs {
      async intercept(_input: unknown, ctx: Context, next: any) {
        ({ signal } = ctx);
        if (when === 'after') await next().catch(() => undefined);
        await gate();
      }
    }
    @Service()
    class Slow {
      @Tool({ timeoutMs: 5 }) @UseInterceptors(Hangs) wait(_: NoInput, ctx: Context) {
        return aborted(ctx.signal);
      }
    }
    expect([textOf(await (await start([Slow])).callTool('wait')), signal.aborted]).toEqual([
      'wait timed out after 5 ms',
      true,
    ]);
  });

  test.each(['heeds', 'ignores'])(
    'fails the call whatever an interceptor makes of a method that %s its signal',
    async (how) => {
      const [events, mayEnd, released] = [[] as string[], gate(), gate()];
      class Lock {
        intercept = (_input: unknown, _ctx: unknown, next: any) =>
          next()
            .catch(() => 'Fallback')
            .finally(() => (events.push('released'), released.open()));
      }
      @Service()
      class Slow {
        @Tool({ timeoutMs: 5 }) @UseInterceptors(Lock) async wait(_: NoInput, { signal }: Context) {
          await (how === 'heeds' ? aborted(signal) : mayEnd).finally(() => events.push('ended'));
        }
      }
      expect(textOf(await (await start([Slow])).callTool('wait'))).toBe('wait timed out after 5 ms');
      mayEnd.open();
      await released;
      expect(events).toEqual(['ended', 'released']);
    },
  );

  test('does not let a retry take a step again that is still under way', async () => {
    const paid = gate<string>();
    let [tries, payments] = [0, 0];
    @Service()
    class Slow {
      @Tool({ timeoutMs: 20 }) pay(_: NoInput, ctx: Context) {
        if (++tries === 2) paid.open('Paid');
        return ctx.once('pay', () => (payments++, paid));
      }
    }
    const Again = handling(async (_params, _ctx, next) => (await next()).isError && next());
    expect([textOf(await (await start([Again, Slow])).callTool('pay')), payments]).toEqual(['Paid', 1]);
  });
});

test('state of format 1 opens whole under a handler and an interceptor', async () => {
  const { sealedAt, firstRound } = JSON.parse(
    readFileSync(inCheckout('test/router/fixtures/state-format-1.json'), 'utf8'),
  );
  vi.spyOn(Date, 'now').mockReturnValue(sealedAt);
  const { url } = await listen([Payments], { secret: SECRET });
  const { reply } = await modern(url, 'tools/call', { name: 'pay', arguments: {}, ...answering(firstRound) });
  expect(textOf(reply.result)).toBe(`handler ${sealedAt}, interceptor ${sealedAt}, method ${sealedAt}: true true`);
});

describe('in ACP', () => {
  @Service()
  class Again {
    @OnRequest('session/prompt') async prompt(_params: unknown, ctx: AcpContext, next: any) {
      const { stopReason } = await next();
      return stopReason === 'end_turn' && !ctx.signal.aborted ? { stopReason } : next();
    }
  }

  test('a handler may send its request on again', async () => {
    let turns = 0;
    const chain = await closing(
      createTestChain(moduleOf([Again]), { agent: ({ say: tell }) => (tell(`${++turns}`), turns < 2 && 'refusal') }),
    );
    expect(await chain.prompt('Go')).toMatchObject({ stopReason: 'end_turn', text: '12' });
  });

  test('but not after Stop, and the turn ends as cancelled', async () => {
    const began = gate();
    const chain = await closing(
      createTestChain(moduleOf([Again]), {
        agent: ({ signal }) => (began.open(), aborted(signal).catch(() => 'cancelled')),
      }),
    );
    const turn = (await chain.newSession()).prompt('Go');
    await began;
    turn.cancel();
    expect([
      (await turn.result).stopReason,
      chain.agentSaw.filter(({ method }) => method === 'session/prompt').length,
    ]).toEqual(['cancelled', 1]);
  });
});
