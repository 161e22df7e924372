import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ask, createAgent, createConductor, createServer } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { V1 } from '../../support/acp-messages.js';
import { folderWith } from '../../support/folders.js';
import { memoryLogger } from '../../support/logger.js';
import { drive, openClient, puppet } from '../../support/raw-acp.js';
import { program } from '../commands.js';
import { named } from '../fixtures/modules.js';

const logger = memoryLogger();

describe.each(['proxy', '_proxy'] as const)('spelt %s/…', (spelling) => {
  const successor = `${spelling}/successor`;
  /** The notification that cancels a wrapped request. */
  const cancelOf = (requestId: unknown) => {
    const bare = { method: '$/cancel_request', params: { requestId } };
    return spelling === 'proxy' ? bare : { method: successor, params: bare };
  };

  test('our proxy answers in kind, keeps inner _meta, drops the outer, and cancels by its own id', async () => {
    const conductor = drive(program({ proxy: 'census' }));
    const initializing = conductor.request(`${spelling}/initialize`, { protocolVersion: 1, _meta: { a: 1 } });
    const inner = { method: 'initialize', params: { protocolVersion: 1, _meta: { a: 1 } } };
    expect(await conductor.answer(successor, V1)).toEqual(inner);
    expect((await initializing).result).toEqual(V1);

    conductor.notify(successor, { method: '_event', params: { _meta: { far: 1 } }, _meta: { near: 1 } });
    expect((await conductor.next('_event')).params).toEqual({ _meta: { far: 1 } });
    expect((await conductor.request(successor, {})).error.code).toBe(-32602);
    for (const method of [`${spelling}/initialize`, successor])
      expect((await conductor.request(successor, { method, params: {} })).error.code).toBe(-32600);

    conductor.send({ id: 'far', method: '_slow' });
    const forwarded = await conductor.next(successor);
    expect(forwarded.params).toEqual({ method: '_slow' });
    conductor.notify('$/cancel_request', { requestId: 'unknown' });
    conductor.notify('$/cancel_request', { requestId: 'far' });
    const cancel = cancelOf(forwarded.id);
    expect(await conductor.next(cancel.method)).toMatchObject(cancel);
    conductor.send({ id: forwarded.id, result: { finished: 'anyway' } });
    expect((await conductor.next(({ id }) => id === 'far')).result).toEqual({ finished: 'anyway' });
  });

  test('our conductor finds the spelling, and carries cancellation across the hop', async () => {
    const [child, agent] = [await puppet(), await puppet()];
    const connecting = openClient(createConductor({ proxies: [child.command], agent: agent.command }));
    const [proxy, agentEnd] = [await child.end(), await agent.end()];
    if (spelling === '_proxy')
      proxy.send({ id: (await proxy.next('proxy/initialize')).id, error: { code: -32601, message: 'Unknown' } });
    const { id, params } = await proxy.next(`${spelling}/initialize`);
    const [{ result }] = await Promise.all([
      proxy.request(successor, { method: 'initialize', params }),
      agentEnd.answer('initialize', V1),
    ]);
    proxy.send({ id, result });
    const client = await connecting;

    const asking = agentEnd.request('_ask', {});
    const wrapped = await proxy.next(successor);
    agentEnd.notify('$/cancel_request', { requestId: asking.id });
    expect(await proxy.next(cancelOf(wrapped.id).method)).toMatchObject(cancelOf(wrapped.id));

    const slow = proxy.request(successor, { method: '_slow', params: null });
    const arrived = await agentEnd.next('_slow');
    proxy.send(cancelOf(slow.id));
    expect((await agentEnd.next('$/cancel_request')).params).toEqual({ requestId: arrived.id });
    await expect(client.request(successor as any, { method: '_forged' })).rejects.toMatchObject({ code: -32600 });
  });
});

test('a forced spelling is the only one tried, and a program that is no proxy is named', async () => {
  const { command, end } = await puppet();
  const chain = createConductor({ proxies: [command], agent: createAgent(named('lab')), spelling: '_proxy' });
  const refused = expect(openClient(chain)).rejects.toThrow('"node puppet.mjs" is no ACP proxy');
  const proxy = await end();
  proxy.send({ id: (await proxy.next('_proxy/initialize')).id, error: { code: -32601, message: 'Unknown' } });
  await refused;
  expect(proxy.seen).toHaveLength(1);
});

test('conductors nest, in this process and in a child', async () => {
  const inChild = program({ proxies: ['census-2', program({ proxy: 'census-3' })] });
  const inProcess = createConductor({ proxies: [createServer(named('census-1')), inChild] });
  const agent = createConductor({ proxies: [createServer(named('census-4'))], agent: createAgent(named('lab')) });
  const client = await openClient(createConductor({ proxies: [inProcess], agent }), { permissions: 'allow' });
  const order = Object.keys(await client.request('_census' as any, {}));
  expect(order).toEqual(['census-1', 'census-2', 'census-3', 'census-4', 'lab']);
  expect(await (await client.newSession()).prompt('confirm').text()).toBe('confirmed: true');
});

test('a conductor starts nothing before initialize', async () => {
  const editor = drive(program({ proxies: [], agent: ['no-such-agent'] }));
  expect((await editor.request('session/new', {})).error.code).toBe(-32600);
  expect((await editor.request('initialize', { protocolVersion: 1 })).error.message).toContain('no-such-agent');
});

test('a trace has every hop, pairs replies with requests, and hides credentials', async () => {
  const folder = folderWith();
  const trace = join(folder, 'trace.jsonl');
  const chain = createConductor({ proxies: [createServer(named('census'))], agent: createAgent(named('lab')), trace });
  const client = await openClient(chain);
  const env = [{ name: 'KEY', value: 'hunter2' }];
  await (await client.newSession({ mcpServers: [{ name: 'x', command: 'x', args: [], env }] })).prompt('hi').result;
  await client.close();

  const text = readFileSync(trace, 'utf8');
  const events = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const hops = events.filter(({ method }) => method === 'session/prompt').map(({ from, to }) => `${from}>${to}`);
  expect(hops).toEqual(['client>census', 'census>bridge', 'bridge>lab']);
  const idsOf = (type: string) => events.filter((event) => event.type === type).map(({ id }) => id);
  expect(idsOf('response').sort()).toEqual(idsOf('request').sort());
  expect([text.includes('KEY'), text.includes('hunter2')]).toEqual([true, false]);
  expect(statSync(trace).mode & 0o077).toBe(0);
  await expect(ask(chain, 'hi', { trace: join(folder, 'no', 'file'), logger })).rejects.toThrow('does not exist');
});
