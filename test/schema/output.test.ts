import { Exclude, Expose, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import { Nullable } from 'ferrule';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { start } from '../support/apps.js';
import { textOf } from '../support/mcp-messages.js';
import { classWith, mistakesIn, moduleWith, toolGiving } from './probes.js';

class Author {
  @v.IsString() name!: string;
}

class Issue {
  @v.IsInt() @v.Min(1) id!: number;
  @v.IsString() serial!: string;
  @v.IsDate() opened!: Date;
  @v.IsOptional() @v.IsString() label?: string;
  @v.ValidateNested({ each: true }) @Type(() => Author) authors!: Author[];
}

const zodIssue = z.object({
  id: z.int().min(1),
  serial: z.string(),
  opened: z.date(),
  label: z
    .string()
    .nullish()
    .transform((label) => label ?? undefined)
    .pipe(z.string().optional()),
  authors: z.array(z.object({ name: z.string() })),
});

const jsonIssue = {
  type: 'object',
  properties: {
    id: { type: 'integer', minimum: 1 },
    serial: { type: 'string' },
    opened: { type: 'string', format: 'date-time' },
    label: { type: 'string' },
    authors: { type: 'array', items: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] } },
  },
  required: ['id', 'serial', 'opened', 'authors'],
};

class IssueEntity {
  id: unknown = 7n;
  serial = 2n ** 64n;
  opened = new Date(0);
  label = null;
  token = 'secret';
  self = this;
  get authors() {
    return [{ name: 'Ada', password: 'secret' }];
  }
}

const sent = { id: 7, serial: '18446744073709551616', opened: '1970-01-01T00:00:00.000Z', authors: [{ name: 'Ada' }] };

describe.each([
  ['a class', Issue],
  ['zod', zodIssue],
  ['a JSON Schema', jsonIssue],
])('output described by %s', (_name, output) => {
  it('is cut to the declared fields, as JSON', async () => {
    expect(await (await toolGiving(output)).sends(new IssueEntity())).toStrictEqual(sent);
  });

  it.each<[unknown, RegExp]>([
    [{ ...sent, opened: new Date(0), id: 0 }, /\bid\b/],
    [{ ...sent, opened: new Date(0), id: NaN }, /\bid\b/],
    [{ ...sent, opened: new Date(NaN) }, /\bopened\b/],
    [{ ...sent, opened: new Date(0), authors: [{ name: 'Ada' }, {}] }, /authors\[1\]\.name/],
    [undefined, /the output/],
    ['text', /the output/],
  ])('fails for %o, and the log names the method and the path', async (value, path) => {
    const logged = await (await toolGiving(output)).fails(value);
    expect(logged).toContain('Probe.probe');
    expect(logged).toMatch(path);
  });
});

describe('an output class', () => {
  it('describes a list, which a 2025 client gets inside an object', async () => {
    const modern = await toolGiving([Author], { protocolVersion: '2026-07-28' });
    expect(modern.schema.type).toBe('array');
    expect(await modern.sends([{ name: 'Ada', age: 36 }])).toEqual([{ name: 'Ada' }]);
    expect(await modern.fails([{ name: 'Ada' }, { name: 1 }])).toContain('[1].name must be a string');

    const old = await toolGiving([Author], { protocolVersion: '2025-11-25' });
    expect(old.schema.type).toBe('object');
    expect(Object.values(await old.sends([{ name: 'Ada' }]))).toEqual([[{ name: 'Ada' }]]);
  });

  it('may be recursive, in a wrapped list too, and meets a cycle with an error', async () => {
    class Tree {
      @v.ValidateNested({ each: true }) @Type(() => Tree) children!: Tree[];
    }
    const tool = await toolGiving([Tree], { protocolVersion: '2025-11-25' });
    const tree: Tree = { children: [{ children: [] }] };
    expect(Object.values(await tool.sends([tree]))).toEqual([[tree]]);
    tree.children.push(tree, tree);
    expect(await tool.fails([tree])).toContain('holds a cycle');
  });

  it('follows class-transformer on the way out', async () => {
    class Account {
      @Expose({ name: 'user_name' }) @v.IsString() userName!: string;
      @Exclude({ toPlainOnly: true }) @v.IsString() password!: string;
      @Transform(({ value }) => value.slice(-4), { toPlainOnly: true }) @v.MaxLength(4) card!: string;
      @Transform(() => 'wrong way', { toClassOnly: true }) @v.IsString() plan!: string;
      @Nullable() @v.IsString() team!: string | null;
      internal!: string;
      @v.IsString() get greeting(): string {
        return `Hello, ${this.userName}`;
      }
    }
    const fields = { userName: 'ada', password: 'p', card: '12345678', plan: 'pro', team: null, internal: 'x' };
    const tool = await toolGiving(Account);
    const expected = { user_name: 'ada', card: '5678', plan: 'pro', team: null, greeting: 'Hello, ada' };
    expect(await tool.sends(Object.assign(new Account(), fields))).toEqual(expected);
    expect(Object.keys(tool.schema.properties)).toEqual(Object.keys(expected));
  });

  it('tags a variant by its class', async () => {
    const discriminator = { property: 'kind', subTypes: [{ name: 'author', value: Author }] };
    const tool = await toolGiving(
      classWith({ by: [Object, v.ValidateNested(), Type(() => Object, { discriminator })] }),
    );
    const by = { kind: 'author', name: 'Ada' };
    expect(await tool.sends({ by: Object.assign(new Author(), { name: 'Ada' }) })).toEqual({ by });
    expect(await tool.sends({ by })).toEqual({ by });
    expect(await tool.fails({ by: { name: 'Ada' } })).toContain('by needs "kind"');
  });

  it('turns free-form data and value objects into JSON', async () => {
    const tool = await toolGiving(classWith({ free: [Object, v.IsObject()], link: [String, v.IsUrl()] }));
    const free = { n: 10n, at: new Date(0), gone: undefined, list: [NaN, new Set([1])], map: new Map([['a', 1]]) };
    expect(await tool.sends({ free, link: new URL('https://example.com/a') })).toEqual({
      free: { n: '10', at: '1970-01-01T00:00:00.000Z', list: [null, [1]], map: { a: 1 } },
      link: 'https://example.com/a',
    });
  });

  it('lists nothing that a client would hold against a valid value', async () => {
    const tool = await toolGiving(classWith({ email: [String, v.IsEmail()], mood: [String, v.Length(1, 1)] }));
    const value = { email: 'zoë@example.com', mood: '❤️' };
    expect(await tool.sends(value)).toEqual(value);
    expect(await tool.fails({ ...value, email: 'no' })).toContain('email must be an email');
  });

  it('names a getter that throws', async () => {
    const broken = Object.defineProperty({}, 'name', { get: () => JSON.parse('{') });
    expect(await (await toolGiving(Author)).fails(broken)).toContain('name could not be read');
  });

  it.each([[[]], [[Author, Author]], [[String]], [String]])('is refused at boot as %o', (output) => {
    expect(mistakesIn({ output })).toEqual(['BAD_SCHEMA Probe.probe']);
  });
});

describe('a result without a schema', () => {
  it('has its bigints as strings, and nothing as empty content', async () => {
    const results = [{ n: 10n }, undefined];
    const app = await start(moduleWith({}, () => results.shift()));
    const first = await app.callTool('probe', {});
    expect([textOf(first), first.structuredContent]).toEqual(['{"n":"10"}', { n: '10' }]);
    expect((await app.callTool('probe', {})).content).toEqual([]);
  });
});
