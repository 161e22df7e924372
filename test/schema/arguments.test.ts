import { Type } from 'class-transformer';
import * as v from 'class-validator';
import { Nullable } from 'ferrule';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { toolTaking } from './probes.js';

class Meta {
  @v.IsInt() priority!: number;
}

class Args {
  @v.IsOptional() @v.IsInt() id?: number;
  @v.IsOptional() @v.IsNumber() ratio?: number;
  @v.IsOptional() @v.IsString() text?: string;
  @v.IsOptional() @v.IsBoolean() dryRun?: boolean;
  @v.IsOptional() @v.IsIn(['low', 'high', 'mb', 'MB']) level?: string;
  @v.IsOptional() @v.IsInt() limit: number = 20;
  @v.IsOptional() @Nullable() @v.IsInt() parent?: number | null;
  @v.IsOptional() @v.IsInt({ each: true }) sizes?: number[];
  @v.IsOptional() @v.ValidateNested() @Type(() => Meta) meta?: Meta;
  @v.IsOptional() @v.IsObject() free?: object;
}

const zodArgs = z.object({
  id: z.int().optional(),
  ratio: z.number().optional(),
  text: z.string().optional(),
  dryRun: z.boolean().optional(),
  level: z.enum(['low', 'high', 'mb', 'MB']).optional(),
  limit: z.int().default(20),
  parent: z.int().nullable().optional(),
  sizes: z.array(z.int()).optional(),
  meta: z.object({ priority: z.int() }).optional(),
  free: z.custom<object>().optional(),
});

const jsonArgs = {
  type: 'object',
  properties: {
    id: { type: 'integer' },
    ratio: { type: 'number' },
    text: { type: 'string' },
    dryRun: { type: 'boolean' },
    level: { enum: ['low', 'high', 'mb', 'MB'] },
    limit: { type: 'integer', default: 20 },
    parent: { type: ['integer', 'null'] },
    sizes: { type: 'array', items: { type: 'integer' } },
    meta: { $ref: '#/$defs/meta' },
    free: { type: 'object' },
  },
  $defs: { meta: { type: 'object', properties: { priority: { type: 'integer' } }, required: ['priority'] } },
};

const nested = (levels: number) => JSON.parse(`${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`);

const REPAIRS: [sent: object, received: object][] = [
  [{ id: '123' }, { id: 123 }],
  [{ ratio: '-1.5e2' }, { ratio: -150 }],
  [{ dryRun: 'false' }, { dryRun: false }],
  [{ dryRun: 'True' }, { dryRun: true }],
  [{ meta: '{"priority":"1"}' }, { meta: { priority: 1 } }],
  [{ sizes: ' [1, "2"]' }, { sizes: [1, 2] }],
  [{ limit: null }, { limit: 20 }],
  [{ id: null }, {}],
  [{ parent: 'null' }, { parent: null }],
  [{ level: 'High' }, { level: 'high' }],
  [{ sessionId: 'x' }, {}],
  [{ meta: { priority: 1, note: 'x' } }, { meta: { priority: 1 } }],
  [{ dryRun: true, dry_run: true }, { dryRun: true }],
];

