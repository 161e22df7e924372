import { createConductor, createServer } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { V1, V2 } from '../../support/acp-messages.js';
import { envelope, textOf } from '../../support/mcp-messages.js';
import { callOverAcp, withRawAgent } from '../../support/raw-acp.js';
import { behindTools } from '../behind-tools.js';
import { named } from '../fixtures/modules.js';

describe('MCP over ACP', () => {
  test.each([V1, V2])('v$protocolVersion: each session has its own server, cwd and services', async (greeting) => {
    const { agent, newSession } = await withRawAgent(greeting, behindTools());
    const [[a], [b]] = [(await newSession('a', '/a')).servers, (await newSession('b', '/b')).servers];
    expect(a).toEqual({ type: 'acp', name: 'tools', serverId: expect.any(String) });
    const replies = await Promise.all([a, b, a].map(({ serverId }) => callOverAcp(agent, serverId, 'where')));
    expect(replies.map(({ result }) => textOf(result.result))).toEqual(['a /a 1', 'b /b 1', 'a /a 2']);
  });

  test("an MCP error rides in a successful reply, and the binding's own errors do not", async () => {
    const { agent, newSession } = await withRawAgent(V1, behindTools());
    const { session, servers } = await newSession();
    const [{ serverId }] = servers;
    expect((await callOverAcp(agent, serverId, 'missing')).result.error.code).toBe(-32602);
    expect((await callOverAcp(agent, serverId, 'where', { requestId: undefined })).error.code).toBe(-32602);

    const waiting = callOverAcp(agent, serverId, 'wait', { requestId: 'w' });
    const progress = { serverId, requestId: 'w', method: 'notifications/progress', params: { progress: 1 } };
    expect((await agent.next('mcp/message')).params).toMatchObject(progress);
    expect((await callOverAcp(agent, serverId, 'where', { requestId: 'w' })).error.code).toBe(-32602);
    agent.notify('$/cancel_request', { requestId: waiting.id });
    expect((await waiting).error.code).toBe(-32800);

    await Promise.all([session.close(), agent.answer('session/close', {})]);
    expect((await callOverAcp(agent, serverId, 'where')).error.code).toBe(-33001);
  });

  test('the agent may list tools before it answers session/new', async () => {
    const { client, agent } = await withRawAgent(V1, behindTools({ tools: { only: ['where'] } }));
    const opening = client.newSession();
    const { id, params } = await agent.next('session/new');
    const [{ serverId }] = params.mcpServers;
    const list = { serverId, requestId: 'r', method: 'tools/list', params: { _meta: envelope() } };
    const { result } = await agent.request('mcp/message', list);
    expect(result.result.tools.map(({ name }: any) => name)).toEqual(['where']);
    expect((await callOverAcp(agent, serverId, 'confirm')).result.error.code).toBe(-32602);
    agent.send({ id, result: { sessionId: 's' } });
    await opening;
  });

  test("the cookbook's shape: connect, messages both ways, disconnect", async () => {
    const { agent, newSession } = await withRawAgent(V1, behindTools());
    const [{ serverId }] = (await newSession()).servers;
    const { connectionId } = (await agent.request('mcp/connect', { serverId })).result;
    const mcp = (method: string, params: object) => agent.request('mcp/message', { connectionId, method, params });
    const hello = { protocolVersion: '2025-11-25', capabilities: { elicitation: {} }, clientInfo: V2.info };
    expect((await mcp('initialize', hello)).result.serverInfo.name).toBe('tools');
    expect(textOf((await mcp('tools/call', { name: 'where' })).result)).toBe('s /work 1');
    expect((await mcp('tools/call', { name: 'missing' })).error.code).toBe(-32602);

    const asking = mcp('tools/call', { name: 'elicit' });
    const question = await agent.answer('mcp/message', { action: 'accept', content: { name: 'Ada' } });
    expect(question).toMatchObject({ connectionId, method: 'elicitation/create' });
    expect(textOf((await asking).result)).toBe('hello Ada');

    expect((await agent.request('mcp/disconnect', { connectionId })).result).toEqual({});
    expect((await mcp('tools/list', {})).error.code).toBe(-33001);
  });

  test('two modules of one name are told apart, and each answers for its own server', async () => {
    const proxies = [createServer(named('tools')), createServer(named('tools'))];
    const { agent, newSession } = await withRawAgent(V1, { around: (agent) => createConductor({ proxies, agent }) });
    const { servers } = await newSession();
    expect(servers.map(({ name }: any) => name)).toEqual(['tools', 'tools-2']);
    for (const { serverId } of servers)
      expect(textOf((await callOverAcp(agent, serverId, 'where')).result.result)).toBe('s /work 1');
  });
});
