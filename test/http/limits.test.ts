import { once } from 'node:events';
import { connect } from 'node:net';
import { createServer } from 'ferrule';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { desk } from '../support/fixtures/desk.js';
import { bearer, initialize, modernRequest } from '../support/mcp-messages.js';
import { ENTRANCES, replyOf, serve } from '../support/serve.js';
import { openSocket } from '../support/web-socket.js';

const auth = { verify: (subject: string) => ({ subject }) };
const nested = (depth: number): object => (depth > 1 ? { a: nested(depth - 1) } : {});
const callOf = (name: string, id: number) => ({ jsonrpc: '2.0', id, method: 'tools/call', params: { name } });
const sized = (bytes: number) => JSON.stringify(callOf('take', 1)).padEnd(bytes);
const past = (limit: string, status: number) => ({ status, error: { data: { limit } } });
const LISTEN = ['subscriptions/listen', { notifications: { toolsListChanged: true } }] as const;
const patiently = { timeout: 20_000 };
afterEach(() => void vi.useRealTimers());

/** A body that is sent piece by piece, without a length. */
function openBody(start: string) {
  let controller!: ReadableStreamDefaultController;
  const body = new ReadableStream({ start: (given) => void (controller = given) });
  controller.enqueue(Buffer.from(start));
  return { body, end: () => controller.close(), drop: () => controller.error(new Error('dropped')) };
}

