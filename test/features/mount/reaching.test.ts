import { ClientCredentialsProvider } from '@modelcontextprotocol/client';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { type Context, createServer, mount, NoInput, Service, Tool } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { start } from '../../support/apps.js';
import { closing } from '../../support/clean-up.js';
import { startIssuer } from '../../support/issuer.js';
import { memoryLogger } from '../../support/logger.js';
import { host } from '../../support/loopback.js';
import { LEGACY, MODERN, textOf } from '../../support/mcp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { gate } from '../../support/waiting.js';
import { say, scriptedServer, tool } from './scripted-server.js';

describe('a server that needs OAuth', () => {
  @Service()
  class Vault {
    @Tool()
    whoami(_: NoInput, ctx: Context) {
      return ctx.auth?.subject;
    }
  }

  async function vault() {
    const { issuer } = await startIssuer();
    const url = `${await host((request, response) => server.handler(request, response))}/mcp`;
    const server = closing(
      createServer(moduleOf([Vault]), { logger: memoryLogger(), auth: { issuer, resource: url } }),
    );
    return { url, issuer };
  }

  test("is signed in at by the official client's provider, and again when its token is refused", async () => {
    const { url, issuer } = await vault();
    const authProvider = new ClientCredentialsProvider({
      clientId: 'gateway',
      clientSecret: 'dummy',
      expectedIssuer: issuer,
    });
    const app = await start({ imports: [mount({ url, authProvider })] }, { auth: { subject: 'our caller' } });
    expect(textOf(await app.callTool('whoami'))).toBe('alice');
    authProvider.saveTokens({ ...authProvider.tokens()!, access_token: 'expired' });
    expect(textOf(await app.callTool('whoami'))).toBe('alice');
  });

  test('stops the start without one, and the error names the option', async () => {
    await expect(start({ imports: [mount({ url: (await vault()).url })] })).rejects.toThrow(
      /did not start: .*authProvider/,
    );
  });
});

describe('a server that speaks only HTTP+SSE', () => {
  async function oldServer() {
    const sessions = new Map<string, SSEServerTransport>();
    const hanging = gate();
    const origin = await host(async (request, response) => {
      const { pathname, searchParams } = new URL(request.url!, 'http://127.0.0.1');
      const session = sessions.get(searchParams.get('sessionId')!);
      if (request.headers['x-key'] !== 'k') return response.writeHead(403).end();
      if (pathname === '/messages' && session) return session.handlePostMessage(request, response);
      if (request.method !== 'GET') return response.writeHead(404).end();
      const server = new McpServer({ name: 'old', version: '1' });
      const transport = new SSEServerTransport('/messages', response);
      server.registerTool('sessions', {}, () => say(sessions.size) as any);
      server.registerTool('hang', {}, () => new Promise(() => hanging.open()));
      sessions.set(transport.sessionId, transport);
      await server.connect(transport);
    });
    const app = await start({ imports: [mount({ url: `${origin}/sse`, headers: { 'x-key': 'k' } })] });
    return { app, sessions, hanging };
  }

  test('is served, with its headers', async () => {
    expect(textOf(await (await oldServer()).app.callTool('sessions'))).toBe('1');
  });

  test('fails its open calls when its stream ends, and is greeted again', async () => {
    const { app, sessions, hanging } = await oldServer();
    const call = app.callTool('hang');
    await hanging;
    for (const session of sessions.values()) await session.close();
    expect(textOf(await call)).toBe('The mounted server "old" has stopped');
    expect(textOf(await app.callTool('sessions'))).toBe('2');
  });
});

test('a URL at which no MCP server is says what it answered', async () => {
  const url = await host((_, response) => response.writeHead(404).end('No such page'));
  await expect(start({ imports: [mount({ url })] })).rejects.toThrow(/did not start: .*No such page/);
});

test('a 2026 server gets the headers that repeat a request, encoded where they must be', async () => {
  const properties = { region: { type: 'string', 'x-mcp-header': 'Region' } };
  const remote = await scriptedServer(MODERN, {
    'tools/list': () => ({ tools: [tool('work', { inputSchema: { type: 'object', properties } })] }),
  });
  const app = await start({ imports: [mount({ url: remote.url, prefix: 'p_' })] }, { protocolVersion: LEGACY });
  const encoded = (text: string) => `=?base64?${Buffer.from(text).toString('base64')}?=`;
  const odd = ['Zoë', ' padded ', 'a\r\nx-admin: 1', encoded('eu')];
  for (const region of ['eu', ...odd]) await app.callTool('p_work', { region });
  const sent = remote.got('tools/call').map(({ headers }) => headers);
  expect(sent[0]).toMatchObject({ 'mcp-method': 'tools/call', 'mcp-name': 'work', 'mcp-protocol-version': MODERN });
  expect(sent.map((headers) => headers['mcp-param-region'])).toEqual(['eu', ...odd.map(encoded)]);
});
