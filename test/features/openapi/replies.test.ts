import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { gate } from '../../support/waiting.js';
import { objectWith, oneOperation, serve } from './api.js';

const schema = objectWith({ id: { type: 'integer' } }, { required: ['id'], additionalProperties: false });
const document = oneOperation('GET /a', {
  responses: { 200: { content: { 'text/csv': {}, 'application/json': { schema } } } },
});
const text = (value: unknown) => [{ type: 'text', text: value }];
const bytes = Buffer.from([137, 80, 0, 255]);
const data = bytes.toString('base64');

describe.each([
  ["Node's client", undefined],
  ['fetch', fetch],
])('through %s', (_, fetch) => {
  async function resultOf(status: number, type: string, body: string | Buffer, { headers, ...options }: any = {}) {
    const reply = (_: any, response: any) =>
      response.writeHead(status, { ...(type && { 'content-type': type }), ...headers }).end(body);
    return (await serve(document, { reply, fetch, ...options })).call();
  }

  test('a reply that breaks its own schema is delivered', async () => {
    const broken = { id: 'x', content: [{ type: 'more' }] };
    const reply = (_: any, response: any) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify(broken, null, 2));
    const { call, requests, codes } = await serve(document, { reply, fetch });
    const result = await call();
    expect([result.structuredContent, result.content, result.isError]).toEqual([
      broken,
      text(JSON.stringify(broken)),
      undefined,
    ]);
    expect([requests[0].headers.accept, codes()]).toEqual(['application/json', []]);
  });

  test.each([
    ['application/json', '{"id":12345678901234567890}'],
    ['application/json', '<html>'],
    ['application/json', 'null'],
    ['image/svg+xml', '<svg/>'],
    ['application/vnd.diff', '+é'],
    ['', 'é'],
  ])('%s %s comes as its text', async (type, body) => {
    const result = await resultOf(200, type, body);
    expect([result.content, result.structuredContent]).toEqual([text(body), undefined]);
  });

  test('a list, a charset and compression', async () => {
    expect((await resultOf(200, 'application/json', '[1]')).content).toEqual(text('[1]'));
    expect((await resultOf(200, 'text/csv; charset=ISO-8859-1', Buffer.from([233]))).content).toEqual(text('é'));
    const headers = { 'content-encoding': 'gzip' };
    expect((await resultOf(200, 'text/plain', gzipSync('a'), { headers })).content).toEqual(text('a'));
    expect((await resultOf(204, '', '', { headers })).content).toEqual(text('204 No Content'));
  });

  test.each([
    ['image/png', { type: 'image', mimeType: 'image/png', data }],
    ['audio/wav', { type: 'audio', mimeType: 'audio/wav', data }],
    ['application/pdf; charset=utf-8', { type: 'resource', resource: { mimeType: 'application/pdf', blob: data } }],
    ['', { type: 'resource', resource: { uri: expect.stringMatching(/\/a$/), blob: data } }],
  ])('binary %s', async (type, block) => {
    expect((await resultOf(200, type, bytes)).content).toMatchObject([block]);
  });

  test('an empty reply gives its status, and a failure its reason too', async () => {
    expect((await resultOf(201, '', '', { headers: { location: '/a/1' } })).content).toEqual(
      text('201 Created (location: /a/1)'),
    );
    expect(await resultOf(404, 'application/json', '{"why":1}')).toMatchObject({
      isError: true,
      content: text('404 Not Found\n{"why":1}'),
    });
    expect(await resultOf(503, '', '', { headers: { 'retry-after': '5' } })).toMatchObject({
      isError: true,
      content: text('503 Service Unavailable (retry-after: 5)'),
    });
  });

  test('a long reply is cut with a note, and no more of it is read', async () => {
    const closed = gate();
    const reply = (_: any, response: any) =>
      response.on('close', closed.open).setHeader('content-type', 'text/plain').write('ééé');
    const { call } = await serve(document, { reply, fetch, resultBytes: 5 });
    expect((await call()).content).toEqual(text(expect.stringMatching(/^éé\n\[The reply was cut at 5 bytes/)));
    await closed;
    expect((await resultOf(200, 'image/png', bytes, { resultBytes: 3 })).content).toEqual(
      text('200 OK\n[The reply is image/png of more than 3 bytes, so it was left out.]'),
    );
  });

  test('a reply that breaks off, or redirects for ever, is an error', async () => {
    const reply = (request: any, response: any) =>
      response.writeHead(200, { 'content-length': 9 }).write('a', () => request.socket.destroy());
    await expect((await serve(document, { reply, fetch })).sent()).rejects.toThrow('The request to the API failed');
    const looping = await resultOf(302, '', '', { headers: { location: '/a' } });
    expect(looping).toMatchObject({ isError: true, content: text(expect.stringContaining('more than 10 times')) });
  });

  test('a timeout ends the call', async () => {
    await expect((await serve(document, { reply() {}, fetch, timeoutMs: 50 })).sent()).rejects.toThrow('50 ms');
  });

  test.each([false, true])('cancelling closes the request, with its reply begun: %s', async (hasBegun) => {
    const [stop, closed] = [new AbortController(), gate()];
    function reply(_: any, response: any) {
      response.on('close', closed.open);
      if (hasBegun) response.write('a', () => stop.abort());
      else stop.abort();
    }
    const { app } = await serve(document, { reply, fetch });
    await expect(app.callTool('run', {}, { signal: stop.signal })).rejects.toThrow();
    await closed;
  });
});
