import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { programOf, ts } from '../support/typescript.js';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

const cases = readdirSync(path('cases'));
const { compilerOptions } = ts.readConfigFile(path('../../tsconfig.json'), ts.sys.readFile).config;
const program = programOf(
  new Map(cases.map((name) => [path(`cases/${name}`), readFileSync(path(`cases/${name}`), 'utf8')])),
  {
    ...ts.convertCompilerOptionsFromJson(compilerOptions, path('../..')).options,
    rootDir: path('../..'),
    outDir: undefined,
    declaration: false,
    emitDeclarationOnly: false,
  },
);

// A line under @ts-expect-error that compiles is itself an error, so this checks both directions.
it.each(cases)('compiles what fits its decorator in %s, and nothing else', (name) => {
  const diagnostics = ts.getPreEmitDiagnostics(program, program.getSourceFile(path(`cases/${name}`)));
  expect(ts.formatDiagnostics(diagnostics, ts.createCompilerHost({}))).toBe('');
});
