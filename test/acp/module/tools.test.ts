import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { createConductor, createServer, type ServerOptions } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { V1, V2 } from '../../support/acp-messages.js';
import { closing } from '../../support/clean-up.js';
import { memoryLogger } from '../../support/logger.js';
import { envelope, textOf } from '../../support/mcp-messages.js';
import { callOverAcp, openClient, puppet, withRawAgent } from '../../support/raw-acp.js';
import { gate } from '../../support/waiting.js';
import { program } from '../commands.js';
import { named } from '../fixtures/modules.js';

const behindTools = ({ tools, ...options }: ServerOptions = {}) => ({
  around: (agent: string[]) =>
    createConductor({ proxies: [createServer(named('tools'), { tools, ...options })], agent, ...options }),
  permissions: 'allow' as const,
});
const takes = (mcpCapabilities: object) => ({ ...V1, agentCapabilities: { ...V1.agentCapabilities, mcpCapabilities } });
const pairs = (list: any[]) => Object.fromEntries(list.map(({ name, value }) => [name, value]));
const transportTo = ({ url, headers, command, args, env }: any) =>
  url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: pairs(headers) } })
    : new StdioClientTransport({ command, args, env: pairs(env) });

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

describe('the bridge', () => {
  describe.each([
    ['HTTP', { http: true }],
    ['the stdio relay', {}],
  ])('over %s', (_name, capabilities) => {
    test.each(['2025-11-25', '2026-07-28'])('serves an official client of MCP %s', async (era) => {
      const { newSession } = await withRawAgent(takes(capabilities), behindTools());
      const { session, servers } = await newSession();
      expect(servers[0].type).toBe('http' in capabilities ? 'http' : undefined);
      const changed = gate<string[]>();
      const mcp = closing(
        new Client(V2.info, {
          capabilities: { elicitation: { form: {} } },
          versionNegotiation: { mode: era < '2026' ? 'legacy' : { pin: era } },
          listChanged: {
            tools: { debounceMs: 0, onChanged: (_error, tools) => changed.open(tools!.map(({ name }) => name)) },
          },
        }),
      );
      mcp.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { name: 'Ada' } }));
      await mcp.connect(transportTo(servers[0]));
      expect(mcp.getNegotiatedProtocolVersion()).toBe(era);

      expect(textOf(await mcp.callTool({ name: 'where' }))).toBe('s /work 1');
      expect(textOf(await mcp.callTool({ name: 'confirm' }))).toBe('confirmed: true');
      expect(textOf(await mcp.callTool({ name: 'elicit' }))).toBe('hello Ada');
      await expect(mcp.callTool({ name: 'missing' })).rejects.toMatchObject({ code: -32602 });

      const [controller, told] = [new AbortController(), gate<any>()];
      session.onUpdate(told.open);
      const onprogress = (progress: object) => controller.abort(new Error(JSON.stringify(progress)));
      await expect(mcp.callTool({ name: 'wait' }, { signal: controller.signal, onprogress })).rejects.toThrow(/total/);
      expect((await told).content.text).toBe('the tool was cancelled');

      await mcp.callTool({ name: 'grow' });
      expect(await changed).toContain('grown');
    });
  });

  test("serves a child proxy's tools and the client's, to the older SDK, in v2", async () => {
    const greeting = { ...V2, capabilities: { session: { mcp: { stdio: {} } } } };
    const around = (agent: string[]) => createConductor({ proxies: [program({ proxy: 'tools-child' })], agent });
    const { newSession } = await withRawAgent(greeting, { around, module: named('tools-editor') });
    const { servers } = await newSession();
    expect(servers).toMatchObject(['tools-editor', 'tools-child'].map((name) => ({ name, type: 'stdio' })));
    for (const server of servers) {
      const mcp = closing(new OldClient(V2.info));
      await mcp.connect(transportTo(server) as any);
      expect(mcp.getServerVersion()?.name).toBe(server.name);
      expect(textOf(await mcp.callTool({ name: 'where' }))).toBe('s /work 1');
    }
  });

  test('wants the token, which ends with its session', async () => {
    const { agent, newSession } = await withRawAgent(takes({ http: true }), behindTools());
    const { session, servers } = await newSession();
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' });
    const common = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
    const post = async (headers: object) =>
      (await fetch(servers[0].url, { method: 'POST', body, headers: { ...common, ...headers } })).status;
    expect(servers[0].url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    expect([await post({}), await post(pairs(servers[0].headers))]).toEqual([401, 200]);
    await Promise.all([session.close(), agent.answer('session/close', {})]);
    expect(await post(pairs(servers[0].headers))).toBe(401);
  });

  test.each(['legacy', 'auto'] as const)("reaches a provider of the cookbook's shape for a %s client", async (mode) => {
    const [proxy, agent] = [await puppet(), await puppet()];
    const connecting = openClient(createConductor({ proxies: [proxy.command], agent: agent.command }));
    const provider = await proxy.end();
    const onward = (method: string, params: object) => provider.request('proxy/successor', { method, params });
    const heard: string[] = [];
    provider.on('message', async ({ id, method, params }) => {
      const reply = (result: unknown) => provider.send({ id, result });
      if (method === 'proxy/initialize') reply((await onward('initialize', params)).result);
      const mcpServers = [{ type: 'acp', name: 'old', serverId: 'old-1' }];
      if (method === 'session/new') reply((await onward(method, { ...params, mcpServers })).result);
      if (method !== 'proxy/successor') return;
      const inner = params.params;
      if (params.method === 'mcp/message' && !inner.connectionId)
        return provider.send({ id, error: { code: -32602, message: 'missing field `connectionId`' } });
      heard.push(inner.method ?? params.method);
      if (params.method === 'mcp/connect') reply({ connectionId: 'c' });
      else if (inner.method === 'initialize')
        reply({ protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: V2.info });
      else if (id !== undefined) reply({ content: [{ type: 'text', text: 'old' }] });
    });
    const agentEnd = await agent.end();
    await agentEnd.answer('initialize', takes({ http: true }));
    const [, { mcpServers }] = await Promise.all([
      (await connecting).newSession(),
      agentEnd.answer('session/new', { sessionId: 's' }),
    ]);

    const mcp = closing(new Client(V2.info, { versionNegotiation: { mode } }));
    const transport = transportTo(mcpServers[0]) as StreamableHTTPClientTransport;
    await mcp.connect(transport);
    expect(textOf(await mcp.callTool({ name: 'any' }))).toBe('old');
    await Promise.all([
      transport.terminateSession(),
      provider.next(({ params }) => params?.method === 'mcp/disconnect'),
    ]);
    expect(heard).toEqual(['mcp/connect', 'initialize', 'notifications/initialized', 'tools/call', 'mcp/disconnect']);
  });

  test('warns once when the agent ends a turn without having connected', async () => {
    const logger = memoryLogger();
    const { agent, newSession } = await withRawAgent(takes({}), behindTools({ logger }));
    const { session } = await newSession();
    for (const text of ['one', 'two'])
      await Promise.all([session.prompt(text).result, agent.answer('session/prompt', { stopReason: 'end_turn' })]);
    expect(logger.lines).toEqual([expect.stringContaining('without connecting to the MCP server of "tools"')]);
  });

  test('warns when a v2 agent takes no servers at all', async () => {
    const logger = memoryLogger();
    const { newSession } = await withRawAgent({ ...V2, capabilities: { session: {} } }, behindTools({ logger }));
    expect((await newSession()).servers).toEqual([]);
    expect(logger.lines).toEqual([expect.stringContaining('does not get the tools of tools')]);
  });
});