describe.each(ENTRANCES)('over HTTP (%s)', (entrance) => {
  test('messageBytes, with a length or without', async () => {
    const { post } = await serve(desk().module, { limits: { messageBytes: 200_000 } }, entrance);
    expect((await post(sized(200_000))).status).toBe(200);
    expect(await replyOf(await post(sized(200_001)))).toMatchObject(past('messageBytes', 413));
    expect(await replyOf(await post(openBody(sized(200_001)).body))).toMatchObject(past('messageBytes', 413));
  });

  test('queuedBytes holds unfinished bodies, and gets its room back when one is dropped', async () => {
    const { post } = await serve(desk().module, { limits: { queuedBytes: 100_000 } }, entrance);
    const bodies = [openBody(sized(60_000)), openBody(sized(60_000))];
    const replies = bodies.map(({ body }, at) => post(body).then(async (got) => ({ at, ...(await replyOf(got)) })));
    const refused = await Promise.race(replies);
    expect(refused).toMatchObject(past('queuedBytes', 503));
    replies[1 - refused.at]!.catch(() => undefined);
    bodies[1 - refused.at]!.drop();
    const sendAnother = async () => {
      const { body, end } = openBody(sized(90_000));
      end();
      return (await post(body)).status;
    };
    await expect.poll(sendAnother, patiently).toBe(200);
  });

  test('queuedBytes holds open requests by what they take in memory, and lets small ones by', async () => {
    const { module, entered, release } = desk();
    const { call } = await serve(module, { limits: { queuedBytes: 100_000 } }, entrance);
    const heavy = { items: Array.from({ length: 2000 }, () => ({})) };
    const open = call('wait', heavy);
    await entered(1);
    expect(await call('take', heavy)).toMatchObject(past('queuedBytes', 503));
    expect((await call('take')).status).toBe(200);
    release();
    await open;
    expect((await call('take', heavy)).status).toBe(200);
  });

  test('queuedBytes holds what the reader has yet to take', async () => {
    const { call, logger } = await serve(desk().module, { limits: { queuedBytes: 2_000_000 } }, entrance);
    expect((await call('flood')).result).toBeDefined();
    expect(logger.entries[0]!.message).toContain('was not sent: The reader is too far behind: limits.queuedBytes');
  });

  test('inputDepth', async () => {
    const { call } = await serve(desk().module, {}, entrance);
    expect((await call('take', nested(64))).result.content[0].text).toBe('taken');
    expect((await call('take', nested(65))).result.content[0].text).toContain('limits.inputDepth');
  });

  test('requestsInFlight, in a session', async () => {
    const { module, entered, release } = desk();
    const { post, openSession } = await serve(module, { limits: { requestsInFlight: 2 } }, entrance);
    const [session, other] = [await openSession(), await openSession()];
    const open = [1, 2].map((id) => post(callOf('wait', id), session));
    await entered(2);
    expect(await replyOf(await post(callOf('take', 3), session))).toMatchObject(past('requestsInFlight', 503));
    expect((await post(callOf('take', 3), other)).status).toBe(200);
    release();
    await Promise.all(open);
    expect((await post(callOf('take', 3), session)).status).toBe(200);
  });

  test('requestsInFlight, for a caller without a session, until one leaves', async () => {
    const { module, entered, aborted } = desk();
    const { call, begin } = await serve(module, { auth, limits: { requestsInFlight: 2 } }, entrance);
    const leaving = new AbortController();
    for (const signal of [leaving.signal, undefined])
      begin('tools/call', { name: 'wait' }, bearer('alice'), { signal }).catch(() => undefined);
    await entered(2);
    expect(await call('take', {}, bearer('alice'))).toMatchObject(past('requestsInFlight', 503));
    expect((await call('take', {}, bearer('bob'))).status).toBe(200);
    await Promise.all([aborted(), leaving.abort()]);
    expect((await call('take', {}, bearer('alice'))).status).toBe(200);
  });

  test('sessions, and listen requests', async () => {
    const { post, send, begin, call, openSession } = await serve(
      desk().module,
      { limits: { sessions: 2, requestsInFlight: 1 } },
      entrance,
    );
    const [headers] = [await openSession(), await openSession()];
    expect(await replyOf(await post(initialize()))).toMatchObject(past('sessions', 503));
    await send('/mcp', { method: 'DELETE', headers });
    await openSession();

    const listening = [await begin(...LISTEN), await begin(...LISTEN)];
    expect(await replyOf(await begin(...LISTEN))).toMatchObject(past('sessions', 503));
    expect((await call('take')).status).toBe(200);
    await listening[0]!.body!.cancel();
    await expect.poll(async () => (await begin(...LISTEN)).status, patiently).toBe(200);
  });

  test('sessionBytes', async () => {
    const { post, openSession } = await serve(desk().module, { limits: { sessionBytes: 5000, sessions: 1 } }, entrance);
    const large = initialize({ name: 'x'.repeat(5000), version: '1' });
    expect(await replyOf(await post(large))).toMatchObject(past('sessionBytes', 413));
    const session = await openSession();
    const subscribe = async (letter: string) => {
      const params = { uri: `file://${letter.repeat(3000)}` };
      return replyOf(await post({ jsonrpc: '2.0', id: 1, method: 'resources/subscribe', params }, session));
    };
    expect((await subscribe('a')).result).toEqual({});
    expect(await subscribe('b')).toMatchObject(past('sessionBytes', 413));
  });

  test('sessionIdleMs spares a session that is used, or has a stream', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] });
    const { post, send, openSession } = await serve(desk().module, {}, entrance);
    const sessions = [await openSession(), await openSession(), await openSession()];
    const stream = await send('/mcp', { headers: sessions[2] });
    await vi.advanceTimersByTimeAsync(29 * 60_000);
    await post(callOf('take', 1), sessions[1]);
    await vi.advanceTimersByTimeAsync(2 * 60_000);
    const replies = await Promise.all(sessions.map((session) => post(callOf('take', 1), session)));
    expect([...replies, stream].map(({ status }) => status)).toEqual([404, 200, 200, 200]);
  });

  test('rateLimit is per caller, says when to come back, and refills', async () => {
    vi.useFakeTimers({ toFake: ['performance'] });
    const { call } = await serve(desk().module, { auth, rateLimit: { requests: 2, perMs: 60_000 } }, entrance);
    const as = (name: string) => call('take', {}, bearer(name));
    const statuses = async (...names: string[]) =>
      (await Promise.all(names.map(as))).map(({ status }) => status).sort();
    expect(await statuses('alice', 'alice', 'bob')).toEqual([200, 200, 200]);
    const refused = await as('alice');
    expect(refused).toMatchObject(past('rateLimit', 429));
    expect([refused.headers.get('retry-after'), refused.error.data.retryAfterMs]).toEqual(['30', 30_000]);
    vi.advanceTimersByTime(30_001);
    expect(await statuses('alice', 'alice')).toEqual([200, 429]);
    vi.advanceTimersByTime(30_001);
    expect(await statuses('alice', 'alice')).toEqual([200, 429]);
    vi.advanceTimersByTime(3_600_000);
    expect(await statuses('alice', 'alice', 'alice')).toEqual([200, 200, 429]);
  });
});

test('a message that comes whole passes a budget that stalled bodies have filled', async () => {
  const { post } = await serve(desk().module, { limits: { queuedBytes: 1000 } }, 'fetch');
  const stalled = openBody(sized(1000));
  const late = post(stalled.body);
  await new Promise(setImmediate);
  expect((await post(sized(500))).status).toBe(503);
  expect((await post(sized(500), { 'content-length': '500' })).status).toBe(200);
  stalled.end();
  expect((await late).status).toBe(200);
});

