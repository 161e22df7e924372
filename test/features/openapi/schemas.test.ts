import { expect, test } from 'vitest';
import { bodyAs, objectWith, oneOperation, serve } from './api.js';

const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const STRING = { type: 'string' };
const serveBody = (schema: object, schemas = {}, openapi = '3.0.3') =>
  serve(oneOperation('POST /', bodyAs('application/json', schema), { openapi, components: { schemas } }));

test.each([
  [
    { type: 'string', enum: ['a'], nullable: true },
    { type: ['string', 'null'], enum: ['a', null] },
  ],
  [{ nullable: true }, {}],
  [
    { type: 'number', minimum: '1.5', maximum: '', nullable: 'True' },
    { type: ['number', 'null'], minimum: 1.5 },
  ],
  [{ allOf: [{ type: 'number' }, { type: 'integer' }] }, { type: 'integer' }],
  [{ allOf: [STRING, { type: 'integer' }] }, {}],
  [
    { type: 'string', format: 'binary' },
    { type: 'string', format: 'binary' },
  ],
  [{ nullable: true, allOf: [ref('Text')] }, { type: ['string', 'null'] }],
  [{ 'x-nullable': true, oneOf: [STRING] }, { anyOf: [STRING, { type: 'null' }] }],
  [
    { minimum: 1, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false },
    { exclusiveMinimum: 1, maximum: 5 },
  ],
  [{ type: 'number', multipleOf: 0.01 }, { type: 'number' }],
  [
    { type: 'string', enum: [1, '1', true] },
    { type: 'string', enum: ['1', 'true'] },
  ],
  [{ type: 'int', required: true, maxLength: 'many', enum: [], xml: {}, 'x-mcp-header': 'A' }, {}],
  [{ pattern: '(?i)a' }, { description: 'Pattern: (?i)a' }],
  [{ type: 'array' }, { type: 'array', items: {} }],
  [
    { ...ref('Text'), description: 'Own', maxLength: 1 },
    { type: 'string', description: 'Own' },
  ],
  [{ allOf: [{ minimum: 1 }, { minimum: 2 }] }, { minimum: 2, allOf: [{ minimum: 1 }] }],
])('%j is listed as %j', async (field, listed) => {
  const { input } = await serveBody(objectWith({ field }), { Text: STRING });
  expect(JSON.parse(JSON.stringify((await input()).properties.field))).toEqual(listed);
});

test('in 3.1 the rules beside a reference count, and an anchor can be referred to', async () => {
  const schemas = { Text: { ...STRING, $anchor: 'text' } };
  const { input } = await serveBody(objectWith({ a: { $ref: '#text', maxLength: 1 } }), schemas, '3.1.0');
  expect((await input()).properties.a).toEqual({ type: 'string', maxLength: 1 });
});

test('allOf is one object, without the fields that only the API writes', async () => {
  const Base = objectWith({ id: { ...STRING, readOnly: true }, name: STRING }, { additionalProperties: false });
  const schema = { allOf: [ref('Base'), objectWith({ age: { type: 'integer' } }), { required: ['id', 'name'] }] };
  const { input, sent } = await serveBody(schema, { Base });
  expect(await input()).toEqual(objectWith({ name: STRING, age: { type: 'integer' } }, { required: ['name'] }));
  expect(String((await sent({ id: '1', name: 'a', age: '2' })).body)).toBe('{"name":"a","age":2}');
});

test('variants may overlap, and the fields of a subtype are kept', async () => {
  const overlapping = await serveBody({ oneOf: [objectWith({ a: STRING }), objectWith({ b: STRING })] });
  expect(String((await overlapping.sent({ body: { b: 'x' } })).body)).toBe('{"b":"x"}');
  const base = await serveBody(objectWith({ kind: STRING }, { discriminator: { propertyName: 'kind' } }));
  expect(JSON.parse(String((await base.sent({ kind: 'dog', bark: true })).body))).toEqual({ kind: 'dog', bark: true });
});

test('schemas that refer to each other are checked at any depth', async () => {
  const schemas = {
    A: objectWith({ b: ref('B'), n: { type: 'integer' } }),
    B: { allOf: [objectWith({ a: ref('A') })] },
  };
  const { input, sent } = await serveBody(ref('A'), schemas);
  expect(Object.keys((await input()).$defs)).toEqual(['A']);
  expect(String((await sent({ b: { a: { b: { a: { n: '1' } } } } })).body)).toBe('{"b":{"a":{"b":{"a":{"n":1}}}}}');
  await expect(sent({ b: { a: { n: 'x' } } })).rejects.toThrow('b.a.n must be an integer');
});

test.each(['Pet', 'Cat'])('a base may list the subtypes that extend it, from %s', async (first) => {
  const subtype = (field: string) => ({ allOf: [ref('Pet'), objectWith({ [field]: STRING }, { required: [field] })] });
  const Pet = objectWith({ name: STRING }, { required: ['name'], oneOf: [ref('Cat'), ref('Dog')] });
  const { sent } = await serveBody(objectWith({ pet: ref(first) }), {
    Pet,
    Cat: subtype('purr'),
    Dog: subtype('bark'),
  });
  expect(String((await sent({ pet: { name: 'a', purr: 'b' } })).body)).toBe('{"pet":{"name":"a","purr":"b"}}');
  await expect(sent({ pet: { purr: 'b' } })).rejects.toThrow('pet.name is required');
});

test('a schema cannot require itself', async () => {
  const Tree = objectWith({ name: STRING, parent: ref('Tree') }, { required: ['name', 'parent'] });
  expect((await (await serveBody(ref('Tree'), { Tree })).input()).required).toEqual(['name']);
});

test('a document whose objects hold each other is served', async () => {
  const node: any = objectWith({ n: { type: 'integer' } });
  node.properties.next = node;
  expect(String((await (await serveBody(node)).sent({ next: { n: '1' } })).body)).toBe('{"next":{"n":1}}');
});

test('parts that double at each level do not double the listing', async () => {
  const level = (at: number) => [
    `L${at}`,
    at === 60 ? STRING : objectWith({ a: ref(`L${at + 1}`), b: ref(`L${at + 1}`) }),
  ];
  const { input } = await serveBody(ref('L0'), Object.fromEntries(Array.from({ length: 61 }, (_, at) => level(at))));
  expect(JSON.stringify(await input()).length).toBeLessThan(500_000);
});
