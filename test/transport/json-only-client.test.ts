import { createServer } from 'ferrule';
import { expect, onTestFinished, test } from 'vitest';
import { AskerModule, INITIALIZE } from './fixtures/asker.js';

/** Calls a tool as a client that takes no event stream. */
async function call(name: string) {
  const server = createServer(AskerModule);
  onTestFinished(() => server.close());
  const post = (message: object, session = '') => {
    const headers = { 'content-type': 'application/json', accept: 'application/json', 'mcp-session-id': session };
    return server.fetch(
      new Request('http://localhost/mcp', { method: 'POST', headers, body: JSON.stringify(message) }),
    );
  };
  const session = (await post(INITIALIZE)).headers.get('mcp-session-id')!;
  return (await post({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name } }, session)).text();
}

test('a notification that cannot reach the client is dropped', async () => {
  expect(JSON.parse(await call('log')).result).toEqual({ content: [{ type: 'text', text: 'logged' }] });
});

test('a request that cannot reach the client fails at once', async () => {
  expect(await call('ask')).toContain('The client cannot be asked: it does not accept text/event-stream');
});
