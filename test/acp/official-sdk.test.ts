import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import * as v2 from '@agentclientprotocol/sdk/experimental/v2/unstable';
import * as v1 from '@agentclientprotocol/sdk/unstable';
import { OnRequest, Service } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { chunk, permission, state, V1, V2 } from '../support/acp-messages.js';
import { textOf } from '../support/mcp-messages.js';
import { namedModule } from '../support/modules.js';
import { openClient, puppet, startComponent } from '../support/raw-acp.js';
import { program } from './commands.js';
import { Tools } from './fixtures/modules.js';
import { expectOfficialTurns } from './official-turns.js';

const streamOf = (sdk: any, input: Readable, output: Writable) =>
  sdk.ndJsonStream(Writable.toWeb(output), Readable.toWeb(input));

describe.each([
  { version: 1 as const, sdk: v1 as any },
  { version: 2 as const, sdk: v2 as any },
])('ACP v$version', ({ version, sdk }) => {
  test("the official client runs, permits and cancels our agent's turns", async () => {
    const child = startComponent(program({ agent: 'lab' }));
    await expectOfficialTurns(sdk, version, streamOf(sdk, child.stdout, child.stdin));
  });

  test('an official agent takes turns, permissions, tools and a cancellation from our client', async () => {
    const { command, socket } = await puppet();
    const mcp = new sdk.McpOverAcpCaller({ clientInfo: { name: 'official', version: '1' } });
    const cancel = new AbortController();
    let serverId: string;
    async function work({ params, client }: any) {
      const say = (text: string) => client.notify('session/update', { sessionId: 's', update: chunk(text, 'a') });
      if (params.prompt[0].text === 'wait') {
        await Promise.all([once(cancel.signal, 'abort'), say('waiting')]);
        return { stopReason: 'cancelled' };
      }
      const { outcome } = await client.request('session/request_permission', permission('s'));
      const { result } = await mcp.request(client, serverId, 'tools/call', { name: 'where', arguments: {} });
      const { content } =
        version === 1 ? await client.request('fs/read_text_file', { sessionId: 's', path: '/a' }) : {};
      await say(`${outcome.optionId}; ${textOf(result)}; ${content}`);
      return { stopReason: 'end_turn' };
    }
    const agent = sdk
      .agent({ name: 'official' })
      .onRequest('initialize', () => (version === 1 ? V1 : V2))
      .onRequest('session/new', ({ params }: any) => {
        serverId = params.mcpServers[0].serverId;
        return { sessionId: 's' };
      })
      .onRequest('session/close', () => ({}))
      .onNotification('session/cancel', () => cancel.abort())
      .onRequest('session/prompt', async (context: any) => {
        if (version === 1) return work(context);
        const report = (update: object) => context.client.notify('session/update', { sessionId: 's', update });
        await report(state('running'));
        void work(context).then((outcome) => report(state('idle', outcome)));
        return { messageId: 'u' };
      });
    void socket.then((connected) => agent.connect(streamOf(sdk, connected, connected)));

    @Service()
    class Files {
      @OnRequest('fs/read_text_file')
      read({ path }: any) {
        return { content: `text of ${path}` };
      }
    }
    const module = namedModule('editor', Tools, ...(version === 1 ? [Files] : []));
    const client = await openClient(command, { module, protocolVersion: version, permissions: 'allow' });
    expect(client.protocolVersion).toBe(version);
    const session = await client.newSession({ cwd: '/work' });
    const file = version === 1 ? 'text of /a' : undefined;
    expect(await session.prompt('go').text()).toBe(`allow_once 1; s /work 1; ${file}`);

    const turn = session.prompt('wait');
    for await (const update of turn) if (update.sessionUpdate === 'agent_message_chunk') turn.cancel();
    expect(await turn.result).toMatchObject({ stopReason: 'cancelled' });
    await session.close();
  });
});