test('pipelined requests count as in flight', async () => {
  const { module, entered } = desk();
  const { url, call } = await serve(module, { limits: { requestsInFlight: 3 } });
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => undefined);
  onTestFinished(() => void socket.destroy());
  const body = JSON.stringify(callOf('wait', 1));
  socket.write(`POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: ${body.length}\r\n\r\n${body}`.repeat(3));
  await entered(3);
  expect(await call('take')).toMatchObject(past('requestsInFlight', 503));
  socket.destroy();
  await expect.poll(async () => (await call('take')).status, patiently).toBe(200);
});

test('rateLimit.key says who is calling', async () => {
  const rateLimit = { requests: 1, perMs: 3_600_000, key: ({ headers }: any) => headers['x-real-ip'] };
  const { call } = await serve(desk().module, { rateLimit });
  const statuses = [];
  for (const ip of ['a', 'b', 'a']) statuses.push((await call('take', {}, { 'x-real-ip': ip })).status);
  expect(statuses).toEqual([200, 200, 429]);
  expect(() => createServer(desk().module, { rateLimit: { requests: 10 } as any })).toThrow('options.rateLimit');
});

describe('over WebSocket', () => {
  test('messageBytes', async () => {
    const { url } = await serve(desk().module, { limits: { messageBytes: 1000 } });
    const { socket, closed } = await openSocket(url);
    socket.send(sized(1000));
    expect(String((await once(socket, 'message'))[0])).toContain('taken');
    socket.send(sized(1001));
    expect(await closed).toEqual({ code: 1009, reason: expect.stringContaining('limits.messageBytes') });
  });

  test('queuedBytes holds unfinished messages, and not finished ones or pings', async () => {
    const { url } = await serve(desk().module, { limits: { queuedBytes: 100_000 } });
    const clients = [await openSocket(url), await openSocket(url)];
    for (let round = 0; round < 1000; round++) clients[0]!.socket.ping('x'.repeat(125));
    for (let round = 0; round < 3; round++)
      expect((await clients[0]!.call('take', { text: 'x'.repeat(80_000) })).result).toBeDefined();

    for (const { socket } of clients) socket.send(sized(60_000), { fin: false });
    const { at, code } = await Promise.race(clients.map(async ({ closed }, at) => ({ at, ...(await closed) })));
    expect(code).toBe(1013);
    const { socket } = clients[1 - at]!;
    socket.send('', { fin: true });
    expect(String((await once(socket, 'message'))[0])).toContain('taken');
  });

  test('queuedBytes holds open requests, and refuses a long one unparsed but by its id', async () => {
    const { module, entered } = desk();
    const { url } = await serve(module, { limits: { queuedBytes: 100_000 } });
    const { call } = await openSocket(url);
    const long = { text: 'x'.repeat(60_000) };
    void call('wait', long);
    await entered(1);
    expect((await call('take', long)).error.data.limit).toBe('queuedBytes');
    expect((await call('take', { text: 'x'.repeat(30_000) })).result).toBeDefined();
  });

  test('queuedBytes holds what the reader has yet to take', async () => {
    const { url } = await serve(desk().module, { limits: { queuedBytes: 2_000_000 } });
    expect((await (await openSocket(url)).call('flood')).error.data.limit).toBe('queuedBytes');
  });

  test('inputDepth, requestsInFlight and sessions', async () => {
    const { module, entered, release } = desk();
    const { url } = await serve(module, { limits: { requestsInFlight: 2, sessions: 1 } });
    const { call, socket } = await openSocket(url);
    expect((await call('take', nested(65))).result.content[0].text).toContain('limits.inputDepth');
    const open = [call('wait'), call('wait')];
    expect((await call('take')).error.data.limit).toBe('requestsInFlight');
    await entered(2);
    release();
    await Promise.all(open);
    await expect(openSocket(url)).rejects.toMatchObject({ status: 503 });
    socket.close();
    await vi.waitFor(() => openSocket(url), patiently);
  });

  test('rateLimit counts each message, together with HTTP, and spares cancellations', async () => {
    const { module, entered, aborted } = desk();
    const { url, call } = await serve(module, { auth, rateLimit: { requests: 2, perMs: 3_600_000 } });
    const client = await openSocket(url, bearer('alice'));
    const { message } = modernRequest('tools/call', { name: 'wait' });
    client.socket.send(JSON.stringify(message));
    await entered(1);
    expect((await call('take', {}, bearer('alice'))).status).toBe(200);
    expect((await client.call('take')).error.data.limit).toBe('rateLimit');
    const cancel = { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: message.id } };
    await Promise.all([aborted(), client.socket.send(JSON.stringify(cancel))]);
  });
});