describe.each([
  ['a class', Args],
  ['zod', zodArgs],
  ['a JSON Schema', jsonArgs],
])('arguments for %s', (_name, input) => {
  it.each(REPAIRS)('repairs %j, unless input is strict', async (sent, received) => {
    expect(await (await toolTaking(input)).accepts(sent)).toEqual({ limit: 20, ...received });
    await (await toolTaking(input, { strictInput: true })).refuses(sent);
  });

  it.each([{ text: '007' }, { text: '{"a":1}' }, { text: 'null' }, { level: 'MB' }, { parent: null }])(
    'leaves %j as it is',
    async (sent) => {
      for (const strictInput of [false, true]) {
        expect(await (await toolTaking(input, { strictInput })).accepts(sent)).toEqual({ limit: 20, ...sent });
      }
    },
  );

  it.each<[string, unknown[]]>([
    ['id', [' ', '12x', '1,5', '1.5', '0x10', '9007199254740993', true, [1]]],
    ['ratio', ['NaN', 'Infinity', '1e999']],
    ['dryRun', ['maybe', '1', 1]],
    ['text', [{ a: 1 }, ['a'], 5]],
    ['level', ['Mb', 'medium']],
    ['sizes', ['1,2', '[1', '{}', [[1]], [null]]],
    ['meta', [[], '[]', '{}', 'x', { priority: 'soon' }]],
  ])('refuses what has no single reading for %s', async (key, values) => {
    const tool = await toolTaking(input);
    for (const value of values) expect(await tool.refuses({ [key]: value })).toMatch(new RegExp(`^${key}\\b`));
  });

  it.each(['dry_run', 'dry-run', 'DryRun', 'dryRuns', 'dryRn', 'dyrRun', 'dry[run]', 'dryRuns[]', '$dry:run'])(
    'names dryRun for %s',
    async (key) => {
      const tool = await toolTaking(input);
      expect(await tool.refuses({ [key]: true })).toBe(`${key} is not a known field: did you mean dryRun?`);
    },
  );

  it('keeps dangerous keys of a free-form object as data', async () => {
    const text = '{"constructor":"x","__proto__":{"a":1},"toString":1,"deep":[{"__proto__":null}]}';
    const { free } = await (await toolTaking(input)).accepts({ free: JSON.parse(text), id: '1' });
    expect(JSON.stringify(free)).toBe(text);
    expect(Object.getPrototypeOf(free)).toBe(Object.prototype);
    expect(({} as any).a).toBeUndefined();
  });

  it('drops them where they are not declared', async () => {
    const sent = JSON.parse('{"x":{"constructor":"a"},"__proto__":{"id":1},"constructor":1}');
    const received = await (await toolTaking(input)).accepts(sent);
    expect({ ...received }).toEqual({ limit: 20 });
    expect(received.id).toBeUndefined();
  });

  it('lists every wrong field in one message, and at most 20', async () => {
    const tool = await toolTaking(input);
    const three = await tool.refuses({ id: 'x', level: 'no', sizes: [1, 'two'] });
    expect(
      three
        .split('; ')
        .map((fault) => /^[\w[\]]+/.exec(fault)![0])
        .sort(),
    ).toEqual(['id', 'level', 'sizes[1]']);
    const many = (await tool.refuses({ sizes: Array(500).fill('x') })).split('; ');
    expect(many).toHaveLength(21);
    expect(many.at(-1)).toBe('and more');
  });

  it('takes 80,000 keys, and refuses deep nesting by naming the limit', async () => {
    const tool = await toolTaking(input);
    const keys = Object.fromEntries(Array.from({ length: 80_000 }, (_, index) => [`key${index}`, index]));
    expect(Object.keys((await tool.accepts({ ...keys, free: keys })).free)).toHaveLength(80_000);

    await tool.accepts({ free: nested(63) });
    const tooDeep = [{ free: nested(64) }, { free: nested(3000) }, { other: nested(3000) }];
    for (const sent of [...tooDeep, { sizes: `${'['.repeat(3000)}${']'.repeat(3000)}`, free: nested(64) }]) {
      expect(await tool.refuses(sent)).toBe('nested deeper than 64 levels (limits.inputDepth)');
    }
  });
});

describe('the message for a class', () => {
  class Item {
    @v.IsInt() @v.Min(1) quantity!: number;
  }
  class Order {
    @v.ValidateNested() @Type(() => Meta) m!: Meta;
    @v.IsOptional() @v.IsEmail() email?: string;
    @v.IsOptional() @v.ValidateNested({ each: true }) @Type(() => Item) items?: Item[];
    @v.IsOptional() @v.MaxLength(2, { each: true }) codes?: string[];
    @v.IsOptional() @v.IsUUID(4, { message: 'use the id from the listing' }) id?: string;
  }
  const m = { priority: 1 };

  it.each<[object | undefined, string]>([
    [undefined, 'm is required'],
    [{ m: [] }, 'm must be an object'],
    [{ m: null }, 'm must be an object'],
    [{ m, items: [[{ quantity: 1 }]] }, 'items[0] must be an object'],
    [{ m, items: 5 }, 'items[0] must be an object'],
    [{ m, codes: ['abc'] }, 'each value in codes must be shorter than or equal to 2 characters'],
    [{ m, id: 'x' }, 'id: use the id from the listing'],
    [{ m, email: '\ud800@example.com' }, 'email must be an email'],
  ])('for %j is "%s"', async (sent, message) => {
    expect(await (await toolTaking(Order)).refuses(sent)).toBe(message);
  });

  it('joins faults of shape and of rules, each once', async () => {
    const items = [...Array(7).fill({ quantity: 1 }), { quantity: 0 }, null];
    expect((await (await toolTaking(Order)).refuses({ m: { priority: 'x' }, email: 'no', items })).split('; ')).toEqual(
      [
        'm.priority must be an integer',
        'items[8] must be an object',
        'email must be an email',
        'items[7].quantity must not be less than 1',
      ],
    );
  });

  it('stays short when a long list breaks a rule, or a key is huge', async () => {
    const tool = await toolTaking(Order, { strictInput: true });
    expect((await tool.refuses({ m, items: Array(50_000).fill({ quantity: 0 }) })).split('; ')).toHaveLength(21);
    expect((await tool.refuses({ m, ['k'.repeat(100_000)]: 1 })).length).toBeLessThan(200);
  });
});
