import {
  connect,
  type Context,
  createAgent,
  createConductor,
  createServer,
  NoInput,
  OnRequest,
  OnStop,
  Service,
  Tool,
} from 'ferrule';
import { createTestApp, createTestChain } from 'ferrule/testing';
import { expect, test } from 'vitest';
import { start } from '../support/apps.js';
import { closing } from '../support/clean-up.js';
import { ERAS } from '../support/mcp-messages.js';
import { moduleOf } from '../support/modules.js';

const started = async <T>(program: T) => (await closing(connect(program as never)), program);

test.each<[string, (module: any) => Promise<AsyncDisposable>]>([
  ['a test app', (module) => createTestApp(module)],
  ['a test chain', (module) => createTestChain(module)],
  ['a server', async (module, server = createServer(module)) => (await server.listen({ port: 0 }), server)],
  ['an agent', (module) => started(createAgent(module))],
  ['a conductor', (module) => started(createConductor({ proxies: [], agent: createAgent(module) }))],
  ['a client', (module) => connect(createAgent(module))],
])('`await using` closes %s at the end of its block', async (_what, open) => {
  let stops = 0;
  @Service()
  class Resource {
    @OnStop() stop() {
      stops++;
    }
  }
  {
    await using opened = await open(moduleOf([Resource]));
    expect([opened, stops]).toEqual([expect.anything(), 0]);
  }
  expect(stops).toBe(1);
});

test("`await using` closes a client's session", async () => {
  const closed: string[] = [];
  @Service()
  class Agent {
    @OnRequest('session/close') close({ sessionId }: any, _ctx: unknown, next: any) {
      closed.push(sessionId);
      return next();
    }
  }
  await using client = await connect(createAgent(moduleOf([Agent])));
  const id = await (async () => {
    await using session = await client.newSession();
    return session.id;
  })();
  expect(closed).toEqual([id]);
});

test.each(ERAS)('a test app takes clientCapabilities and clientInfo in %s', async (protocolVersion) => {
  @Service()
  class Tools {
    @Tool() who(_: NoInput, { clientCapabilities, clientInfo }: Context) {
      return { clientCapabilities, clientInfo };
    }
  }
  const [extensions, clientInfo] = [{ 'test/ui': {} }, { name: 'editor', version: '2' }];
  const app = await start([Tools], { protocolVersion, confirm: true, clientCapabilities: { extensions }, clientInfo });
  const clientCapabilities = { elicitation: { form: {} }, extensions };
  expect((await app.callTool('who')).structuredContent).toEqual({ clientCapabilities, clientInfo });
});
