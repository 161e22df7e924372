import { defineModule, Service } from 'ferrule';
import { openapi } from 'ferrule/openapi';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { start, toolNames } from '../../support/apps.js';
import { bootErrorOf } from '../../support/boot.js';
import { folderWith } from '../../support/folders.js';
import { bodyAs, documentOf, oneOperation, parameter, recordingApi, serve } from './api.js';

describe('reading', () => {
  test('YAML with merges, and references across files that lead back', async () => {
    const folder = folderWith({
      'my api.yaml': `\ufeffswagger: 2.0\r
paths: { '/pets/{id}': { $ref: 'parts/paths.yml#/~1pets~1%7Bid%7D' } }\r
definitions: { Day: { type: string, enum: [2024-01-01, no] } }`,
      'parts/paths.yml': `
x-base: &base { operationId: run }
/pets/{id}:
  parameters: [$ref: '#/id']
  put: { <<: *base, parameters: [{ in: body, name: pet, schema: { $ref: pet.json } }] }
id: { in: path, name: id, type: integer }`,
      'parts/pet.json':
        '{ "properties": { "born": { "$ref": "../my api.yaml#/definitions/Day" }, "mate": { "$ref": "#" } } }',
    });
    for (const document of [join(folder, 'my api.yaml'), pathToFileURL(join(folder, 'my api.yaml'))]) {
      const { sent, input } = await serve(document);
      expect((await input()).properties.born.enum).toEqual(['2024-01-01', 'no']);
      expect(await sent({ id: '7', mate: { born: 'no' } })).toMatchObject({
        url: '/pets/7',
        body: Buffer.from('{"mate":{"born":"no"}}'),
      });
    }
  });

  test.each([
    ['missing.yaml', 'missing.yaml', /ENOENT/],
    ['bad.yaml', 'bad.yaml', /\(3:\d+\)/],
    ['bad.json', 'bad.json', /\(2:\d+\)/],
    ['other.json', 'other.json', /has no `openapi` or `swagger` field/],
    ['old.json', 'old.json', /has the version 1.2/],
    ['refers.json', 'bad.yaml', /\(3:\d+\)/],
    ['pathless.yaml', 'pathless.yaml', /no object of `paths`/],
    ['cut.yaml', 'cut.yaml', /no object of `paths`/],
  ])('%s is a boot error that says where', async (name, where, cause) => {
    const folder = folderWith({
      'bad.yaml': 'openapi: 3.0.0\npaths:\n\t/a: {}',
      'bad.json': '{ "openapi": "3.0.0",\n"paths": {]',
      'other.json': '[]',
      'old.json': '{ "swagger": "1.2" }',
      'refers.json': JSON.stringify(documentOf({ '/a': { $ref: 'bad.yaml' } })),
      'cut.yaml': 'openapi: 3.1.0',
      'pathless.yaml': 'openapi: 3.0.0\npaths: [/a]',
    });
    const { problems } = await bootErrorOf(() => serve(join(folder, name)));
    expect(problems).toEqual([
      { code: 'BAD_DOCUMENT', where: join(folder, where), message: expect.stringMatching(cause) },
    ]);
  });

  test.each([
    [{ parameters: [{ $ref: '#/nowhere' }] }, 'its reference #/nowhere points at nothing'],
    [{ parameters: [{ $ref: '#/loop' }] }, 'its reference #/loop leads back to itself'],
    [bodyAs('application/json', { $ref: '#/loop' }), 'its schema loop is defined by itself'],
    [{ parameters: parameter('query', 'a') }, 'its `parameters` are no list'],
    [{ requestBody: { schema: {} } }, 'its body has no `content`'],
    [{ parameters: [{ name: 'a' }] }, 'one of its parameters has no `name`, or no `in`'],
    [{ parameters: [parameter('matrix', 'a')] }, 'a is in "matrix", which is no place for a parameter'],
    [{ parameters: [parameter('query', 'a', {}, { style: 'label' })] }, 'a has the style label'],
    [{ parameters: [parameter('header', 'a b')] }, `"a b" cannot be a header's name`],
  ])('an operation with %j is skipped, with a warning', async (fields, cause) => {
    const paths = { '/a': { post: { operationId: 'bad', ...fields }, get: { operationId: 'good' } } };
    const { app, lines, codes } = await serve(documentOf(paths, { loop: { $ref: '#/loop' } }));
    expect([await toolNames(app), codes()]).toEqual([['good'], ['SKIPPED_OPERATION']]);
    expect(lines()[0]).toContain(`OpenApi: skips bad (POST /a): ${cause}`);
  });

  test('the nearest server is used, with the defaults of its variables', async () => {
    const { origin, requests } = await recordingApi();
    const servers = [{ url: 'wss://unused' }, { url: `${origin}/{v}`, variables: { v: { default: 'v2' } } }];
    const paths = { '/a': { get: {}, put: { servers: [{ url: `${origin}/own/` }] } } };
    const app = await start({ imports: [openapi({ document: documentOf(paths, { servers }) })] });
    for (const name of ['get_a', 'put_a']) await app.callTool(name, {});
    expect(requests.map(({ url }) => url)).toEqual(['/v2/a', '/own/a']);
  });

  test.each([
    { openapi: '3.1.0', servers: [{ url: '/v1' }] },
    { swagger: '2.0', basePath: '/v1' },
  ])('a relative server starts from where the document is served: %j', async (fields) => {
    const document = { ...fields, paths: { '/a': { get: {} } } };
    const { origin, requests } = await recordingApi((_, response) => response.end(JSON.stringify(document)));
    await (await start({ imports: [openapi({ document: `${origin}/docs/api.json` })] })).callTool('get_a', {});
    expect(requests[1].url).toBe('/v1/a');
    await expect(start({ imports: [openapi({ document })] })).rejects.toThrow('Give `baseUrl`');
  });
});

