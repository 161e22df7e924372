import { once } from 'node:events';
import express from 'express';
import { type Context, createServer, mount, NoInput, OnRequest, RpcError, Service, Tool } from 'ferrule';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listen, start, toolNames } from '../../support/apps.js';
import { Notes } from '../../support/fixtures/notes.js';
import { urlOf } from '../../support/loopback.js';
import { ERAS, LEGACY, MODERN, paramsOf, textOf } from '../../support/mcp-messages.js';
import { moduleOf } from '../../support/modules.js';
import { officialClient } from '../../support/official-client.js';
import { modern } from '../../support/raw-http.js';
import { until } from '../../support/waiting.js';

describe('a URL', () => {
  test.each(ERAS)('of the 2026 era serves a %s client', async (version) => {
    const remote = await listen([Notes]);
    const { url } = await listen({ name: 'ours', imports: [mount({ url: remote.url, prefix: 'n.' })] });
    const client = await officialClient(url, version, { capabilities: { elicitation: {} } });
    const call = (name: string, args = {}) => client.callTool({ name: `n.${name}`, arguments: args }) as Promise<any>;
    let asked = 0;
    client.setRequestHandler('elicitation/create', () => (asked++, { action: 'accept' }));
    await client.listTools();
    if (version === MODERN) await client.listen({ toolsListChanged: true, resourceSubscriptions: ['note://a'] });
    else await client.subscribeResource({ uri: 'note://a' });

    const { structuredContent } = await call('all');
    expect(version === MODERN ? structuredContent : structuredContent.result).toHaveLength(2);
    expect(textOf(await call('remove', { id: 'a' }))).toBe('Deleted.');
    expect([asked, (await call('counted')).structuredContent.deletes]).toEqual([1, 1]);
    await until(() => paramsOf(client.heard, 'resources/updated').length);
    await call('retire');
    await until(() => paramsOf(client.heard, 'tools/list_changed').length);
    await expect(call('retire')).rejects.toThrow('Tool not found: n.retire');

    const stop = new AbortController();
    const _meta = { progressToken: 7, ...(version === MODERN && { 'io.modelcontextprotocol/logLevel': 'info' }) };
    const waiting = client.callTool({ name: 'n.wait', _meta }, { signal: stop.signal });
    expect(await until(() => paramsOf(client.heard, 'progress')[0])).toMatchObject({
      progressToken: 7,
      message: 'Half',
    });
    expect(paramsOf(client.heard, 'message')).toMatchObject([{ level: 'warning', logger: 'Notes' }]);
    stop.abort();
    await expect(waiting).rejects.toThrow();
    await until(async () => (await call('counted')).structuredContent.cancels);
  });

  /** A remote server that refuses the 2026 greeting, and so is spoken to in a session. */
  @Service()
  class OldRemote {
    static waiting = 0;

    @OnRequest('server/discover')
    discover(): never {
      throw new RpcError(-32601, 'Method not found');
    }

    @Tool()
    ask(_: NoInput, ctx: Context) {
      return ctx.confirm('Sure?').then(String);
    }

    @Tool()
    async hang(_: NoInput, ctx: Context) {
      OldRemote.waiting++;
      await once(ctx.signal, 'abort');
      OldRemote.waiting--;
    }

    @Tool()
    key(_: NoInput, ctx: Context) {
      return `${ctx.protocolVersion} ${ctx.headers['x-key']}`;
    }
  }

  test('of the older era may ask only while one client has calls open', async () => {
    const { url } = await listen({ imports: [mount({ url: (await listen([OldRemote])).url })] });
    const clients = await Promise.all(
      ERAS.map((era) => officialClient(url, era, { capabilities: { elicitation: {} } })),
    );
    for (const client of clients) client.setRequestHandler('elicitation/create', () => ({ action: 'accept' }));
    for (const client of clients) expect(textOf(await client.callTool({ name: 'ask' }))).toBe('true');

    const stop = new AbortController();
    const hanging = clients[0].callTool({ name: 'hang' }, { signal: stop.signal }).catch(() => undefined);
    await until(() => OldRemote.waiting);
    expect(textOf(await clients[1].callTool({ name: 'ask' }))).toContain('which caller is meant');
    stop.abort();
    await hanging;
    await until(() => OldRemote.waiting === 0);
  });

  test('of the older era may not ask once two callers have used it', async () => {
    const verify = (token: string) => ({ subject: token, issuer: 'test', scopes: [], claims: {} });
    const { url } = await listen({ imports: [mount({ url: (await listen([OldRemote])).url })] }, { auth: { verify } });
    await modern(url, 'tools/call', { name: 'key' }, { authorization: 'Bearer ada' });
    const { reply } = await modern(url, 'tools/call', { name: 'ask' }, { authorization: 'Bearer bob' });
    expect(textOf(reply.result)).toContain('which caller is meant');
  });

  test('gets its headers, fails by name while it is down, and is served again after a restart', async () => {
    const remote = await listen({ name: 'remote', providers: [OldRemote] });
    const app = await start({ imports: [mount({ url: remote.url, headers: { 'x-key': 'k' } })] });
    expect(textOf(await app.callTool('key'))).toBe(`${LEGACY} k`);
    await remote.server.close();
    expect(textOf(await app.callTool('key'))).toContain('The mounted server "remote" failed');
    await listen([OldRemote], {}, Number(new URL(remote.url).port));
    expect(textOf(await app.callTool('key'))).toBe(`${LEGACY} k`);
  });

  test('that answers 400 for a session that it has forgotten gets a new one', async () => {
    const remote = createServer(moduleOf([OldRemote]));
    onTestFinished(() => remote.close());
    let [latest, forgotten]: unknown[] = [];
    const front = express().use((request, response) => {
      latest = request.headers['mcp-session-id'];
      if (latest && latest === forgotten) response.status(400).send('Bad Request: No valid session ID provided');
      else remote.handler(request, response);
    });
    const app = await start({ imports: [mount({ url: await urlOf(front.listen(0, '127.0.0.1')) })] });
    forgotten = latest;
    expect(textOf(await app.callTool('key'))).toContain(LEGACY);
    expect(latest).not.toBe(forgotten);
  });

  test('of the 2026 era is listened to again after a restart', async () => {
    const remote = await listen([Notes]);
    const app = await start({ imports: [mount({ url: remote.url })] }, { protocolVersion: LEGACY, confirm: true });
    await app.request('resources/subscribe', { uri: 'note://a' });
    await app.callTool('retire');
    await until(async () => !(await toolNames(app)).includes('retire'));
    await remote.server.close();
    await listen([Notes], {}, Number(new URL(remote.url).port));
    await until(async () => (await app.callTool('counted')) && (await toolNames(app)).includes('retire'));
    await until(
      async () =>
        (await app.callTool('remove', { id: 'a' })) && paramsOf(app.notifications, 'resources/updated').length,
    );
  });
});
