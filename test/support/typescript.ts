import { createRequire } from 'node:module';
import type TypeScript from 'typescript';
import { checkout } from './paths.js';

// An import would first scan all of the compiler's source for its exports.
const ts: typeof TypeScript = createRequire(import.meta.url)('typescript');

const OPTIONS = {
  target: 'ES2022',
  lib: ['ES2023'],
  module: 'NodeNext',
  types: ['node'],
  strict: true,
  isolatedModules: true,
  experimentalDecorators: true,
  emitDecoratorMetadata: true,
  skipLibCheck: true,
  noEmit: true,
  incremental: true,
};

/**
 * Checks these sources against the built declarations, as a user's project would. Gives a way to read the errors of
 * one file, or of all. Under `name` the compiler remembers which files it need not check again.
 */
export function typeCheck(name: string, sources: Map<string, string>, stricter: object = {}) {
  const given = { ...OPTIONS, ...stricter, tsBuildInfoFile: `.cache/${name}.tsbuildinfo` };
  const { options } = ts.convertCompilerOptionsFromJson(given, checkout);
  const host = ts.createIncrementalCompilerHost(options, {
    ...ts.sys,
    readFile: (path) => sources.get(path) ?? ts.sys.readFile(path),
  });
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeErrors;
  const program = ts.createIncrementalProgram({ rootNames: [...sources.keys()], options, host });
  const errors = [
    ...program.getOptionsDiagnostics(),
    ...program.getSyntacticDiagnostics(),
    ...program.getGlobalDiagnostics(),
    ...program.getSemanticDiagnostics(),
  ];
  program.emit();
  return (path?: string) =>
    ts.formatDiagnostics(
      errors.filter(({ file }) => !path || !file || file.fileName === path),
      host,
    );
}
