import * as v from 'class-validator';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { classWith, type FieldSpec, mistakesIn, toolGiving, toolTaking } from './probes.js';

const CONFLICT = ['CONFLICTING_RULES Made.a'];

describe('a rule that contradicts the declared type', () => {
  it.each<[string, FieldSpec]>([
    ['text for a Date', [Date, v.IsDateString()]],
    ['text for a number', [Number, v.IsNumberString()]],
    ['text for a boolean', [Boolean, v.IsBooleanString()]],
    ['a number for a string', [String, v.Min(1)]],
  ])('is a boot error in input: %s', (_, a) => expect(mistakesIn({ input: classWith({ a }) })).toEqual(CONFLICT));

  it('describes the JSON form in output', async () => {
    const tool = await toolGiving(classWith({ a: [Date, v.IsDateString()] }));
    expect(await tool.sends({ a: new Date(0) })).toEqual({ a: '1970-01-01T00:00:00.000Z' });
  });
});

describe('a first value that the rules refuse', () => {
  it.each<[unknown, FieldSpec, unknown]>([
    ['', [String, v.IsNotEmpty()], 'x'],
    [0, [Number, v.Min(1)], 1],
    [[], [Array, v.ArrayNotEmpty(), v.IsInt({ each: true })], [1]],
    [null, [Object, v.IsString()], 'x'],
  ])('is no default, so the field is required: %j', async (first, a, good) => {
    const tool = await toolTaking(classWith({ a }, { a: first }));
    expect(tool.schema.required).toEqual(['a']);
    expect(tool.schema.properties.a).not.toHaveProperty('default');
    expect(await tool.refuses({})).toBe('a is required');
    expect(await tool.accepts({ a: good })).toEqual({ a: good });
  });

  it('is a boot error in an optional field, where null is none', () => {
    const optional = (first: unknown) => classWith({ a: [Number, v.IsOptional(), v.Min(1)] }, { a: first });
    expect(mistakesIn({ input: optional(0) })).toEqual(CONFLICT);
    expect(mistakesIn({ input: optional(null) })).toEqual([]);
  });
});

it('names the members of a numeric enum', async () => {
  enum Level {
    Low,
    High = 5,
  }
  const { schema } = await toolTaking(classWith({ a: [Number, v.IsEnum(Level)] }));
  expect(schema.properties.a).toEqual({ type: 'integer', enum: [0, 5], description: '0 is Low, 5 is High.' });
});

describe.each([
  ['a class', classWith({ at: [Date, v.IsDate()] })],
  ['a JSON Schema', { type: 'object', properties: { at: { type: 'string', format: 'date-time' } } }],
  ['zod', z.object({ at: z.iso.datetime({ offset: true }) })],
])('a date in %s', (_, input) => {
  it.each([
    ['2030-01-31', '2030-01-31T00:00:00.000Z'],
    ['2030-01-31T10:00Z', '2030-01-31T10:00:00.000Z'],
    ['2030-01-31 10:00:05 UTC', '2030-01-31T10:00:05.000Z'],
    ['2030-01-31T10:00:00.5+0130', '2030-01-31T08:30:00.500Z'],
  ])('reads %s', async (at, meant) => {
    expect(new Date((await (await toolTaking(input)).accepts({ at })).at).toISOString()).toBe(meant);
  });

  it.each(['2030-01-31T10:00', '2030-02-30', '2030-01-31T25:00Z', '2030'])('refuses %s', async (at) => {
    expect(await (await toolTaking(input)).refuses({ at })).toMatch(/^at/);
  });
});

describe.each([
  ['inline', (variants: object) => ({ oneOf: Object.values(variants) })],
  [
    'by reference',
    (variants: object) => ({ anyOf: Object.keys(variants).map((name) => ({ $ref: `#/$defs/${name}` })) }),
  ],
])('a union of a JSON Schema, %s', (_, unionOf) => {
  const variant = (kind: string, field: string) => ({
    type: 'object',
    properties: { kind: { const: kind }, [field]: { type: 'string' } },
    required: ['kind', field],
  });
  const $defs = { Online: variant('online', 'url'), Onsite: variant('onsite', 'room') };
  const input = { type: 'object', properties: { places: { type: 'array', items: unionOf($defs) } }, $defs };

  it('is told only the faults of the variant that its tag names', async () => {
    const refusal = await (await toolTaking(input)).refuses({ places: [{ kind: 'online' }, { kind: 'onsite' }] });
    expect(refusal).toBe('places[0].url is required; places[1].room is required');
  });

  it('is told every tag where it names none', async () => {
    expect(await (await toolTaking(input)).refuses({ places: [{ kind: 'moon' }] })).toMatch(/"online".*"onsite"/);
  });
});
