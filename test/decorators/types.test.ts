import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { inCheckout } from '../support/paths.js';
import { typeCheck } from '../support/typescript.js';

const pathOf = (name: string) => inCheckout('test/decorators/cases', name);
const cases = readdirSync(pathOf('.'));
const sources = new Map(cases.map(pathOf).map((path) => [path, readFileSync(path, 'utf8')]));
const errorsIn = typeCheck('decorators', sources, { noUncheckedIndexedAccess: true, noImplicitOverride: true });

// A line under @ts-expect-error that compiles is itself an error, so this checks both directions.
it.each(cases)('compiles what fits its decorator in %s, and nothing else', (name) => {
  expect(errorsIn(pathOf(name))).toBe('');
});
