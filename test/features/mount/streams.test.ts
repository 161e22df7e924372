import { once } from 'node:events';
import { mount } from 'ferrule';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { start, toolNames } from '../../support/apps.js';
import { host } from '../../support/loopback.js';
import { ERAS, LEGACY, MODERN, paramsOf, textOf } from '../../support/mcp-messages.js';
import { gate, until } from '../../support/waiting.js';
import { event, say, type Script, type Scripted, scriptedServer, tool } from './scripted-server.js';

const WAYS = { 'with no sign-in': {}, 'with an authProvider': { authProvider: { token: async () => 'dummy' } } };

async function mounted(era: string, options: object, script: Script = {}) {
  const remote = await scriptedServer(era, script);
  return { remote, app: await start({ imports: [mount({ url: remote.url, ...options })] }) };
}

describe.each(ERAS.flatMap((era) => Object.entries(WAYS).map((way) => [era, ...way] as const)))(
  'a URL of %s, %s,',
  (era, _, options) => {
    test.each<[string, (exchange: Scripted) => unknown]>([
      ['dies before it answers', ({ response }) => response.destroy()],
      ['dies after its reply has become a stream', ({ stream, response }) => stream().then(() => response.destroy())],
      ['dies inside an event', ({ stream, response }) => stream('data: {"json').then(() => response.destroy())],
      ['ends its stream with no reply', ({ stream, response }) => stream().then(() => response.end())],
      [
        'ends a stream that it cannot resume',
        ({ stream, response }) => stream('id: 1\ndata:\n\n').then(() => response.end()),
      ],
      ['answers 502', ({ response }) => response.writeHead(502).end('Bad gateway')],
      ['answers with a page', ({ response }) => response.setHeader('content-type', 'text/html').end('<p>Sign in')],
      [
        'answers with half of its JSON',
        ({ response }) => response.setHeader('content-type', 'application/json').end('{"a'),
      ],
      [
        'answers another request',
        ({ response }) =>
          response.setHeader('content-type', 'application/json').end('{"jsonrpc":"2.0","id":7,"result":{}}'),
      ],
    ])('that %s fails the call by name, and gets it once', async (_, answer) => {
      const { app, remote } = await mounted(era, options, { 'tools/call': (_, exchange) => void answer(exchange) });
      const result = await app.callTool('work');
      expect([result.isError, textOf(result)]).toEqual([
        true,
        expect.stringContaining('The mounted server "scripted"'),
      ]);
      expect(remote.got('tools/call')).toHaveLength(1);
      delete remote.script['tools/call'];
      expect(textOf(await app.callTool('work'))).toBe('Done.');
    });

    test('hears of a cancellation', async () => {
      const arrived = gate<Scripted>();
      const { app, remote } = await mounted(era, options, { 'tools/call': (_, exchange) => arrived.open(exchange) });
      const stop = new AbortController();
      const call = app.callTool('work', {}, { signal: stop.signal }).catch(() => 'cancelled');
      const closed = once((await arrived).response, 'close');
      stop.abort();
      expect(await call).toBe('cancelled');
      await closed;
      if (era === LEGACY) await until(() => remote.got('notifications/cancelled').length);
    });

    test('is followed to where it has moved', async () => {
      const { app, remote } = await mounted(era, options, {
        'tools/call': (_, { request, response }) =>
          request.url === '/mcp/' ? say('Moved.') : void response.writeHead(307, { location: '/mcp/' }).end(),
      });
      expect(textOf(await app.callTool('work'))).toBe('Moved.');
      expect(remote.got('tools/call').at(-1).headers['content-type']).toBe('application/json');
    });

    test('passes text that is cut inside a character', async () => {
      const { app } = await mounted(era, options, {
        async 'tools/call'(_, { stream, replyEvent, response }) {
          for (const byte of Buffer.from(replyEvent(say('Zoë 🙂')))) await stream(Buffer.of(byte) as any);
          response.end();
        },
      });
      expect(textOf(await app.callTool('work'))).toBe('Zoë 🙂');
    });
  },
);

test('a tool may take longer than fetch waits, before its headers or after them', async () => {
  // Node's limits are 300 seconds. This puts a dispatcher of the same class in its place, with the least.
  await fetch(await host((_, response) => response.end()));
  const keys = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));
  const global = globalThis as any;
  for (const key of keys.filter((one) => global[one]?.constructor.name === 'Agent')) {
    const usual = global[key];
    global[key] = new usual.constructor({ headersTimeout: 1, bodyTimeout: 1 });
    onTestFinished(() => void (global[key] = usual));
  }
  const limitsPassed = gate();
  const slow: Script = {
    async 'tools/call'({ arguments: { streams } }, { stream, replyEvent, response }) {
      if (streams) await stream();
      await limitsPassed;
      return streams ? void response.end(replyEvent(say('Late.'))) : say('Late.');
    },
  };
  const mounts = await Promise.all(Object.values(WAYS).map((options) => mounted(MODERN, options, slow)));
  const calls = mounts.flatMap(({ app }) => [true, false].map((streams) => app.callTool('work', { streams })));
  await until(() => mounts.every(({ remote }) => remote.got('tools/call').length === 2));
  const silent = await host(({ url }, response) => url === '/body' && response.flushHeaders());
  for (const path of ['headers', 'body']) {
    const reading = fetch(`${silent}/${path}`).then((response) => response.text());
    await expect(reading).rejects.toMatchObject({ cause: { code: `UND_ERR_${path.toUpperCase()}_TIMEOUT` } });
  }
  limitsPassed.open();
  expect((await Promise.all(calls)).map(textOf)).toEqual(Array(4).fill('Late.'));
});

