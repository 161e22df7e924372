import {
  createConductor,
  createServer,
  OnNotification,
  OnRequest,
  Permission,
  Service,
  Tool,
  UseGuards,
} from 'ferrule';
import { createTestChain } from 'ferrule/testing';
import { describe, expect, test } from 'vitest';
import { chunk, permission, V1 } from '../../support/acp-messages.js';
import { closing } from '../../support/clean-up.js';
import { memoryLogger } from '../../support/logger.js';
import { textOf } from '../../support/mcp-messages.js';
import { namedModule } from '../../support/modules.js';
import { callOverAcp, withRawAgent } from '../../support/raw-acp.js';
import { gate, until } from '../../support/waiting.js';
import { Tools } from '../fixtures/modules.js';

/** A raw agent behind one proxy of these providers. */
async function behind(providers: any[], { limits, ...options }: any = {}) {
  const logger = memoryLogger();
  const proxies = [createServer(namedModule('rules', ...providers), { logger, limits })];
  const around = (agent: string[]) => createConductor({ proxies, agent, logger });
  const chain = await withRawAgent(V1, { around, permissions: 'allow', limits, ...options });
  const { session, servers } = await chain.newSession();
  /** Resolves when all that the agent has sent in the session has passed. */
  const flush = () => chain.agent.request('_flush', { sessionId: 's' });
  return { ...chain, session, servers, lines: logger.lines, flush };
}

describe('rules fail closed', () => {
  test('a request handler that returns undefined is an error that names it', async () => {
    @Service()
    class Forgetful {
      @OnRequest('session/request_permission')
      review(): any {
        return undefined;
      }
    }
    const { agent } = await behind([Forgetful]);
    const { error } = await agent.request('session/request_permission', permission('s'));
    expect(error.message).toContain('Forgetful.review returned nothing');
  });

  test('a notification handler that throws drops the message, and is logged', async () => {
    @Service()
    class Redactor {
      @OnNotification('session/update')
      look({ update }: any) {
        if (update.content.text === 'secret') throw new Error('cannot redact');
      }
    }
    const { agent, session, lines, flush } = await behind([Redactor]);
    for (const text of ['secret', 'plain']) agent.update('s', chunk(text));
    await flush();
    expect(session.updates).toEqual([chunk('plain')]);
    expect(lines).toEqual(['session/update was dropped: cannot redact']);
  });

  test('a message of the wrong kind or with a bad required field is refused, and the unknown passes', async () => {
    const [handled, reached]: any[][] = [[], []];
    @Service()
    class Rules {
      @OnRequest('fs/write_text_file')
      write(params: any, _ctx: any, next: any) {
        handled.push(params);
        return next();
      }
      @OnNotification('session/update')
      update(params: any) {
        handled.push(params);
      }
    }
    @Service()
    class Editor {
      @OnRequest('*')
      request(params: any, ctx: any, next: any) {
        reached.push([ctx.method, params]);
        return ctx.method === 'fs/write_text_file' ? {} : next();
      }
      @OnNotification('*')
      notification(params: any, ctx: any) {
        reached.push([ctx.method, params]);
      }
    }
    const { agent, flush } = await behind([Rules], { module: namedModule('editor', Editor) });
    const write = { sessionId: 's', path: '/a', content: '', future: { deep: [null] } };
    const update = { sessionId: 's', update: { sessionUpdate: 'future_kind', future: 1 } };

    agent.notify('fs/write_text_file', write);
    agent.notify('session/update', { sessionId: 's' });
    expect((await agent.request('session/update', update)).error.code).toBe(-32600);
    const { error } = await agent.request('fs/write_text_file', { ...write, path: ['/a'] });
    expect(error).toMatchObject({ code: -32602, message: expect.stringContaining('path must be of type string') });
    expect([handled, reached]).toEqual([[], []]);

    await agent.request('fs/write_text_file', write);
    agent.notify('session/update', update);
    await flush();
    expect(handled).toEqual([write, update]);
    expect(reached).toEqual([
      ['fs/write_text_file', write],
      ['session/update', update],
      ['_flush', { sessionId: 's' }],
    ]);
  });

  test('a session that the module does not know gets nothing past its session-scoped handlers', async () => {
    const reached: string[] = [];
    @Service({ scope: 'session' })
    class Rules {
      @OnRequest('session/request_permission')
      review(_params: any, _ctx: any, next: any) {
        return next();
      }
      @OnNotification('*')
      look() {
        return undefined;
      }
    }
    @Service()
    class Editor {
      @OnNotification('*')
      look(_params: any, ctx: any) {
        reached.push(ctx.method);
      }
    }
    const { agent } = await behind([Rules], { module: namedModule('editor', Editor) });
    agent.update('stranger', chunk('unchecked'));
    expect((await agent.request('session/request_permission', permission('stranger'))).error.code).toBe(-32002);
    agent.notify('_no_session', {});
    await agent.request('_flush', {});
    expect(reached).toEqual(['_no_session']);
  });

  test("what a guard refuses is neither listed nor callable, and a class's guards cover its handlers", async () => {
    @Service()
    class Nobody {
      canActivate() {
        return false;
      }
    }
    @Service()
    @UseGuards(Nobody)
    class Guarded {
      @Tool()
      secret() {
        return 'secret';
      }
      @OnRequest('session/request_permission')
      review(params: any) {
        return Permission.allow(params);
      }
    }
    const chain = await createTestChain(namedModule('guarded', Guarded, Tools), {
      permissions: 'allow',
      async agent({ listTools, callTool, client, sessionId, say }) {
        const names = (await listTools()).map(({ name }) => name);
        expect([names.includes('where'), names.includes('secret')]).toEqual([true, false]);
        await expect(callTool('secret')).rejects.toMatchObject({ code: -32602 });
        await expect(client.request('session/request_permission', permission(sessionId))).rejects.toThrow(
          'not allowed',
        );
        say('checked');
      },
    });
    expect((await closing(chain).prompt('go')).text).toBe('checked');
  });
});

