import { setImmediate } from 'node:timers/promises';
import {
  ask,
  connect,
  createAgent,
  createConductor,
  createServer,
  OnNotification,
  OnRequest,
  OnStart,
  OnStop,
  Service,
} from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, permission, prompt, state, V1, V2 } from '../../support/acp-messages.js';
import { memoryLogger } from '../../support/logger.js';
import { namedModule } from '../../support/modules.js';
import { inCheckout } from '../../support/paths.js';
import { isRunning } from '../../support/processes.js';
import { drive, openClient, withRawAgent } from '../../support/raw-acp.js';
import { gate } from '../../support/waiting.js';
import { program } from '../commands.js';
import { named } from '../fixtures/modules.js';

const stubborn = [process.execPath, inCheckout('test/acp/fixtures/stubborn.mjs')];
const logger = memoryLogger();

const allEnd = (census: any) =>
  expect.poll(() => Object.keys(census).filter((name) => isRunning(census[name].pid)), { timeout: 20_000 }).toEqual([]);

async function midTurn(agent: any, protocolVersion: 1 | 2 = 1) {
  const client = await openClient(agent, { protocolVersion });
  const { local: _ours, ...census }: any = await client.request('_census' as any, {});
  const turn = (await client.newSession()).prompt('go');
  for await (const update of turn) if (update.sessionUpdate === 'agent_message_chunk') break;
  return { client, census, turn };
}

describe('a component that dies in mid-turn', () => {
  const crash = (who: string) => `exited with code 7. Its last output:\n[^]*${who} is out of memory`;
  const child = () => program({ proxy: 'census-child' });

  test.each([
    ['agent', 'SIGUSR2', 1, `The agent "node stubborn.mjs" ${crash('agent')}`],
    ['agent', 'SIGKILL', 2, 'The agent "node stubborn.mjs" was killed by SIGKILL'],
    ['census-child', 'SIGUSR2', 2, `The proxy "node program.js" ${crash('census-child')}`],
    ['census-child', 'SIGKILL', 1, 'The proxy "node program.js" was killed by SIGKILL'],
  ] as const)('%s, by %s in v%i, is named, and the rest end', async (victim, signal, version, message) => {
    const proxies = [createServer(namedModule('local')), child()];
    const { client, census, turn } = await midTurn(createConductor({ proxies, agent: stubborn, logger }), version);
    process.kill(census[victim].pid, signal);
    await expect(turn.result).rejects.toThrow(new RegExp(message));
    expect((await client.closed)?.message).toMatch(new RegExp(message));
    await expect(client.newSession()).rejects.toThrow(new RegExp(message));
    await allEnd(census);
  });

  test('a proxy in this process that is closed fails the turn', async () => {
    const proxy = createServer(namedModule('local'));
    const { census, turn } = await midTurn(createConductor({ proxies: [proxy], agent: stubborn, logger }));
    await proxy.close();
    await expect(turn.result).rejects.toThrow('"local" was closed');
    await allEnd(census);
  });

  test('a conductor that is killed outright leaves neither its agent nor what that started', async () => {
    const { census, turn } = await midTurn(program({ proxy: 'census-wrapper', agent: stubborn }));
    expect(Object.keys(census)).toEqual(['census-wrapper', 'agent', 'helper']);
    process.kill(census['census-wrapper'].pid, 'SIGKILL');
    await expect(turn.result).rejects.toThrow('"node program.js" was killed by SIGKILL');
    await allEnd(census);
  });

  test('a v2 editor, which has no request open, is told by an idle state, and the conductor exits with 1', async () => {
    const editor = drive(program({ proxy: 'census-wrapper', agent: stubborn }));
    await editor.request('initialize', { protocolVersion: 2, info: V2.info });
    const { result: census } = await editor.request('_census', {});
    await editor.request('session/new', { cwd: '/work' });
    await editor.request('session/prompt', prompt('s', 'go'));
    process.kill(census.agent.pid, 'SIGKILL');
    const { params } = await editor.next((message) => message.params?.update?.state === 'idle');
    expect(params.update).toMatchObject({ stopReason: 'error', error: { data: { component: 'node stubborn.mjs' } } });
    expect(await editor.child.exited).toEqual([1, null]);
    await allEnd(census);
  });

  test('a v2 turn that was accepted and never began fails too', async () => {
    const { agent, newSession } = await withRawAgent(V2);
    const turn = (await newSession()).session.prompt('go');
    await agent.answer('session/prompt', { messageId: 'u' });
    agent.update('s', state('idle'));
    agent.output.end();
    await expect(turn.result).rejects.toThrow('"node puppet.mjs" exited with code 0');
  });

  test('its last words pass the handlers and reach the application before the closure does', async () => {
    @Service()
    class Slow {
      @OnNotification('session/update')
      async look() {
        for (let turns = 0; turns < 20; turns++) await setImmediate();
      }
    }
    const around = (agent: string[]) =>
      createConductor({ proxies: [createServer(namedModule('slow', Slow))], agent, logger });
    const { client, agent, newSession } = await withRawAgent(V1, { around, module: namedModule('editor', Slow) });
    const { session } = await newSession();
    for (let count = 0; count < 20; count++) agent.update('s', chunk(String(count)));
    agent.output.end();
    await client.closed;
    expect(session.updates).toHaveLength(20);
  });

  test('its open permission request is withdrawn', async () => {
    const asked = gate<AbortSignal>();
    @Service()
    class Dialog {
      @OnRequest('session/request_permission')
      show(_params: any, ctx: any) {
        asked.open(ctx.signal);
        return new Promise<never>(() => undefined);
      }
    }
    const { client, agent, newSession } = await withRawAgent(V1, { module: namedModule('editor', Dialog) });
    await newSession();
    void agent.request('session/request_permission', permission('s'));
    const signal = await asked;
    agent.output.end();
    expect(await client.closed).toMatchObject({ data: { component: 'node puppet.mjs' } });
    expect(signal.aborted).toBe(true);
  });
});

