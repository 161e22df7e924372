import { openapi } from 'ferrule/openapi';
import { describe, expect, test } from 'vitest';
import { listen } from '../../support/apps.js';
import { rpc } from '../../support/mcp-messages.js';
import { post } from '../../support/raw-http.js';
import { bodyAs, objectWith, oneOperation, parameter, recordingApi, serve } from './api.js';

const [TEXT, LIST, OBJECT] = ['blue', ['blue', 'black'], { R: 100, G: 200 }];

describe('styles', () => {
  test.each([
    ['path', 'simple', false, ['/blue', '/blue,black', '/R,100,G,200']],
    ['path', 'simple', true, ['/blue', '/blue,black', '/R=100,G=200']],
    ['path', 'label', false, ['/.blue', '/.blue,black', '/.R,100,G,200']],
    ['path', 'label', true, ['/.blue', '/.blue.black', '/.R=100.G=200']],
    ['path', 'matrix', false, ['/;c=blue', '/;c=blue,black', '/;c=R,100,G,200']],
    ['path', 'matrix', true, ['/;c=blue', '/;c=blue;c=black', '/;R=100;G=200']],
    ['query', 'form', false, ['/?c=blue', '/?c=blue,black', '/?c=R,100,G,200']],
    ['query', undefined, undefined, ['/?c=blue', '/?c=blue&c=black', '/?R=100&G=200']],
    ['query', 'spaceDelimited', undefined, ['/?c=blue', '/?c=blue%20black', '/?c=R%20100%20G%20200']],
    ['query', 'pipeDelimited', undefined, ['/?c=blue', '/?c=blue%7Cblack', '/?c=R%7C100%7CG%7C200']],
    ['query', 'deepObject', true, ['/?c=blue', '/?c%5B0%5D=blue&c%5B1%5D=black', '/?c%5BR%5D=100&c%5BG%5D=200']],
    ['header', undefined, undefined, ['blue', 'blue,black', 'R,100,G,200']],
    ['header', 'simple', true, ['blue', 'blue,black', 'R=100,G=200']],
    ['cookie', 'form', false, ['c=blue', 'c=blue,black', 'c=R,100,G,200']],
    ['cookie', undefined, undefined, ['c=blue', 'c=blue; c=black', 'R=100; G=200']],
  ])('%s, %s, explode %s', async (place, style, explode, expected) => {
    const parameters = [parameter(place, 'c', {}, { style, explode })];
    const { sent } = await serve(oneOperation(place === 'path' ? 'GET /{c}' : 'GET /', { parameters }));
    const found = [];
    for (const c of [TEXT, LIST, OBJECT]) {
      const { url, headers } = await sent({ c });
      found.push(headers.c ?? headers.cookie ?? url);
    }
    expect(found).toEqual(expected);
  });

  test('nested objects, JSON content, reserved characters, and values that are falsy', async () => {
    const parameters = [
      parameter('query', 'f', { type: 'object' }, { style: 'deepObject' }),
      { in: 'query', name: 'j', content: { 'application/json': { schema: { type: 'array' } } } },
      parameter('query', 'r', { type: 'string' }, { allowReserved: true }),
      parameter('query', 'n', { type: 'integer' }),
      parameter('query', 'b', { type: 'boolean' }),
      parameter('query', 'gone', { type: 'string', nullable: true }),
    ];
    const { sent } = await serve(oneOperation('GET /', { parameters }));
    const { url } = await sent({ f: { a: { gt: 1 } }, j: [1, 'é'], r: 'a/b:%20&c=#+%', n: '0', b: false, gone: null });
    expect(url).toBe('/?f%5Ba%5D%5Bgt%5D=1&j=%5B1%2C%22%C3%A9%22%5D&r=a/b:%20%26c%3D%23%2B%25&n=0&b=false');
  });

  test('a flag may be text', async () => {
    const parameters = [parameter('query', 'a', {}, { explode: 'false', required: 'yes' })];
    const { sent, input } = await serve(oneOperation('GET /', { parameters }));
    expect([(await input()).required, (await sent({ a: [1, 2] })).url]).toEqual([['a'], '/?a=1,2']);
  });

  test("Swagger's collection formats, in every place", async () => {
    const list = (place: string, name: string, collectionFormat?: string) => ({
      ...{ in: place, name, collectionFormat },
      ...{ type: 'array', items: { type: 'integer' } },
    });
    const parameters = [
      ...[list('path', 'p', 'pipes'), list('header', 'h', 'ssv'), list('query', 'c'), list('query', 't', 'tsv')],
      ...[list('query', 'm', 'multi'), list('formData', 'f'), list('formData', 'g', 'multi')],
    ];
    const { sent } = await serve({ swagger: '2.0', paths: { '/{p}': { post: { operationId: 'run', parameters } } } });
    const { url, headers, body } = await sent(Object.fromEntries(parameters.map(({ name }) => [name, [1, 2]])));
    expect([url, headers.h, String(body)]).toEqual(['/1%7C2?c=1,2&t=1%092&m=1&m=2', '1 2', 'f=1,2&g=1&g=2']);
  });
});

