import { createAgent, createConductor, createServer, OnRequest, OnStart, Service } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { prompt, V1 } from '../../support/acp-messages.js';
import { memoryLogger } from '../../support/logger.js';
import { namedModule } from '../../support/modules.js';
import { callOverAcp, openClient, withRawAgent } from '../../support/raw-acp.js';
import { Tools } from '../fixtures/modules.js';

@Service()
class Quiet {
  @OnRequest('session/prompt')
  prompt() {
    return { stopReason: 'end_turn' as const };
  }
}

@Service()
class FailsToOpen {
  @OnRequest('session/new')
  @OnRequest('session/load')
  async openClient(): Promise<never> {
    throw new Error('history is corrupt');
  }
}

@Service({ scope: 'session' })
class FailsToStart {
  @OnStart()
  start() {
    throw new Error('history is corrupt');
  }
}

describe.each([FailsToOpen, FailsToStart])('a set-up that fails in $name', (Failing) => {
  test.each(['an agent', 'a proxy'])('of %s gives its own error, and is logged', async (role) => {
    const logger = memoryLogger();
    const client = await openClient(
      role === 'an agent'
        ? createAgent(namedModule('agent', Quiet, Failing), { logger })
        : createConductor({
            proxies: [createServer(namedModule('proxy', Failing), { logger })],
            agent: createAgent(namedModule('agent', Quiet)),
          }),
    );
    const failure = { code: -32603, message: expect.stringContaining('history is corrupt') };
    await expect(client.newSession()).rejects.toMatchObject(failure);
    expect(logger.lines.join()).toContain('history is corrupt');
  });
});

test('a load that is sent before the close is answered leaves a session that works', async () => {
  const around = (agent: string[]) => createConductor({ proxies: [createServer(namedModule('tools', Tools))], agent });
  const { client, agent, newSession } = await withRawAgent(V1, { around });
  await newSession();
  const closed = client.request('session/close', { sessionId: 's' });
  const loaded = client.request('session/load', { sessionId: 's', cwd: '/work', mcpServers: [] });
  const load = await agent.next('session/load');
  await Promise.all([closed, agent.answer('session/close', {})]);
  agent.send({ id: load.id, result: {} });
  await loaded;
  expect(await callOverAcp(agent, load.params.mcpServers[0].serverId, 'where')).toHaveProperty('result');
  const turn = client.request('session/prompt', prompt('s', 'Hi') as never);
  await agent.answer('session/prompt', { stopReason: 'end_turn' });
  expect(await turn).toEqual({ stopReason: 'end_turn' });
});
