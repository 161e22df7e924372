import { once } from 'node:events';
import { IsInt } from 'class-validator';
import {
  type AcpContext,
  BootError,
  type Context,
  createAgent,
  Module,
  type Next,
  NoInput,
  OnRequest,
  OnStart,
  OnStop,
  type Params,
  Prompt,
  Resource,
  type Result,
  Service,
  Session,
  Tool,
} from 'ferrule';
import { createTestApp, createTestChain, type ScriptedAgent } from 'ferrule/testing';
import { describe, expect, it, vi } from 'vitest';
import { closing } from '../support/clean-up.js';

class Order {
  @IsInt() loaves!: number;
}

@Service()
class Oven {
  events: string[] = [];

  @OnStart() light() {
    this.events.push('start');
  }

  @OnStop() cool() {
    this.events.push('stop');
  }
}

@Service()
class Bakery {
  constructor(private readonly oven: Oven) {}

  @Tool() async bake(_input: NoInput, ctx: Context) {
    if (!(await ctx.confirm('Bake?'))) return 'No bread';
    const { value } = await ctx.elicit(Order, 'How many?');
    ctx.log.debug('Baking');
    await ctx.progress(1, 1);
    this.oven.events.push(`bake ${value?.loaves}`);
  }

  @Tool() who(_input: NoInput, { auth, headers, protocolVersion }: Context) {
    return { subject: auth?.subject, headers, protocolVersion };
  }

  @Tool() async wait(_input: NoInput, ctx: Context) {
    this.oven.events.push('waiting');
    await once(ctx.signal, 'abort');
    this.oven.events.push('aborted');
  }

  @Resource('bakery://menu') menu() {
    return 'Rye';
  }

  @Prompt() order({ loaves }: Order) {
    return `Order ${loaves + 1}`;
  }
}

@Service({ scope: 'session' })
class Counter {
  constructor(private readonly session: Session) {}

  @Tool() where() {
    return { cwd: this.session.cwd };
  }
}

@Module({ providers: [Bakery, Counter] })
class AppModule {}

describe.each(['2026-07-28', '2025-11-25'])('createTestApp, %s', (protocolVersion) => {
  const start = (options = {}) => closing(createTestApp(AppModule, { protocolVersion, ...options }));

  it('starts the services, goes through the questions, records what it is sent, and stops', async () => {
    const app = await start({ confirm: true, elicit: { loaves: 2 } });
    const oven = app.get(Oven);
    await app.callTool('bake');
    await app.close();
    expect(oven.events).toEqual(['start', 'bake 2', 'stop']);
    expect(app.questions).toEqual([
      { kind: 'confirm', message: 'Bake?' },
      { kind: 'elicit', message: 'How many?' },
    ]);
    expect(app.notifications.map(({ method }) => method)).toEqual(['notifications/message', 'notifications/progress']);
    await expect(app.listTools()).rejects.toThrow('closed');
  });

  it('lists every page, reads, prompts, and rejects with the protocol error', async () => {
    const app = await start({ limits: { pageSize: 1 } });
    expect((await app.listTools()).map(({ name }) => name)).toEqual(['bake', 'who', 'wait', 'where']);
    expect((await app.readResource('bakery://menu')).contents).toMatchObject([{ text: 'Rye' }]);
    expect((await app.getPrompt('order', { loaves: '2' })).messages).toMatchObject([{ content: { text: 'Order 3' } }]);
    await expect(app.request('no/such')).rejects.toMatchObject({ name: 'RpcError', code: -32601 });
  });

  it('calls as whom it is told to', async () => {
    const app = await start({ auth: { subject: 'u1' }, headers: { 'X-Shop': '7' } });
    const { structuredContent } = await app.callTool('who');
    expect(structuredContent).toEqual({ subject: 'u1', headers: { 'x-shop': '7' }, protocolVersion });
  });

  it('fails the call, and names the option, when a question has no answer', async () => {
    const app = await start({ confirm: true });
    await expect(app.callTool('bake')).rejects.toThrow('pass { elicit }');
  });

  it("fails the call with the very error of an answer's function", async () => {
    const mistake = new Error('Unexpected question');
    const app = await start({ confirm: () => Promise.reject(mistake) });
    await expect(app.callTool('bake')).rejects.toBe(mistake);
  });

  it('cancels a call', async () => {
    const [app, controller] = [await start(), new AbortController()];
    const call = app.callTool('wait', {}, { signal: controller.signal });
    await vi.waitFor(() => expect(app.get(Oven).events).toContain('waiting'));
    controller.abort(new Error('Stop'));
    await expect(call).rejects.toThrow('Stop');
    await vi.waitFor(() => expect(app.get(Oven).events).toContain('aborted'));
  });
});

