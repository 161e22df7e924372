import { toStandardJsonSchema } from '@valibot/to-json-schema';
import * as valibot from 'valibot';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { mistakesIn, toolGiving, toolTaking } from './probes.js';

const objectOf = (properties: object, more: object = {}) => ({ type: 'object', properties, ...more });

describe('a JSON Schema', () => {
  it('is listed unchanged, and may share its $id with another', async () => {
    const given = objectOf(
      { a: { type: 'string', 'x-note': 1 } },
      { $id: 'urn:example:a', additionalProperties: false },
    );
    const copy = structuredClone(given);
    expect((await toolTaking(given)).schema).toEqual(copy);
    expect((await toolTaking({ ...given }, { strictInput: true })).schema).toEqual(copy);
  });

  it.each([
    [undefined, { prefixItems: [{ type: 'integer' }, { type: 'boolean' }], items: false }],
    [
      'http://json-schema.org/draft-07/schema#',
      { items: [{ type: 'integer' }, { type: 'boolean' }], additionalItems: false },
    ],
  ])('is read in the dialect %s', async ($schema, tuple) => {
    const tool = await toolTaking(objectOf({ pair: { type: 'array', ...tuple } }, { $schema }));
    expect(await tool.accepts({ pair: ['1', 'true'] })).toEqual({ pair: [1, true] });
    expect(await tool.refuses({ pair: [1, true, 3] })).toMatch(/^pair must NOT have more than 2 items/);
  });

  it('is repaired through references and combinators, only where one reading exists', async () => {
    const tool = await toolTaking(
      objectOf(
        {
          either: { anyOf: [{ type: 'string' }, { type: 'integer' }] },
          next: { anyOf: [{ $ref: '#' }, { type: 'null' }] },
          both: { allOf: [objectOf({ a: { type: 'integer' } }), objectOf({ b: { type: 'boolean' } })] },
          pet: {
            oneOf: [objectOf({ is: { const: 'cat' }, lives: { type: 'integer' } }), objectOf({ is: { const: 'dog' } })],
          },
          counts: { type: 'object', additionalProperties: { type: 'integer' } },
        },
        {},
      ),
    );
    const next = { both: { a: '1', b: 'true' }, pet: { is: 'Cat', lives: '9' }, counts: { x: '1' }, next: null };
    expect(await tool.accepts({ either: '1', next })).toEqual({
      either: '1',
      next: { both: { a: 1, b: true }, pet: { is: 'cat', lives: 9 }, counts: { x: 1 }, next: null },
    });
  });

  it.each<[object, object]>([
    [{ additionalProperties: true }, { b: 1 }],
    [{ patternProperties: { '^b': {} }, additionalProperties: false }, { b: 1 }],
    [{ required: ['b'] }, { b: 1 }],
    [
      { if: { required: ['a'] }, then: { required: ['b'] } },
      { a: {}, b: 1 },
    ],
    [{ anyOf: [{ required: ['b'] }, { required: ['c'] }] }, { c: 1 }],
    [{ allOf: [{ properties: { a: objectOf({ y: {} }) } }] }, { a: { x: 1, y: 2 } }],
    [{ $ref: '#more', $defs: { more: { $anchor: 'more', properties: { b: {} } } } }, { b: 1 }],
  ])('keeps the keys that %j admits', async (more, sent) => {
    expect(await (await toolTaking(objectOf({ a: objectOf({ x: {} }) }, more))).accepts(sent)).toEqual(sent);
  });

  it('is repaired and cut where alternatives have no tag', async () => {
    const anyOf = [{ required: ['id'] }, objectOf({ name: { type: 'string' } }, { required: ['name'] })];
    const schema = objectOf({ id: { type: 'integer' } }, { anyOf });
    expect(await (await toolTaking(schema)).accepts({ id: '1', other: 1 })).toEqual({ id: 1 });
    expect(await (await toolGiving(schema)).sends({ name: 'a', secret: 1 })).toEqual({ name: 'a' });
  });

  it('checks formats and unique items, in long lists too', async () => {
    const tool = await toolTaking(objectOf({ at: { format: 'email' }, list: { type: 'array', uniqueItems: true } }));
    const list = Array.from({ length: 50_000 }, (_, a) => ({ a, b: 0 }));
    await tool.accepts({ list });
    expect(await tool.refuses({ list: [...list, { b: 0, a: 5 }] })).toBe('list must not have duplicate items');
    expect(await tool.refuses({ at: 'no' })).toBe('at must match format "email"');
  });

  it.each<[string, unknown]>([
    ['INPUT_NOT_OBJECT', { anyOf: [objectOf({ a: {} }), objectOf({ b: {} })] }],
    ['INPUT_NOT_OBJECT', { type: 'array' }],
    ['BAD_SCHEMA', objectOf({ a: { type: 'text' } })],
    ['BAD_SCHEMA', objectOf({ a: { pattern: '(' } })],
    ['BAD_SCHEMA', objectOf({ a: { $ref: '#/$defs/missing' } })],
    ['BAD_SCHEMA', objectOf({ a: { $ref: 'urn:example:elsewhere' } })],
    ['BAD_SCHEMA', objectOf({}, { $schema: 'http://json-schema.org/draft-04/schema#' })],
    ['BAD_SCHEMA', objectOf({}, { $async: true })],
  ])('is %s at boot as %j', (code, input) => {
    expect(mistakesIn({ input })).toEqual([`${code} Probe.probe`]);
  });
});

