import { createConductor, createServer, OnNotification, OnStart, OnStop, Service, Session } from 'ferrule';
import { expect, test } from 'vitest';
import { chunk, permission, V1, V2 } from '../../support/acp-messages.js';
import { textOf } from '../../support/mcp-messages.js';
import { namedModule } from '../../support/modules.js';
import { callOverAcp, withRawAgent } from '../../support/raw-acp.js';
import { gate } from '../../support/waiting.js';
import { Tools } from '../fixtures/modules.js';

async function watched(greeting: any, options?: object) {
  const events: string[] = [];
  @Service({ scope: 'session' })
  class Watcher {
    constructor(private readonly session: Session) {}

    @OnStart()
    start() {
      events.push(`start ${this.session.cwd}`);
    }

    @OnStop()
    stop() {
      events.push(`stop ${this.session.cwd}`);
    }

    @OnNotification('*')
    look({ sessionId }: any) {
      events.push(`${sessionId} in ${this.session.id}`);
    }
  }
  const proxies = [createServer(namedModule('watcher', Watcher, Tools))];
  const around = (agent: string[]) => createConductor({ proxies, agent });
  return { ...(await withRawAgent(greeting, { around, ...options })), events };
}

test.each([
  [1, 'loadSession', 'session/load', 'old'],
  [1, 'resumeSession', 'session/resume', 'old'],
  [1, 'forkSession', 'session/fork', 'copy'],
  [2, 'loadSession', 'session/resume', 'old'],
  [2, 'resumeSession', 'session/resume', 'old'],
  [2, 'forkSession', 'session/fork', 'copy'],
] as const)('v%i %s brings tools and services, until the session closes', async (version, call, method, id) => {
  const { client, agent, events } = await watched(version === 1 ? V1 : V2);
  const [session, params] = await Promise.all([
    client[call]({ sessionId: 'old', cwd: '/work' }),
    agent.answer(method, id === 'copy' ? { sessionId: id } : {}),
  ]);
  expect(params.replayFrom).toEqual(version === 2 && call === 'loadSession' ? { type: 'start' } : undefined);
  const { result } = await callOverAcp(agent, params.mcpServers[0].serverId, 'where');
  expect(textOf(result.result)).toBe(`${id} /work 1`);
  await Promise.all([session.close(), agent.answer('session/close', {})]);
  expect(events).toEqual(['start /work', 'stop /work']);
});

test('services stop when their set-up fails, and when the connection ends', async () => {
  const { client, agent, events, newSession } = await watched(V1);
  const failing = client.newSession({ cwd: '/failed' });
  agent.send({ id: (await agent.next('session/new')).id, error: { code: -32000, message: 'Sign in' } });
  await expect(failing).rejects.toMatchObject({ code: -32000 });
  await newSession();
  await client.close();
  expect(events).toEqual(['start /failed', 'stop /failed', 'start /work', 'stop /work']);
});

test("updates around the reply to session/new reach the session's handlers and the application", async () => {
  const { client, agent, events } = await watched(V1);
  const opening = client.newSession({ cwd: '/work' });
  const { id } = await agent.next('session/new');
  agent.update('s', chunk('before'));
  agent.send({ id, result: { sessionId: 's' } });
  agent.update('s', chunk('after'));
  await agent.request('_flush', { sessionId: 's' });
  expect((await opening).updates).toEqual([chunk('before'), chunk('after')]);
  expect(events).toEqual(['start /work', 's in s', 's in s']);
});

test("a child session, and its child, share their parent's services and ask in their own name", async () => {
  const asked: string[] = [];
  const permissions = ({ sessionId }: any) => asked.push(sessionId) > 0;
  const { agent, events, newSession } = await watched(V1, { permissions });
  const [{ serverId }] = (await newSession()).servers;
  agent.update('s', { sessionUpdate: 'subagent_update', sessionId: 'child' });
  agent.update('child', { sessionUpdate: 'subagent_update', sessionId: 'grandchild' });
  agent.update('grandchild', chunk('hello'));
  for (const sessionId of ['grandchild', 'stranger']) await callOverAcp(agent, serverId, 'confirm', { sessionId });
  expect(events).toEqual(['start /work', 's in s', 'child in s', 'grandchild in s']);
  expect(asked).toEqual(['grandchild', 's']);
});

test("cancelling a child answers its permission request, and not its parent's", async () => {
  const [dialog, verdict] = [gate(), gate<boolean>()];
  const permissions = ({ sessionId }: any) => (sessionId === 'child' && dialog.open(), verdict);
  const { client, agent, newSession } = await watched(V1, { permissions });
  await newSession();
  agent.update('s', { sessionUpdate: 'subagent_update', sessionId: 'child' });
  const [parent, child] = ['s', 'child'].map((id) => agent.request('session/request_permission', permission(id)));
  await dialog;
  await client.notify('session/cancel', { sessionId: 'child' });
  expect((await child).result.outcome).toEqual({ outcome: 'cancelled' });
  verdict.open(true);
  expect((await parent).result.outcome.outcome).toBe('selected');
});
