import spawn from 'cross-spawn';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { UsageError } from '../failure.js';
import { manifest, ROOT } from '../installation.js';
import { print } from '../terminal.js';

const TEMPLATES = join(ROOT, 'src/cli/templates');
const PROGRAM = 'dist/app.mjs';
const LIBRARIES = ['class-transformer', 'class-validator', 'reflect-metadata', 'typedi'];
/** Vite is listed because Vitest also accepts an older one, which records no types. */
const TOOLS = ['@types/node', '@vitest/coverage-v8', 'rolldown', 'typescript', 'vite', 'vitest'];
const FIRST_TRY = {
  server: 'npx ferrule call app.ts greet name=Ada',
  app: 'npm run dev',
  proxy: 'npx ferrule check app.ts',
  agent: 'npx ferrule ask "npx ferrule run app.ts" "Hello"',
};

/** What a project with a view has besides. Its server boots only once the view is built. */
const FOR_VIEWS = {
  scripts: {
    dev: 'node --import ferrule/register dev.ts',
    view: 'vite build',
    prepare: 'vite build',
    ...Object.fromEntries(['start', 'build', 'test', 'coverage', 'check'].map((name) => [`pre${name}`, 'vite build'])),
    check: 'tsc && ferrule check app.ts --strict --start',
  },
  tools: ['@modelcontextprotocol/ext-apps', 'vite-plugin-singlefile'],
  /** Pinned, since dev.ts opens it by a link that a later release may read differently. */
  inspector: { '@modelcontextprotocol/inspector': '2.12.0' },
};

/** The options of `ferrule new`. */
export interface NewFlags {
  template: keyof typeof FIRST_TRY;
  install: boolean;
}

const asJson = (value: unknown) => `${JSON.stringify(value, undefined, 2)}\n`;
const pick = (versions: Record<string, string>, names: string[]) =>
  Object.fromEntries(names.map((name) => [name, versions[name]]));

function npm(args: string[], cwd: string, fix: string): void {
  const { error, status } = spawn.sync('npm', [...args, '--loglevel=error'], { cwd, stdio: ['ignore', 'ignore', 2] });
  if (status !== 0) throw new UsageError(`npm ${args[0] ?? ''} failed${error ? `: ${error.message}` : ''}. ${fix}`);
}

/**
 * Packs this copy of the package into a folder. A dependency on its own folder would be a link, through which the
 * project would load a second typedi and class-transformer.
 */
function packInto(folder: string): void {
  const copy = mkdtempSync(join(tmpdir(), 'ferrule-'));
  try {
    for (const path of [...manifest.files, 'LICENSE', 'README.md'].filter((name) => existsSync(join(ROOT, name))))
      cpSync(join(ROOT, path), join(copy, path), { recursive: true });
    // Packing would run `prepare`, which needs the sources.
    writeFileSync(join(copy, 'package.json'), asJson({ ...manifest, scripts: undefined }));
    npm(['pack'], copy, 'Check that npm is installed.');
    const tarball = `ferrule-${manifest.version}.tgz`;
    cpSync(join(copy, tarball), join(folder, tarball));
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}

function packageJson(name: string, template: NewFlags['template']): string {
  const views = template === 'app' ? FOR_VIEWS : undefined;
  return asJson({
    name,
    version: '0.1.0',
    type: 'module',
    engines: manifest.engines,
    bin: { [name]: PROGRAM },
    files: ['dist'],
    scripts: {
      start: 'ferrule run app.ts',
      build: `ferrule build app.ts --out ${PROGRAM}`,
      prepack: 'npm run build',
      test: 'vitest run',
      coverage: 'vitest run --coverage',
      check: 'tsc && ferrule check app.ts --strict',
      ...views?.scripts,
    },
    // The built program holds all that it imports, so whoever installs it needs none of these.
    devDependencies: {
      ...pick(manifest.peerDependencies, LIBRARIES),
      ferrule: `file:vendor/ferrule-${manifest.version}.tgz`,
      ...pick(manifest.devDependencies, [...TOOLS, ...(views?.tools ?? [])]),
      ...views?.inspector,
    },
  });
}

/** `ferrule new`. */
export function create(dir: string, { template, install }: NewFlags): void {
  const folder = resolve(dir);
  mkdirSync(folder, { recursive: true });
  if (readdirSync(folder).some((entry) => entry !== '.git'))
    throw new UsageError(`${dir} is not empty. Give a new or empty folder.`);
  const words = basename(folder)
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z\d]+/g);
  // A package named ferrule would import itself.
  const name = (words ?? ['app']).join('-').replace(/^ferrule$/, 'ferrule-app');

  packInto(join(folder, 'vendor'));
  for (const file of readdirSync(join(TEMPLATES, template), { recursive: true, encoding: 'utf8' })) {
    const source = join(TEMPLATES, template, file);
    if (statSync(source).isDirectory()) mkdirSync(join(folder, file));
    else writeFileSync(join(folder, file), readFileSync(source, 'utf8').replaceAll('my-app', name));
  }
  for (const file of ['tsconfig.json', 'vitest.config.ts']) cpSync(join(TEMPLATES, file), join(folder, file));
  writeFileSync(join(folder, 'package.json'), packageJson(name, template));
  writeFileSync(join(folder, '.gitignore'), 'coverage\ndist\nnode_modules\n');

  print(`Made ${dir} from the ${template} template.${install ? ' Installing its packages…' : ''}`);
  if (install) npm(['install', '--no-fund', '--no-audit'], folder, `Mend the cause, and run it again in ${dir}.`);
  const steps = [`cd ${/^[\w./-]+$/.test(dir) ? dir : `"${dir}"`}`, install ? [] : 'npm install', 'npm test'];
  print(['\nNext:', ...steps.flat(), FIRST_TRY[template]].join('\n  '));
}