test('a fetch that a program has put in place of the real one gets every call', async () => {
  const { url } = await scriptedServer(MODERN);
  const real = fetch;
  // Nothing listens on the port that is mounted.
  const closed = await scriptedServer(MODERN);
  await closed.stop();
  vi.spyOn(globalThis, 'fetch').mockImplementation((_, { method, headers, body, signal } = {}) =>
    real(url, { method, headers, body, signal }),
  );
  const app = await start({ imports: [mount({ url: closed.url })] });
  expect(textOf(await app.callTool('work'))).toBe('Done.');
});

test('a wrapper that a program has put around fetch sees every call', async () => {
  const { url } = await scriptedServer(MODERN);
  const spy = vi.spyOn(globalThis, 'fetch');
  const app = await start({ imports: [mount({ url })] });
  for (let round = 0; round < 2; round++) await app.callTool('work');
  expect(spy.mock.calls.filter(([, init]) => String(init?.body).includes('tools/call'))).toHaveLength(2);
});

test.each(Object.entries(WAYS))('a 2025 server may answer on its stream of changes, %s', async (_, options) => {
  const standing = gate<Scripted>();
  const { app } = await mounted(LEGACY, options, {
    GET: (_, exchange) => standing.open(exchange),
    async 'tools/call'(_, { response, replyEvent }) {
      await once(response.writeHead(202).end(), 'finish');
      await (await standing).stream(replyEvent(say('Elsewhere.')));
    },
  });
  expect(textOf(await app.callTool('work'))).toBe('Elsewhere.');
});

test.each(Object.entries(WAYS))(
  'a broken 2025 reply is resumed, %s, and the call is not sent again',
  async (_, options) => {
    let rest = '';
    let refusals = 1;
    const { app, remote } = await mounted(LEGACY, options, {
      async 'tools/call'(_, { stream, replyEvent, response }) {
        rest = replyEvent(say('Resumed.'));
        await stream('id: first\ndata:\n\n');
        response.end();
      },
      GET(_, { request, response, stream }) {
        if (request.headers['last-event-id'] !== 'first') response.writeHead(405).end();
        else if (refusals-- > 0) response.writeHead(502).end();
        else void stream(rest);
      },
    });
    expect(textOf(await app.callTool('work'))).toBe('Resumed.');
    expect(remote.got('tools/call')).toHaveLength(1);
  },
);

describe('the stream of changes', () => {
  test.each([
    [LEGACY, 'GET'],
    [MODERN, 'subscriptions/listen'],
  ])('of %s is opened again after many a 502, and the lists are read again', async (era, method) => {
    const remote = await scriptedServer(era);
    const streams: Scripted[] = [];
    let refusals = 0;
    remote.script[method] = (params, exchange) => {
      if (refusals-- > 0) return void exchange.response.writeHead(502).end();
      streams.push(exchange);
      return era === MODERN ? remote.usual[method](params, exchange) : void exchange.stream();
    };
    const app = await start({ imports: [mount({ url: remote.url })] }, { protocolVersion: LEGACY });
    await until(() => streams.length);
    // The official client gives up after two.
    refusals = 3;
    remote.script['tools/list'] = () => ({ tools: [tool('missed')] });
    streams[0].response.destroy();
    await until(() => paramsOf(app.notifications, 'tools/list_changed').length);
    expect(await toolNames(app)).toEqual(['missed']);

    remote.script['tools/list'] = () => ({ tools: [tool('announced')] });
    await streams[1].stream(event({ method: 'notifications/tools/list_changed' }));
    await until(async () => (await toolNames(app)).includes('announced'));
  });

  test('that gets 502 from the start is opened later', async () => {
    const { app, remote } = await mounted(LEGACY, {}, { GET: (_, { response }) => void response.writeHead(502).end() });
    remote.script['tools/list'] = () => ({ tools: [tool('fresh')] });
    remote.script.GET = (_, { stream }) => void stream();
    await until(async () => (await toolNames(app)).includes('fresh'));
  });

  test('that finds its session forgotten brings a new one, with no call made', async () => {
    const { app, remote } = await mounted(LEGACY, {}, { GET: (_, { stream }) => void stream() });
    const lost = (await until(() => remote.got('GET')[0])).headers['mcp-session-id'];
    const knowing: Script[string] = (_, { request, response, stream }) =>
      request.headers['mcp-session-id'] === lost ? void response.writeHead(404).end() : void stream();
    await remote.stop();
    Object.assign(remote.script, { GET: knowing, ping: knowing, 'tools/list': () => ({ tools: [tool('fresh')] }) });
    await remote.restart();
    await until(async () => (await toolNames(app)).includes('fresh'));
    expect(remote.got('initialize')).toHaveLength(2);
  });
});

describe.each(ERAS)('a URL of %s that is silent', (era) => {
  const PING = era === MODERN ? 'server/discover' : 'ping';

  test('keeps its call for as long as it answers pings', async () => {
    const done = gate<object>();
    const { app, remote } = await mounted(era, { stallMs: 600 }, { 'tools/call': () => done });
    const call = app.callTool('work');
    await until(() => remote.got(PING).length > 4);
    done.open(say('Slow.'));
    expect(textOf(await call)).toBe('Slow.');
  });

  test('fails its open calls and its new ones after stallMs', async () => {
    const { app, remote } = await mounted(era, { stallMs: 200 });
    for (const method of ['tools/call', 'ping', 'server/discover', 'initialize'])
      remote.script[method] = () => undefined;
    for (let call = 0; call < 2; call++)
      expect(textOf(await app.callTool('work'))).toBe('The mounted server "scripted" has stopped answering');
    expect(remote.got('tools/call')).toHaveLength(1);
  });
});
