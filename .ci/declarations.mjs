// Checks the source and puts its declarations in dist. They are built elsewhere, since each build empties dist.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

const BUILT = '.cache/declarations';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const { status } = spawnSync(process.execPath, [tsc, '--build', '.ci/tsconfig.declarations.json'], {
  stdio: 'inherit',
});
if (status !== 0) process.exit(1);

// The compiler leaves behind the declarations of a file that was deleted.
const hasSource = (path) => path.endsWith('.d.ts') && existsSync(join('src', path.replace(/\.d\.ts$/, '.ts')));
for (const path of readdirSync(BUILT, { recursive: true }).filter(hasSource))
  cpSync(join(BUILT, path), join('dist', path));
