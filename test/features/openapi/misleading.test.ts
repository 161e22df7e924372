import { openapi } from 'ferrule/openapi';
import { toolSearch } from 'ferrule/search';
import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { memoryLogger } from '../../support/logger.js';
import { startWatched } from '../../support/warnings.js';
import { bodyAs, documentOf, objectWith, oneOperation, recordingApi, serve } from './api.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const textsOf = ({ content }: any) => content.map(({ text }: any) => text);
const withTitle = bodyAs('application/json', objectWith({ title: { type: 'string' } }));

describe('a path that spells another operation', () => {
  const document = documentOf({
    '/queues/{name}': { get: { operationId: 'read' }, delete: { operationId: 'run' } },
    '/queues/all': { delete: { operationId: 'purge' } },
    '/queues/{name}/jobs': { delete: { operationId: 'empty' } },
    '/queues/mine': { get: { operationId: 'mine' } },
    '/queues/export': { get: { operationId: 'export' } },
  });

  test.each(['all', 'ALL', 'all/', '/all', 'a/jobs'])('%j is refused, whether that is served or not', async (name) => {
    for (const except of [[], ['purge', 'empty']]) {
      const { sent, requests } = await serve(document, { except });
      await expect(sent({ name })).rejects.toThrow("With that name, the path is another operation's");
      expect(requests).toEqual([]);
    }
  });

  test.each(['allow', 'mine', 'a/b', '100%'])('%j is sent', async (name) => {
    const { sent } = await serve(document);
    expect((await sent({ name })).url).toBe(`/queues/${encodeURIComponent(name)}`);
  });

  test('a read passes only if the caller has its tool, also through search', async () => {
    const { origin, requests } = await recordingApi();
    const imports = [openapi({ document, baseUrl: origin }), toolSearch()];
    const { app } = await startWatched({ imports }, { tools: { except: ['export'] } } as any);
    const read = (name: string) => app.callTool('call_tool', { name: 'read', arguments: { name } });
    expect((await read('export')).isError).toBe(true);
    await read('mine');
    expect(requests.map(({ url }) => url)).toEqual(['/queues/mine']);
  });
});

describe("the app's keys", () => {
  const headers = { authorization: 'Bearer header-secret', cookie: 'a=1; id=cookie-secret', 'x-tenant': 'acme-corp' };
  async function callWith(reply: any, options: object = {}) {
    const { origin, requests } = await recordingApi(reply);
    const logger = memoryLogger();
    const baseUrl = `${origin}?api_key=query%2Fsecret&v=2030-01-31`;
    const { call } = await serve(oneOperation('GET /a'), { baseUrl, headers, app: { logger }, ...options });
    return { result: await call(), requests, log: inspect(logger.entries, { depth: 9 }) };
  }

  test('are hidden in an error that repeats them', async () => {
    const { result } = await callWith(({ url }: any, response: any) =>
      response.writeHead(401, { location: url }).end('No query/secret, header-secret or cookie-secret for id 1'),
    );
    expect(textsOf(result)).toEqual([
      '401 Unauthorized (location: /a?api_key=[hidden]&v=[hidden])\nNo [hidden], [hidden] or [hidden] for id 1',
    ]);
  });

  test('are hidden in the links of a reply, whose data stays', async () => {
    const { result } = await callWith(({ url }: any, response: any) =>
      response
        .writeHead(200, { ...JSON_TYPE, link: `<${url}>; rel=next` })
        .end(JSON.stringify({ self: url, tenant: 'acme-corp' })),
    );
    expect(result.structuredContent).toEqual({ self: '/a?api_key=[hidden]&v=2030-01-31', tenant: 'acme-corp' });
    expect(JSON.stringify(result)).not.toContain('secret');
  });

  test.each([
    ['a redirect to no address', undefined],
    ['a fetch that names its request', (url: string) => Promise.reject(new Error(`request to ${url} failed`))],
  ])('are not logged for %s', async (_, fetch) => {
    const reply = (_: any, response: any) => response.writeHead(302, { location: 'http://[' }).end();
    const { result, log } = await callWith(reply, { fetch });
    expect(log).toContain('The request to the API failed');
    expect(log + JSON.stringify(result)).not.toMatch(/(2F|-)secret/);
  });

  test('follow a redirect within the origin alone, in the query too', async () => {
    const other = await recordingApi();
    const steps: any = { '/a': '/b?v=2', '/b': `${other.origin}/c` };
    const { requests } = await callWith(({ url }: any, response: any) =>
      response.writeHead(302, { location: steps[url.slice(0, 2)] }).end(),
    );
    expect([requests[1].url, other.requests[0].url]).toEqual(['/b?v=2&api_key=query%2Fsecret', '/c']);
  });
});

describe('a reply that would pass for plain success', () => {
  const redirecting = (status: number) => (request: any, response: any) =>
    request.url === '/old'
      ? response.writeHead(status, { location: '/new' }).end()
      : response.writeHead(200, JSON_TYPE).end('{"n":1}');

  test('a POST that has moved is an error, and no GET is sent for it', async () => {
    const { sent, origin, requests } = await serve(oneOperation('POST /old', withTitle), { reply: redirecting(301) });
    await expect(sent({ title: 'a' })).rejects.toThrow(`it has moved to ${origin}/new (301)`);
    expect(requests).toHaveLength(1);
  });

  test.each([
    [302, [expect.stringContaining('may not have run')]],
    [303, []],
    [307, []],
  ])('a POST that gets %i says so only if it may not have run', async (status, notes) => {
    const { call } = await serve(oneOperation('POST /old', withTitle), { reply: redirecting(status) });
    expect(textsOf(await call({ title: 'a' }))).toEqual(['{"n":1}', ...notes]);
  });

  test('a page says that there is another', async () => {
    const link = '</a?page=1>; rel="prev", </a?after=x,y>; rel="next"';
    const reply = (_: any, response: any) => response.writeHead(200, { ...JSON_TYPE, link }).end('{"n":1}');
    const result = await (await serve(oneOperation('GET /a'), { reply })).call();
    expect(result.structuredContent).toEqual({ n: 1 });
    expect(textsOf(result)).toEqual(['{"n":1}', '[There is more. The next page is /a?after=x,y]']);
  });

  test.each(['PATCH', 'PUT'])('a %s whose fields were all dropped says so', async (method) => {
    const { call } = await serve(oneOperation(`${method} /a`, withTitle));
    expect(textsOf(await call({ body: { title: 'a' } }))[1]).toContain('No field of the body was sent');
    expect(textsOf(await call({ title: 'a' }))).toEqual(['204 No Content']);
  });
});

test.each([
  ['filter[owner]', 'filter_owner'],
  ['tags[]', 'tags'],
])('a parameter that is sent under its real name %s is not dropped', async (name, field) => {
  const { sent, requests } = await serve(
    oneOperation('GET /cases', { parameters: [{ name, in: 'query', schema: { type: 'string' } }] }),
  );
  await expect(sent({ [name]: 'ada' })).rejects.toThrow(`did you mean ${field}?`);
  expect(requests).toEqual([]);
});
