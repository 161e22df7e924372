// Links the source into a few files. Node takes about a millisecond to load a module, and the core has over a hundred.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { build } from 'rolldown';

const library = Object.values(JSON.parse(readFileSync('package.json', 'utf8')).exports).flatMap(
  (entry) => /^\.\/dist\/(.*index)\.js$/.exec(entry.default)?.[1] ?? [],
);
const commandLine = [
  'cli/bin',
  'cli/build/launcher',
  'cli/document-module',
  'cli/register',
  'cli/loader/hooks',
  'cli/watch/child',
];

/** The dependencies that have no CommonJS build, each with its licence file. */
const ESM_ONLY = {
  '@agentclientprotocol/sdk': 'LICENSE',
  jose: 'LICENSE.md',
  stemmer: 'license',
  'string-argv': 'LICENSE',
};

function link(entries, inlined, output) {
  const isInlined = (id) => ['@oxc-project', ...inlined].some((name) => `${id}/`.startsWith(`${name}/`));
  return build({
    input: Object.fromEntries(entries.map((path) => [path, `src/${path}.ts`])),
    platform: 'node',
    external: (id, importer) => importer !== undefined && !id.startsWith('.') && !isAbsolute(id) && !isInlined(id),
    output: {
      minifyInternalExports: false,
      codeSplitting: {
        // Each group also takes what it imports, but not what it loads late.
        groups: [
          { name: 'api', test: /src[\\/]((util|api|common)[\\/]|transport[\\/]stdio)/, priority: 1 },
          { name: 'core', test: /src[\\/](decorators[\\/]|server[\\/](?!http-host|acp-host|public-pages|in-memory))/ },
        ],
      },
      ...output,
    },
  });
}

rmSync('dist', { recursive: true, force: true });
await link([...library, ...commandLine], [], {
  dir: 'dist',
  // As deep as src/cli, so that a path from import.meta.url means the same in both.
  chunkFileNames: 'parts/[name].js',
});

// The script of the trace page, which `ferrule trace` writes into each page.
await build({
  input: 'src/cli/viewer/browser/main.ts',
  platform: 'browser',
  output: {
    file: 'dist/cli/viewer/page.js',
    minify: true,
    postBanner: `/*! Contains jsdiff.\n${readFileSync('node_modules/diff/LICENSE', 'utf8')}*/`,
  },
});

// A bundler follows `require` through these to the ES modules, so an app that also uses `import` has one copy.
for (const path of library) writeFileSync(`dist/${path}.cjs`, `module.exports = require('./${basename(path)}.js');\n`);

// Node runs `--require` again in the loader's own thread, which has no parent port and cannot register a loader.
writeFileSync(
  'dist/cli/register.cjs',
  `const { isMainThread, parentPort } = require('node:worker_threads');
if (isMainThread || parentPort) require('./register.js');\n`,
);

// jest can neither require an ES module nor run `import()`, so it gets a build of its own. `exports` picks it by
// `node-addons`, which jest sets and bundlers do not. Node and Bun set it too, so `module-sync` and `bun` come first.
await link(library, Object.keys(ESM_ONLY), {
  dir: 'dist/cjs',
  format: 'cjs',
  strict: true,
  dynamicImportInCjs: false,
  entryFileNames: '[name].cjs',
  chunkFileNames: 'parts/[name].cjs',
});
for (const [name, file] of Object.entries(ESM_ONLY))
  cpSync(`node_modules/${name}/${file}`, `dist/cjs/licenses/${name}`);
