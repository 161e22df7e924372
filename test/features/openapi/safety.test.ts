import fc from 'fast-check';
import { openapi } from 'ferrule/openapi';
import { describe, expect, test } from 'vitest';
import { listen } from '../../support/apps.js';
import { startWatched } from '../../support/warnings.js';
import { bodyAs, documentOf, objectWith, oneOperation, parameter, recordingApi, serve } from './api.js';

describe('an argument', () => {
  const pieces = ['.', '..', '/', '\\', '%2e', '%2F', '?', '#', '@', ':', ';', '&', '=', '\r\n', '\t', ' ', 'a', 'é'];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 5 }).map((parts) => parts.join(''));

  test.each(['simple', 'label', 'matrix'])('stays in its path segment, on its host: %s', async (style) => {
    const urls: string[] = [];
    const fetch = (url: string) => (urls.push(url), new Response(null, { status: 204 }));
    const parameters = [parameter('path', 'id', {}, { style }), parameter('query', 'q', {}, { allowReserved: true })];
    const { call, origin } = await serve(oneOperation('GET /{id}/end', { parameters }), { fetch });
    const stays = async (id: unknown, q: string) => {
      const { isError } = await call({ id, q });
      if (isError) return;
      const url = new URL(urls.at(-1)!);
      expect([url.origin, url.hash, [...url.searchParams.keys()]]).toEqual([origin, '', ['q']]);
      expect(url.pathname).toMatch(/^\/[^/]+\/end$/);
      expect(decodeURIComponent(url.pathname).split(/[\\/]/)).not.toContain('..');
      if (style === 'simple' && typeof id === 'string') expect(decodeURIComponent(url.pathname)).toBe(`/${id}/end`);
    };
    await fc.assert(fc.asyncProperty(fc.oneof(text, fc.array(text)), text, stays), { seed: 16, numRuns: 300 });
    expect(urls.length).toBeGreaterThan(150);
  });

  test.each(['', '.', '..', 'a/../b', '..\\b', '..;'])('%j is refused in a path', async (id) => {
    const { sent, requests } = await serve(oneOperation('DELETE /users/{id}'));
    await expect(sent({ id })).rejects.toThrow('id cannot be empty');
    expect(requests).toEqual([]);
  });

  test('adds no header and no cookie', async () => {
    const parameters = [
      ...['X-Note', 'Host', 'Authorization', 'Content-Length', 'Cookie'].map((name) => parameter('header', name)),
      parameter('cookie', 'theme'),
    ];
    const { sent, input, origin } = await serve(oneOperation('GET /', { parameters }));
    expect(Object.keys((await input()).properties)).toEqual(['X-Note', 'theme']);
    await expect(sent({ 'X-Note': 'a\r\nX-Admin: 1' })).rejects.toThrow('one line of ASCII');
    const { headers } = await sent({ Host: 'other', Authorization: 'x', 'X-Admin': '1', theme: 'a; admin=1\r\n' });
    expect(headers).toEqual({
      ...{ host: new URL(origin).host, connection: 'keep-alive', accept: '*/*', 'user-agent': 'ferrule' },
      cookie: 'theme=a%3B%20admin%3D1%0D%0A',
    });
  });

  test("cannot stand in for the base URL's query, or for a cookie of `headers`", async () => {
    const api = await recordingApi();
    const parameters = [parameter('query', 'key'), parameter('query', 'q', {}), parameter('cookie', 'c', {})];
    const options = { baseUrl: `${api.origin}/v1/?key=secret`, headers: { cookie: 'sid=1' } };
    const { sent, call, input } = await serve(oneOperation('GET /a', { parameters }), options);
    expect(Object.keys((await input()).properties)).toEqual(['q', 'c']);
    await expect(sent({ q: { key: 'mine' } })).rejects.toThrow('q cannot set key.');
    await expect(sent({ c: { sid: '2' } })).rejects.toThrow('c cannot set sid.');
    await call({ q: 'x', c: 'y' });
    expect(api.requests).toMatchObject([{ url: '/v1/a?key=secret&q=x', headers: { cookie: 'sid=1; c=y' } }]);
  });
});