describe('the input', () => {
  test('names that clash get their place, and names that providers refuse are mended', async () => {
    const parameters = [
      ...['path', 'query', 'header'].map((place) => parameter(place, 'id')),
      ...['filter[a]', '$top', 'constructor', '__proto__'].map((name) => parameter('query', name)),
    ];
    const body = bodyAs('application/json', objectWith({ id: { type: 'string' }, note: { type: 'string' } }));
    const { input, sent } = await serve(oneOperation('PUT /{id}', { parameters, ...body }));
    expect(Object.keys((await input()).properties).join(' ')).toBe(
      'id_path id_query id_header filter_a top constructor proto id_body note',
    );
    const request = await sent({ id_path: 'p', id_query: 'q', id_header: 'h', id_body: 'b', top: 't', proto: 'x' });
    expect([request.url, request.headers.id]).toEqual(['/p?id=q&%24top=t&__proto__=x', 'h']);
    expect(String(request.body)).toBe('{"id":"b"}');
  });

  test('a default is described and never sent, so a PATCH changes only what it names', async () => {
    const fields = objectWith({ name: { type: 'string' }, hidden: { type: 'boolean', default: false } });
    const parameters = [parameter('query', 'page', { type: 'integer', default: 1 }, { description: 'The page' })];
    const { input, sent } = await serve(oneOperation('PATCH /', { parameters, ...bodyAs('application/json', fields) }));
    expect((await input()).properties.page).toEqual({ type: 'integer', description: 'The page. Default: 1.' });
    expect(await sent({ name: 'a' })).toMatchObject({ url: '/', body: Buffer.from('{"name":"a"}') });
  });

  test('an optional body is sent whole or not at all', async () => {
    const schema = objectWith({ a: { type: 'string' }, b: { type: 'string' } }, { required: ['a'] });
    const { sent } = await serve(
      oneOperation('DELETE /', { requestBody: { content: { 'application/json': { schema } } } }),
    );
    expect((await sent()).headers['content-type']).toBeUndefined();
    await expect(sent({ b: 'x' })).rejects.toThrow('The body also needs a.');
    expect(String((await sent({ a: 'x' })).body)).toBe('{"a":"x"}');
  });

  test('an open body takes the arguments that are not declared', async () => {
    const schema = objectWith({ a: { type: 'string' } }, { additionalProperties: { type: 'integer' } });
    const fields = { parameters: [parameter('query', 'q')], ...bodyAs('application/json', schema) };
    const { sent } = await serve(oneOperation('POST /', fields));
    expect(JSON.parse(String((await sent({ a: 'x', q: 'y', more: '2' })).body))).toEqual({ a: 'x', more: 2 });
  });

  test('so does a body with a variant that is open', async () => {
    const schema = objectWith({ a: {} }, { anyOf: [{ required: ['a'] }, { additionalProperties: true }] });
    const { sent } = await serve(oneOperation('POST /', bodyAs('application/json', schema)));
    expect(JSON.parse(String((await sent({ a: 'x', more: 2 })).body))).toEqual({ a: 'x', more: 2 });
  });

  test('a number that JSON has rounded is not sent', async () => {
    const fields = { parameters: [parameter('query', 'id', {})], ...bodyAs('application/json', objectWith({ n: {} })) };
    const { sent, requests } = await serve(oneOperation('POST /', fields));
    await expect(sent({ id: 2 ** 60 })).rejects.toThrow('too long');
    await expect(sent({ n: [2 ** 60] })).rejects.toThrow('too long');
    expect(requests).toEqual([]);
  });

  test('half a character is not sent', async () => {
    const { origin: baseUrl, requests } = await recordingApi();
    const { url } = await listen({ imports: [openapi({ document: oneOperation('GET /{id}'), baseUrl })] });
    const reply = await post(url, rpc('tools/call', { name: 'run', arguments: { id: '\ud83d' } }));
    expect(JSON.stringify(reply)).toContain('half of a Unicode character');
    expect(requests).toEqual([]);
  });

  test('a path may have an undeclared variable, a fixed query and a fragment', async () => {
    const { sent } = await serve(oneOperation('GET /{a}.{b}?op=find#one', { parameters: [parameter('query', 'q')] }));
    expect((await sent({ a: 'x', b: 'y', q: 'z' })).url).toBe('/x.y?op=find&q=z');
  });
});

