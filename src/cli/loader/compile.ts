import { type Options, transformFile } from '@swc/core';
import { relative } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { messageOf } from '../../common/errors.js';

/**
 * Every file runs as an ES module, so those that were written for CommonJS are given its globals, such as `require`.
 */
const COMMONJS_NAMES = {
  __dirname: 'import.meta.dirname',
  __filename: 'import.meta.filename',
  require: 'process.getBuiltinModule("node:module").createRequire(import.meta.url)',
};

const OPTIONS: Options = {
  swcrc: false,
  sourceMaps: 'inline',
  jsc: {
    target: 'es2022',
    parser: { syntax: 'typescript', decorators: true },
    transform: {
      legacyDecorator: true,
      decoratorMetadata: true,
      optimizer: { simplify: false, globals: { vars: COMMONJS_NAMES, envs: [] } },
    },
    keepClassNames: true,
    experimental: { keepImportAssertions: true },
  },
};

/** swc's error is a code frame, in which the line at fault is the first with a mark under it or beside it. */
function syntaxError(path: string, report: string): SyntaxError {
  const cause = /^\s*[x×] (.*)/m.exec(report)?.[1] ?? report.trim().split('\n', 1).join('');
  const marked = /^ *(\d+) [|│](?: [,╭][-─]|.*\n +[:·] )/m.exec(report) ?? /\[.*:(\d+):\d+\]/.exec(report);
  const where = [relative('.', path), marked?.[1]].filter(Boolean).join(':');
  const error = new SyntaxError(`${where}: ${cause.replace(/\.$/, '')}. Mend the syntax there.`);
  return Object.assign(error, { code: 'ERR_TYPESCRIPT_SYNTAX', stack: `SyntaxError: ${error.message}` });
}

/** A TypeScript file as an ES module, with its decorators' metadata and a source map. */
export async function compile(path: string): Promise<string> {
  try {
    return (await transformFile(path, OPTIONS)).code;
  } catch (error) {
    const report = stripVTControlCharacters(messageOf(error));
    throw report.includes('Syntax Error') ? syntaxError(path, report) : error;
  }
}
