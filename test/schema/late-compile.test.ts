import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { BootError, Catalog } from 'ferrule';
import { expect, test, vi } from 'vitest';
import { start } from '../support/apps.js';
import { textOf } from '../support/mcp-messages.js';

async function emptyApp() {
  const app = await start({ providers: [{ provide: Object, inject: [Catalog], useFactory: () => ({}) }] });
  const add = (name: string, input: any) => app.get(Catalog).add({ kind: 'tool', name, input, handler: () => 'ran' });
  return { app, add };
}

test('a plain JSON Schema is compiled once, at its first call', async () => {
  const { app, add } = await emptyApp();
  const compile = vi.spyOn(Ajv2020.prototype, 'compile');
  for (const name of ['a', 'b']) add(name, { type: 'object', properties: { n: { type: 'integer' } } });
  await app.listTools();
  expect(compile).not.toHaveBeenCalled();
  for (const n of [1, 2]) await app.callTool('a', { n });
  expect(compile).toHaveBeenCalledTimes(1);
});

test('a schema that cannot be compiled is still refused when it is added', async () => {
  const { app, add } = await emptyApp();
  const keyword = fc.constantFrom(
    ...'type enum const required pattern format minimum maxLength multipleOf uniqueItems title nullable'.split(' '),
    ...'$ref items not anyOf prefixItems properties additionalProperties'.split(' '),
  );
  const scalar = fc.constantFrom<unknown>(
    'string',
    'int',
    '(',
    '#/$defs/A',
    '#/$defs/B',
    'date',
    0,
    -1,
    1.5,
    true,
    null,
  );
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(keyword, tie('value'), { maxKeys: 2, noNullPrototype: true }),
    value: fc.oneof(
      { maxDepth: 2 },
      scalar,
      fc.array(scalar, { maxLength: 2 }),
      tie('schema'),
      fc.tuple(tie('schema')),
    ),
  }));
  const counts = { added: 0, refused: 0 };
  for (const [at, field] of fc.sample(schema, { seed: 16, numRuns: 400 }).entries()) {
    try {
      add(`t${at}`, { type: 'object', properties: { field }, $defs: { A: { type: 'string' } } });
    } catch (error) {
      expect(error).toBeInstanceOf(BootError);
      counts.refused++;
      continue;
    }
    counts.added++;
    expect(textOf(await app.callTool(`t${at}`, {})), JSON.stringify(field)).toBe('ran');
  }
  expect(Math.min(counts.added, counts.refused)).toBeGreaterThan(50);
});