describe('headers', () => {
  const parameters = [parameter('header', 'X-Tenant', { type: 'string' }, { required: true })];

  test("the caller's token goes on only if `headers` says so", async () => {
    const { origin: baseUrl, requests } = await recordingApi();
    const document = oneOperation('GET /');
    const headers = (ctx: any) => ({ authorization: ctx.headers.authorization });
    const imports = [openapi({ document, baseUrl }), openapi({ document, baseUrl, headers, prefix: 'own_' })];
    const { url } = await listen({ imports }, { auth: { caller: () => ({ subject: 'ada' }) } as any });
    for (const name of ['run', 'own_run']) {
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name } });
      const types = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
      await (
        await fetch(url, {
          method: 'POST',
          body,
          headers: { ...types, authorization: 'Bearer t0ken', cookie: 'a=t0ken' },
        })
      ).text();
    }
    expect(JSON.stringify(requests[0])).not.toContain('t0ken');
    expect(requests[1].headers.authorization).toBe('Bearer t0ken');
  });

  test('an object takes its parameters out of the input', async () => {
    const { sent, input } = await serve(oneOperation('GET /', { parameters }), {
      headers: new Headers({ 'x-tenant': 'a' }),
    });
    expect((await input()).properties).toEqual({});
    expect((await sent({ 'X-Tenant': 'b' })).headers['x-tenant']).toBe('a');
  });

  test('a function wins over arguments, even with undefined', async () => {
    const given = [{ 'x-TENANT': 'a' }, { 'x-tenant': 'a' }, { 'x-tenant': undefined }, {}, {}];
    const { sent } = await serve(oneOperation('GET /', { parameters }), { headers: async () => given.shift() });
    const tenant = async (args: object) => (await sent(args)).headers['x-tenant'];
    const b = { 'X-Tenant': 'b' };
    expect([await tenant(b), await tenant({}), await tenant(b), await tenant(b)]).toEqual(['a', 'a', undefined, 'b']);
    await expect(sent({})).rejects.toThrow('X-Tenant is required.');
  });

  test('no error shows a secret', async () => {
    const bad = await serve(oneOperation('GET /'), { headers: () => ({ 'x-key': 'se\ncret' }) });
    await expect(bad.sent()).rejects.toThrow(/^The header x-key is not one line of ASCII text. Encode its value.$/);
    const { origin } = await recordingApi((request) => request.socket.destroy());
    const { sent } = await serve(oneOperation('GET /'), { baseUrl: `${origin}?key=secret` });
    await expect(sent()).rejects.toThrow(/^The request to the API failed: socket hang up$/);
  });

  test.each([undefined, fetch])('they follow a redirect within the origin alone, through %s', async (fetch) => {
    const other = await recordingApi((_, response) => response.writeHead(302, { location: `${origin}/back` }).end());
    const steps: any = { '/': [307, '/moved'], '/moved': [303, other.origin], '/back': [204, ''] };
    const reply = ({ url }: any, response: any) => response.writeHead(steps[url][0], { location: steps[url][1] }).end();
    const document = oneOperation('POST /', { parameters, ...bodyAs('application/json', objectWith({ a: {} })) });
    const { call, origin, requests } = await serve(document, { reply, fetch, headers: { 'x-key': 'secret' } });
    await call({ a: 1, 'X-Tenant': 't' });
    const seen = ({ method, url, headers, body }: any) => [
      method,
      url,
      headers['x-key'],
      headers['x-tenant'],
      String(body),
    ];
    expect([...requests, ...other.requests].map(seen)).toEqual([
      ['POST', '/', 'secret', 't', '{"a":1}'],
      ['POST', '/moved', 'secret', 't', '{"a":1}'],
      ['GET', '/back', undefined, undefined, ''],
      ['GET', '/', undefined, undefined, ''],
    ]);
  });
});

describe('a reference', () => {
  const referringTo = (...targets: string[]) =>
    documentOf(
      Object.fromEntries(targets.map(($ref, at) => [`/${at}`, { post: bodyAs('application/json', { $ref }) }])),
    );

  test("goes to no other origin than the document's", async () => {
    const other = await recordingApi();
    const targets = ['pet.json', `${other.origin}/a.json`, `${other.origin.slice(5)}/a.json`, import.meta.url];
    const home = await recordingApi(({ url }, response) =>
      response.end(JSON.stringify(url === '/api.json' ? referringTo(...targets) : objectWith({ a: {} }))),
    );
    const { app, lines } = await startWatched({ imports: [openapi({ document: `${home.origin}/api.json` })] });
    expect((await app.listTools()).map(({ name }) => name)).toEqual(['post_0']);
    expect(lines()).toEqual(Array(3).fill(expect.stringContaining("is not on the document's origin")));
    const fromObject = await serve(referringTo(...targets));
    expect(fromObject.codes()).toEqual(Array(4).fill('SKIPPED_OPERATION'));
    expect(other.requests).toEqual([]);
  });

  test('follows no redirect to another origin', async () => {
    const other = await recordingApi();
    const home = await recordingApi(({ url }, response) =>
      url === '/api.json'
        ? response.end(JSON.stringify(referringTo('a.json')))
        : response.writeHead(302, { location: other.origin }).end(),
    );
    await expect(serve(`${home.origin}/api.json`)).rejects.toThrow(
      /a\.json: cannot be read: it redirects to another origin/,
    );
    expect(other.requests).toEqual([]);
  });

  test('a document is downloaded with `headers` only from the API itself', async () => {
    const home = await recordingApi((_, response) => response.end(JSON.stringify(oneOperation('GET /'))));
    await serve(home.origin, { headers: { 'x-key': 'secret' } });
    await serve(home.origin, { headers: { 'x-key': 'secret' }, baseUrl: home.origin });
    expect(home.requests.map(({ headers }) => headers['x-key'])).toEqual([undefined, 'secret']);
  });
});