describe('tools', () => {
  const shop = documentOf({
    '/orders': {
      get: { operationId: 'orders/list', summary: 'List' },
      post: { operationId: 'orders.add', tags: ['stock'] },
    },
    '/orders/{id}': { get: {}, put: { operationId: '2nd' }, delete: { operationId: 'drop', deprecated: true } },
  });
  const namesWith = async (options: object, document = shop) => toolNames((await serve(document, options)).app);

  test('names, descriptions and annotations', async () => {
    const overrides = { '2nd': { name: 'set', description: 'Set it', annotations: { destructiveHint: false } } };
    expect(await (await serve(shop, { prefix: 's_', overrides })).app.listTools()).toMatchObject([
      { name: 's_orders_list', title: 'List', description: 'List', annotations: { readOnlyHint: true } },
      {
        name: 's_orders_add',
        description: 'POST /orders',
        annotations: { readOnlyHint: false, idempotentHint: false },
      },
      { name: 's_get_orders_id' },
      { name: 's_set', description: 'Set it', annotations: { destructiveHint: false, idempotentHint: true } },
      { name: 's_drop', description: 'Deprecated. DELETE /orders/{id}', annotations: { destructiveHint: true } },
    ]);
  });

  test('names in another script', async () => {
    const fields = { operationId: '注文', parameters: [parameter('query', '名前')] };
    expect(await (await serve(oneOperation('GET /orders', fields))).app.listTools()).toMatchObject([
      { name: 'get_orders', inputSchema: { properties: { value: { description: 'Sent as "名前".' } } } },
    ]);
  });

  test('names are unique and short, whatever the order and the filter', async () => {
    const ids = ['a/b', 'a_b', 'a.b', 'twice', 'twice', `${'x'.repeat(70)}1`, `${'x'.repeat(70)}2`];
    const paths = ids.map((operationId, at) => [`/${at}`, { get: { operationId } }]);
    const document = documentOf(Object.fromEntries(paths));
    const names = await namesWith({}, document);
    expect([new Set(names).size, names[1], names[5].length]).toEqual([7, 'a_b', 64]);
    expect(await namesWith({}, documentOf(Object.fromEntries(paths.toReversed())))).toEqual(names.toReversed());
    expect(await namesWith({ only: ['a/b'] }, document)).toEqual([names[0]]);
    expect((await namesWith({ nameLength: 20 }, document))[5]).toHaveLength(20);
  });

  test.each([
    [{ only: ['get /orders*'] }, ['orders_list', 'get_orders_id']],
    [{ only: ['tag:stock', '2nd'] }, ['orders_add', '_2nd']],
    [{ only: ['* /orders/{id}'], except: ['dr*'] }, ['get_orders_id', '_2nd']],
  ])('%j', async (options, names) => expect(await namesWith(options)).toEqual(names));

  test.each([{ only: ['GET /order'] }, { except: ['tag:stok'] }, { overrides: { dorp: {} } }])(
    '%j fits nothing, which is an error',
    async (options) => expect((await bootErrorOf(() => namesWith(options))).problems[0].code).toBe('UNKNOWN_NAME'),
  );

  test.each([
    { document: undefined },
    { document: Buffer.from('{}') },
    { exept: [] },
    { baseUrl: 'shop.example.com' },
    { baseUrl: 'https://me:secret@shop.example.com' },
    { except: 'drop' },
    { headers: { a: 'secret\nb' } },
    { prefix: 'a.' },
    { nameLength: 8 },
    { overrides: { drop: { scopes: [] } } },
    { timeoutMs: 0 },
  ])('%j is refused at once', async (options) => {
    const error = await bootErrorOf(() => openapi({ document: shop, ...options } as any));
    expect(error.problems).toMatchObject([{ code: 'BAD_OPTION' }]);
    expect(error.message).not.toContain('secret');
  });

  test('two documents with one name are a boot error', async () => {
    const imports = [1, 2].map(() => openapi({ document: shop, baseUrl: 'http://127.0.0.1' }));
    await expect(start({ imports })).rejects.toThrow('DUPLICATE_NAME');
  });

  test("the importing module's guards cover them", async () => {
    @Service()
    class Nobody {
      canActivate = () => false;
    }
    const { origin: baseUrl, requests } = await recordingApi();
    const app = await start(
      defineModule({ guards: [Nobody], imports: [openapi({ document: oneOperation('GET /'), baseUrl })] }),
    );
    await expect(app.callTool('run', {})).rejects.toThrow('Tool not found');
    expect([await toolNames(app), requests]).toEqual([[], []]);
  });
});