describe('bodies', () => {
  const FILE = { type: 'string', format: 'binary' };
  const bytes = Buffer.from([0, 255, 13, 10]);
  const partsOf = ({ body, headers }: any) => new Response(body, { headers }).formData();

  test.each([
    ['application/json', { type: 'array' }, [1], 'application/json', '[1]'],
    ['application/json', { type: 'string' }, 'a', 'application/json', '"a"'],
    ['application/merge-patch+json', { type: 'object' }, { a: null }, 'application/merge-patch+json', '{"a":null}'],
    ['*/*', { type: 'object' }, { a: 1 }, 'application/json', '{"a":1}'],
    ['text/plain', { type: 'string' }, 'é', 'text/plain', 'é'],
    ['application/xml', objectWith({ a: {} }), '<a/>', 'application/xml', '<a/>'],
    ['application/octet-stream', FILE, bytes.toString('base64'), 'application/octet-stream', bytes],
    ['image/*', undefined, `data:image/png;base64,${bytes.toString('base64')}`, 'image/png', bytes],
  ])('%s of %j is the argument `body`', async (type, schema, body, sentType, data) => {
    const { sent } = await serve(oneOperation('POST /', bodyAs(type, schema)));
    expect(await sent({ body })).toMatchObject({ headers: { 'content-type': sentType }, body: Buffer.from(data) });
  });

  test('a form', async () => {
    const fields = objectWith({ text: {}, list: {}, object: {}, deep: {} });
    const body = bodyAs('application/x-www-form-urlencoded', fields, { encoding: { deep: { style: 'deepObject' } } });
    const { sent } = await serve(oneOperation('POST /', body));
    const request = await sent({ text: 'a b&c=+', list: [1, 2], object: { a: 1 }, deep: { a: 1 } });
    expect([...(await partsOf(request))].join(' ')).toBe('text,a b&c=+ list,1 list,2 object,{"a":1} deep[a],1');
  });

  test('multipart, with files', async () => {
    const fields = objectWith({
      note: { type: 'string' },
      meta: { type: 'object' },
      files: { type: 'array', items: FILE },
    });
    const { sent } = await serve(oneOperation('POST /', bodyAs('multipart/form-data', fields)));
    const base64 = bytes.toString('base64');
    const files = [base64, `data:image/png;name=..%2Fa%22%0D%0A b.png;base64,${base64}`];
    const request = await sent({ note: 'é', meta: { a: 1 }, files });
    const parts = await partsOf(request);
    expect([parts.get('note'), parts.get('meta')]).toEqual(['é', '{"a":1}']);
    expect(String(request.body)).toContain('name="meta"\r\nContent-Type: application/json\r\n');
    expect(String(request.body)).toContain('filename="a%22%0D%0A b.png"\r\nContent-Type: image/png\r\n');
    for (const file of parts.getAll('files') as File[]) expect(Buffer.from(await file.arrayBuffer())).toEqual(bytes);
    expect(parts.getAll('files')).toHaveLength(2);
  });

  test.each(['/home/me/photo.png', 'Dear Ada', 'hello', 'YQ=a', 'data:text/plain,abc'])(
    '%j is no file',
    async (body) => {
      const { sent } = await serve(oneOperation('PUT /', bodyAs('application/pdf')));
      await expect(sent({ body })).rejects.toThrow('body must be a file in base64.');
    },
  );

  test.each(['AP8N\r\nCg==\n', 'AP8NCg', 'data:;base64,AP8NCg=='])('%j is one', async (body) => {
    expect((await (await serve(oneOperation('PUT /', bodyAs('application/pdf')))).sent({ body })).body).toEqual(bytes);
  });

  test('a part without a type is text, even if it looks like base64, unless it is a data URL', async () => {
    const fields = objectWith({ source: {}, file: {}, text: { type: 'string' } });
    const { sent, input } = await serve(oneOperation('POST /', bodyAs('multipart/form-data', fields)));
    expect((await input()).properties.file.description).toMatch(/^Text, or a file as data:/);
    const file = 'data:text/plain;base64,YQ==';
    const parts = await partsOf(await sent({ source: 'form', file, text: file }));
    expect([parts.get('source'), await (parts.get('file') as File).text(), parts.get('text')]).toEqual([
      'form',
      'a',
      file,
    ]);
  });
});
