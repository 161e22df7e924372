import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ACCEPT, textOf } from '../support/mcp-messages.js';
import { eventually } from '../support/waiting.js';
import { roundRobin, startRedis, startReplica } from './cluster.js';

async function begin(mode: 'legacy' | 'auto') {
  const redis = await startRedis();
  const replicas = await Promise.all(['a', 'b'].map((name) => startReplica(name, redis.url)));
  const { url, seen } = await roundRobin(replicas.map((replica) => replica.url));
  const tasks = new TasksClientExtension();
  const client = new Client(
    { name: 'official', version: '1' },
    { capabilities: { elicitation: {} }, extensions: [tasks], versionNegotiation: { mode } },
  );
  client.setRequestHandler('elicitation/create', () => ACCEPT as any);
  const requestInit = { headers: { authorization: 'Bearer ann' } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  onTestFinished(() => client.close());
  if (mode === 'legacy') await eventually(() => expect(seen.map(({ verb }) => verb)).toContain('GET'));
  const call = async (name: string, what?: string) => textOf(await client.callTool({ name, arguments: { what } }));
  return { client, tasks, call, seen };
}

describe.each([
  ['2025-11-25', 'legacy'],
  ['2026-07-28', 'auto'],
] as const)('two replicas behind a round-robin proxy, and the official client of %s', (version, mode) => {
  it('serves calls, a confirmation across replicas, and an update from either', async () => {
    const { client, call, seen } = await begin(mode);
    const session = mode === 'legacy' ? (client.transport as any).sessionId : undefined;
    const who = [await call('whoami'), await call('whoami')].sort();
    expect(who).toEqual(['a', 'b'].map((name) => `official ${version} ${session} on ${name}`));

    expect(await call('ask', 'Delete?')).toBe('Delete?: true');
    const [begun, answered] = seen.slice(-2);
    expect(begun!.message.params.name).toBe('ask');
    expect(answered!.message.result ?? Object.values(answered!.message.params.inputResponses)[0]).toEqual(ACCEPT);
    expect(answered!.replica).not.toBe(begun!.replica);

    const heard: string[] = [];
    const uris = ['part://1', 'part://2'];
    client.setNotificationHandler('notifications/resources/updated', ({ params }) => void heard.push(params.uri));
    if (mode === 'auto') await client.listen({ resourceSubscriptions: uris });
    else for (const uri of uris) await client.subscribeResource({ uri });
    for (const what of ['1', '2']) await client.callTool({ name: 'touch', arguments: { what } });
    expect(new Set(seen.slice(-2).map(({ replica }) => replica)).size).toBe(2);
    await eventually(() => expect(heard.toSorted()).toEqual(uris));
  });
});

it("takes the official client's task through its questions, behind the proxy", async () => {
  const { tasks } = await begin('auto');
  const { task } = (await tasks.callTool({ name: 'paint', arguments: {} })) as any;
  const onUpdate = ({ inputRequests }: any) =>
    inputRequests && tasks.update(task.taskId, { [Object.keys(inputRequests)[0]!]: ACCEPT } as any);
  const ended: any = await tasks.waitFor(task.taskId, { pollIntervalMs: 10, onUpdate });
  expect(textOf(ended.result)).toMatch(/^true,true mixed on [ab]$/);
});
