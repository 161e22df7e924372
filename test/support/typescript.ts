import { createRequire } from 'node:module';
import type TypeScript from 'typescript';

// An import would first scan all of the compiler's source for its exports.
export const ts: typeof TypeScript = createRequire(import.meta.url)('typescript');

/** A program whose imports of the package read the built declarations, as a user's do. */
export function programOf(sources: Map<string, string>, options: TypeScript.CompilerOptions) {
  const host = ts.createCompilerHost(options);
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeErrors;
  host.readFile = (path) => sources.get(path) ?? ts.sys.readFile(path);
  return ts.createProgram([...sources.keys()], options, host);
}