describe('createTestApp', () => {
  it('replaces a provider in one app and not in another', async () => {
    const fake = { events: [] };
    const replaced = await closing(createTestApp(AppModule, { providers: [{ provide: Oven, useValue: fake }] }));
    expect(replaced.get(Oven)).toBe(fake);
    expect((await closing(createTestApp(AppModule))).get(Oven)).toBeInstanceOf(Oven);
  });

  it('says why a service cannot be had', async () => {
    const app = await closing(createTestApp(AppModule));
    expect(() => app.get(Counter)).toThrow("Counter has scope 'session'");
    expect(() => app.get('missing')).toThrow('Nothing in the module provides');
  });

  it('rejects with the boot error', async () => {
    await expect(createTestApp(Oven)).rejects.toBeInstanceOf(BootError);
  });
});

describe.each([1, 2] as const)('createTestChain, ACP v%i', (protocolVersion) => {
  const start = (options = {}) => closing(createTestChain(AppModule, { protocolVersion, ...options }));

  it('echoes by default, records both sides, and stops the services', async () => {
    const chain = await start();
    const oven = chain.get(Oven);
    expect(await chain.prompt('Hello')).toEqual({ stopReason: 'end_turn', text: 'Hello' });
    expect(chain.agentSaw.map(({ method }) => method)).toEqual(['initialize', 'session/new', 'session/prompt']);
    expect(JSON.stringify(chain.editorSaw)).toContain('Hello');
    await chain.close();
    expect(oven.events).toEqual(['start', 'stop']);
  });

  it("lets the agent call the proxy's tools, in the newest session", async () => {
    const agent = async (turn: ScriptedAgent) =>
      turn.say(JSON.stringify((await turn.callTool('where')).structuredContent));
    const chain = await start({ agent });
    await chain.newSession({ cwd: '/one' });
    await chain.newSession({ cwd: '/two' });
    expect((await chain.prompt('')).text).toBe('{"cwd":"/two"}');
  });

  it('draws no warning for a turn that calls no tool', async () => {
    const logger = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
    await (await start({ logger })).prompt('');
    expect(logger.warn).not.toHaveBeenCalled();
  });

  it('ends the turn as the script says', async () => {
    expect(await (await start({ agent: () => 'refusal' })).prompt('')).toMatchObject({ stopReason: 'refusal' });
  });

  it('fails the turn with an assertion that fails in the script', async () => {
    const chain = await start({ agent: () => expect('rye').toBe('wheat') });
    await expect(chain.prompt('')).rejects.toThrow("expected 'rye' to be 'wheat'");
  });

  it('tells the script of a cancellation, which it may take by throwing', async () => {
    const agent = async ({ signal, say }: ScriptedAgent) => {
      const aborted = once(signal, 'abort');
      say('Working');
      await aborted;
      signal.throwIfAborted();
    };
    const session = await (await start({ agent })).newSession();
    session.onUpdate(
      ({ sessionUpdate }) => sessionUpdate === 'agent_message_chunk' && queueMicrotask(() => turn.cancel()),
    );
    const turn = session.prompt('');
    expect(await turn.result).toMatchObject({ stopReason: 'cancelled' });
  });
});

describe('createTestChain', () => {
  @Service()
  class Shouter {
    @OnRequest('fs/read_text_file')
    async read(_params: Params<'fs/read_text_file'>, _ctx: AcpContext, next: Next<'fs/read_text_file'>) {
      const result = await next();
      result.content += '!';
      return result;
    }
  }

  @Module({ providers: [Shouter] })
  class ProxyModule {}

  it("advertises the editor's replies, and gives a new copy of one each time", async () => {
    const chain = await closing(
      createTestChain(ProxyModule, {
        editor: { 'fs/read_text_file': { content: 'rye' } },
        agent: async ({ client, sessionId, say }) =>
          say((await client.request('fs/read_text_file', { sessionId, path: '/a' })).content),
      }),
    );
    expect([(await chain.prompt('')).text, (await chain.prompt('')).text]).toEqual(['rye!', 'rye!']);
    expect(chain.agentSaw[0].params).toMatchObject({
      clientCapabilities: { fs: { readTextFile: true, writeTextFile: false }, terminal: false },
    });
  });

  it('takes a real agent', async () => {
    @Service()
    class Terse {
      @OnRequest('session/prompt')
      prompt(): Result<'session/prompt'> {
        return { stopReason: 'max_tokens' };
      }
    }

    @Module({ providers: [Terse] })
    class AgentModule {}

    const chain = await closing(createTestChain(ProxyModule, { agent: createAgent(AgentModule) }));
    expect(await chain.prompt('')).toEqual({ stopReason: 'max_tokens', text: '' });
  });
});