describe('zod', () => {
  it('lists its input side, and gives the method its output side', async () => {
    const tool = await toolTaking(
      z.object({ words: z.string().transform((text) => text.split(' ')), at: z.coerce.date() }),
    );
    expect(tool.schema).toEqual({
      type: 'object',
      properties: { words: { type: 'string' }, at: { type: 'string', format: 'date-time' } },
      required: ['words', 'at'],
    });
    expect(await tool.accepts({ words: 'a b', at: '1970-01-01T00:00:00Z' })).toEqual({
      words: ['a', 'b'],
      at: new Date(0),
    });
  });

  it('has its async refinements awaited', async () => {
    const tool = await toolTaking(z.object({ id: z.string().refine(async (id) => id === 'free', 'is taken') }));
    await tool.accepts({ id: 'free' });
    expect(await tool.refuses({ id: 'other' })).toBe('id: is taken');
  });

  it('keeps the keys of a loose object', async () => {
    expect(await (await toolTaking(z.looseObject({ a: z.int() }))).accepts({ a: '1', b: '2' })).toEqual({
      a: 1,
      b: '2',
    });
  });

  it.each<[string, string, unknown]>([
    ['INPUT_NOT_OBJECT', 'a union', z.union([z.object({ a: z.string() }), z.object({ b: z.string() })])],
    ['BAD_SCHEMA', 'a date that JSON cannot give', z.object({ at: z.date() })],
    ['BAD_SCHEMA', 'a bare shape', { a: z.string() }],
  ])('is %s at boot for %s', (code, _what, input) => {
    expect(mistakesIn({ input })).toEqual([`${code} Probe.probe`]);
  });
});

describe('valibot', () => {
  const bare = valibot.object({ sizes: valibot.array(valibot.pipe(valibot.number(), valibot.minValue(1))) });
  const described = toStandardJsonSchema(bare);

  it('checks input and output', async () => {
    const tool = await toolTaking(described);
    expect(await tool.accepts({ sizes: '[1,"2"]' })).toEqual({ sizes: [1, 2] });
    expect(await tool.refuses({ sizes: [1, 0] })).toMatch(/^sizes\[1\]: /);
    expect(await (await toolGiving(described)).sends({ sizes: [1], secret: 1 })).toEqual({ sizes: [1] });
  });

  it('needs its converter', () => {
    expect(mistakesIn({ input: bare })).toEqual(['BAD_SCHEMA Probe.probe']);
  });
});