describe('a component that never starts', () => {
  test('a missing program is named', async () => {
    await expect(ask('no-such-agent --acp', 'hi', { logger })).rejects.toThrow(
      'The agent "no-such-agent" could not start: no-such-agent was not found',
    );
  });

  test('a failing @OnStart is named, and what had started is stopped', async () => {
    const events: string[] = [];
    @Service()
    class Fine {
      @OnStop()
      stop() {
        events.push('stopped');
      }
    }
    @Service()
    class Broken {
      @OnStart()
      start() {
        throw new Error('no database');
      }
    }
    const proxies = [createServer(namedModule('fine', Fine)), createServer(namedModule('broken', Broken))];
    const chain = createConductor({ proxies, agent: createAgent(named('lab')), logger });
    await expect(connect(chain, { logger })).rejects.toThrow(/"broken" could not start: .*no database/);
    expect(events).toEqual(['stopped']);
  });
});

test('closing ends a process tree that ignores the end of its stdin', async () => {
  const { client, census, turn } = await midTurn(stubborn);
  await client.close();
  await expect(turn.result).rejects.toThrow('The connection has closed');
  expect(await client.closed).toBeUndefined();
  await allEnd(census);
});

test("noise on a child's stdout is logged and skipped, and lines of a megabyte pass", async () => {
  const logger = memoryLogger();
  const { agent, newSession } = await withRawAgent(V1, { logger });
  const turn = (await newSession()).session.prompt('go');
  agent.output.write('Loaded cached credentials.\n{"level":30,"id":1,"method":"GET"}\n');
  agent.update('s', chunk('é'.repeat(2 ** 20)));
  await agent.answer('session/prompt', { stopReason: 'end_turn' });
  expect(await turn.text()).toHaveLength(2 ** 20);
  expect(logger.lines).toEqual([expect.stringContaining('Loaded cached'), expect.stringContaining('"level":30')]);
});

test('a reply past the size limit fails its own request, and no other', async () => {
  const { client, agent, newSession } = await withRawAgent(V1, { limits: { messageBytes: 1000 } });
  const failing = client.newSession();
  void agent.answer('session/new', { sessionId: 'x'.repeat(2000) });
  await expect(failing).rejects.toThrow('limits.messageBytes is 1000');
  expect((await newSession()).session.id).toBe('s');
});
