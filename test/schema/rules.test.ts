import * as library from 'class-validator';
import fc from 'fast-check';
import { schemaOf } from 'ferrule';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { classWith, compileWithAjv } from './probes.js';

const NOT_RULES = ['ValidationError', 'ValidationTypes', 'Validator', 'MetadataStorage', 'ValidatorConstraint'];
/** Decorators that shape validation, and test no value themselves. */
const STRUCTURAL = ['Allow', 'IsOptional', 'Validate', 'ValidateBy', 'ValidateIf', 'ValidateNested', 'ValidatePromise'];
/** Rules that a field's type and `required` already express. */
const TYPE_ONLY = ['IsDefined', 'IsInstance', 'IsString', 'IsBoolean', 'IsNumber', 'IsInt', 'IsArray', 'IsObject'];
/** Rules whose format guides a model, but differs from the library's test at the edges. */
const FORMATS = ['IsEmail', 'IsFQDN', 'IsIP', 'IsRFC3339', 'IsUrl', 'IsUUID', 'IsDate'];

const ARGUMENTS: Record<string, unknown[]> = {
  ...{
    Equals: ['a'],
    NotEquals: ['a'],
    IsIn: [['a', 'b']],
    IsNotIn: [['a']],
    IsEnum: [{ A: 'a' }],
    IsInstance: [Date],
  },
  ...{ Min: [1], Max: [1], IsDivisibleBy: [2], MinDate: [new Date(0)], MaxDate: [() => new Date()] },
  ...{ Length: [1, 2], MinLength: [2], MaxLength: [2], IsByteLength: [1, 2], Matches: [/^a+$/] },
  ...{ Contains: ['a.'], NotContains: ['.'], IsHash: ['md5'], IsIP: [4], IsUrl: [{ require_protocol: true }] },
  ...{ ArrayContains: [['a', 'b']], ArrayNotContains: [['a']], ArrayMinSize: [1], ArrayMaxSize: [1] },
};

const rules = Object.keys(library).filter(
  (name) => /^[A-Z][a-z]/.test(name) && !NOT_RULES.includes(name) && !STRUCTURAL.includes(name),
);

function classFor(name: string) {
  const rule = (library as any)[name](...(ARGUMENTS[name] ?? []));
  if (/Array/.test(name)) return classWith({ field: [Array, rule, library.IsString({ each: true })] });
  // A reflected type that only the rules which have none of their own will take.
  const reflected = /^Is(Latitude|Longitude)$/.test(name)
    ? Number
    : /Empty$|Not(In|Equals)|Defined|Instance/.test(name)
      ? String
      : Object;
  return classWith({ field: [reflected, rule] });
}

const docs = readFileSync(new URL('../../docs/schemas.md', import.meta.url), 'utf8');
const listedAsWords = docs
  .split('### Rules without an equivalent')[1]!
  .split('\n#')[0]!
  .match(/(?<=`)[A-Z]\w+(?=`)/g)!;

const text = (alphabet: string, ...lengths: number[]) =>
  fc
    .constantFrom(...lengths)
    .chain((length) => fc.string({ unit: fc.constantFrom(...alphabet), minLength: length, maxLength: length }));
const VALUES: Record<string, fc.Arbitrary<unknown>> = {
  string: fc.oneof(
    text('ab.', 0, 1, 2, 3),
    text('0127-+.:oOIl_é😀', 1, 2, 4, 5),
    text('0123', 1, 4),
    text('_-aZ', 19, 20),
    fc
      .tuple(fc.constantFrom('', '', '#', '0x', '0H', '0X'), text('09aF', 3, 4, 5, 6, 8, 22, 24, 32, 40))
      .map((parts) => parts.join('')),
    fc.constantFrom('true', 'false', 'True', '23:59', '24:00'),
  ),
  number: fc.constantFrom(-181, -180, -91, -90, -1, 0, 0.5, 1, 2, 90, 90.5, 180, 181),
  array: fc.array(fc.constantFrom('a', 'b', 'c'), { maxLength: 3 }),
  object: fc.constantFrom({}, { a: 1 }),
};
const distinct = (values: unknown[]) => [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
const SAMPLES = Object.fromEntries(
  Object.entries(VALUES).map(([type, values]) => [type, distinct(fc.sample(values, { seed: 3, numRuns: 1500 }))]),
);

describe("class-validator's rules", () => {
  it('are all found, and the docs list none that does not exist', () => {
    expect(rules.length).toBeGreaterThan(100);
    expect(rules).toEqual(expect.arrayContaining(listedAsWords));
  });

  it.each(rules)('%s is translated, or listed as having no equivalent', (name) => {
    const type = classFor(name);
    const schema = schemaOf(type);
    const validate = compileWithAjv(schema);
    const { type: jsonType, description, ...keywords } = (schema.properties as any).field;
    expect(jsonType).toBeDefined();

    if (listedAsWords.includes(name)) {
      expect(description).toMatch(/^[A-Z][^$]+\.$/);
      expect(description).not.toMatch(/^Must satisfy|undefined|\[object/);
      return;
    }
    expect(description).toBeUndefined();
    if (TYPE_ONLY.includes(name)) return;
    if (FORMATS.includes(name)) return void expect(keywords.format).toBeDefined();

    const verdicts = SAMPLES[jsonType]!.map((field) => {
      const valid = library.validateSync(Object.assign(new type(), { field })).length === 0;
      if (validate({ field }) !== valid) expect.fail(`The library says ${valid} for ${JSON.stringify(field)}`);
      return valid;
    });
    expect(new Set(verdicts).size).toBe(2);
  });
});