describe('a rule that asks', () => {
  const asked = (signal: ReturnType<typeof gate<void>>) => () => (signal.open(), new Promise<boolean>(() => undefined));

  test('is denied, and logged, when the turn is cancelled', async () => {
    const dialog = gate();
    const { agent, session, servers, lines } = await behind([Tools], { permissions: asked(dialog) });
    const turn = session.prompt('go');
    const calling = callOverAcp(agent, servers[0].serverId, 'confirm');
    await dialog;
    turn.cancel();
    expect((await calling).error.code).toBe(-32800);
    await until(() => lines.length);
    expect(lines).toEqual(['Denied "Delete it?", since it was cancelled']);
  });

  test('is denied, and logged, when nobody answers', async () => {
    const { agent, servers, lines } = await behind([Tools], { permissions: asked(gate()), limits: { questionMs: 1 } });
    expect(textOf((await callOverAcp(agent, servers[0].serverId, 'confirm')).result.result)).toBe('confirmed: false');
    expect(lines).toEqual(['Denied "Delete it?", since nobody answered: limits.questionMs is 1']);
  });

  test("holds for our tools and the editor's files and terminals, though the agent never asks permission", async () => {
    @Service()
    class AskFirst {
      @OnRequest('fs/write_text_file')
      @OnRequest('terminal/create')
      async review(_params: any, ctx: any, next: any) {
        if (await ctx.confirm(`Allow ${ctx.method}?`)) return next();
        throw new Error('Denied');
      }
    }
    const chain = await createTestChain(namedModule('rules', AskFirst, Tools), {
      editor: { 'fs/write_text_file': {}, 'terminal/create': { terminalId: 't' } },
      async agent({ client, sessionId, callTool, say }) {
        await expect(client.request('fs/write_text_file', { sessionId, path: '/a', content: '' })).rejects.toThrow(
          'Denied',
        );
        await expect(client.request('terminal/create', { sessionId, command: 'ls' })).rejects.toThrow('Denied');
        say(textOf(await callTool('confirm')));
      },
    });
    expect((await closing(chain).prompt('go')).text).toBe('confirmed: false');
    expect(chain.editorSaw.filter(({ method }) => /^(fs|terminal)\//.test(method))).toEqual([]);
  });
});
