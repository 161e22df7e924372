// Each rule about imports must be able to fail. The real configuration lints a small tree in a temporary folder.
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ESLint } from 'eslint';
import { afterAll, beforeAll, expect, test } from 'vitest';

const CYCLE = 'Dependency cycle';
const CORE = 'The core must work without its features';
const EXAMPLE = "An example imports 'ferrule'";
const value = (from: string) => `import { b } from '${from}.js';\nexport const a = () => b;`;
const type = (from: string) => `import type { B } from '${from}.js';\nexport type A = B;`;
const dynamic = (from: string) => `export const a = () => import('${from}.js');`;

/** Each file, its text, and what is reported in it. */
const FILES: [path: string, text: string, complaint?: string][] = [
  ['src/util/one.ts', value('./two'), CYCLE],
  ['src/util/two.ts', value('./three'), CYCLE],
  ['src/util/three.ts', "export { a } from './one.js';", CYCLE],
  ['src/util/effect.ts', "import './affected.js';", CYCLE],
  ['src/util/affected.ts', value('./effect'), CYCLE],
  ['src/util/by-type.ts', type('./typed')],
  ['src/util/typed.ts', value('./by-type')],
  ['src/util/late.ts', dynamic('./early')],
  ['src/util/early.ts', value('./late')],

  ['src/features/tasks/b.ts', 'export const b = 1;'],
  ['src/mcp/value.ts', value('../features/tasks/b'), CORE],
  ['src/mcp/deep/type.ts', type('../../features/tasks/b'), CORE],
  ['src/mcp/dynamic.ts', dynamic('../features/tasks/b'), CORE],
  ['src/mcp/inline.ts', "export type A = import('../features/tasks/b.js').B;", 'Use `import type`'],
  ['src/unlisted/value.ts', value('../features/tasks/b'), CORE],
  ['src/server/b.ts', value('../features/tasks/b')],
  ['src/testing/b.ts', value('../features/tasks/b')],
  ['src/cli/b.ts', value('../features/tasks/b')],
  ['src/index.ts', value('./features/tasks/b')],
  ['src/rpc/down.ts', dynamic('../server/b'), 'Imports point up'],

  ['src/features/mount/other.ts', type('../tasks/b'), 'A feature must work without the others'],
  ['src/features/tasks/deep/own.ts', value('../b')],

  ['examples/notes/private.ts', value('../../src/index'), EXAMPLE],
  ['examples/notes/built.ts', dynamic('../../dist/parts/core'), EXAMPLE],
  ['examples/notes/public.ts', "export { Tool } from 'ferrule';"],
];

const folder = realpathSync(mkdtempSync(join(tmpdir(), 'ferrule-lint-')));
const reported = new Map<string, string[]>();

beforeAll(async () => {
  const root = fileURLToPath(new URL('..', import.meta.url));
  for (const path of ['.eslintrc.cjs', '.ci/eslint.config.mjs']) cpSync(join(root, path), join(folder, path));
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'), 'junction');
  for (const [path, text] of FILES) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  const eslint = new ESLint({
    cwd: folder,
    overrideConfigFile: join(folder, '.ci/eslint.config.mjs'),
    // These rules need no types, which are slow to work out.
    overrideConfig: { languageOptions: { parserOptions: { projectService: false } } },
    ruleFilter: ({ ruleId }) => !ruleId.startsWith('@typescript-eslint/'),
  });
  for (const { filePath, messages } of await eslint.lintFiles(['src', 'examples']))
    reported.set(
      relative(folder, filePath),
      messages.map(({ message }) => message),
    );
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test.each(FILES)('%s', (path, _text, complaint) => {
  expect(reported.get(path)).toEqual(complaint ? [expect.stringContaining(complaint)] : []);
});
