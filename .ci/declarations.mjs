// Checks the source and puts its declarations in dist. They are built elsewhere, since each build empties dist.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';

const BUILT = '.cache/declarations';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
// The trace page's script has a browser's globals, and so a project of its own.
const projects = ['.ci/tsconfig.declarations.json', 'src/cli/viewer/browser'];
const { status } = spawnSync(process.execPath, [tsc, '--build', ...projects], {
  stdio: 'inherit',
});
if (status !== 0) process.exit(1);

// The compiler leaves behind the declarations of a file that was deleted.
const hasSource = (path) => path.endsWith('.d.ts') && existsSync(join('src', path.replace(/\.d\.ts$/, '.ts')));
for (const path of readdirSync(BUILT, { recursive: true }).filter(hasSource))
  cpSync(join(BUILT, path), join('dist', path));

// CommonJS gets the same declarations, since a second set would make each class two types that do not fit each other.
for (const entry of Object.values(JSON.parse(readFileSync('package.json', 'utf8')).exports).filter(
  (entry) => entry.require,
))
  writeFileSync(
    entry.require.types,
    `// @ts-ignore Under node16, TypeScript does not know that Node can require an ES module.\nexport * from './${basename(entry.default)}';\n`,
  );
