import { basename, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { build, type BundleError, type Plugin, type RolldownLog } from 'rolldown';
import { type DocumentFlags, isDocument } from '../document-flags.js';
import { UsageError } from '../failure.js';
import { aliasOf } from '../loader/sources.js';
import { addressOf, locate } from '../module-file.js';
import { note } from '../terminal.js';
import { type Assets, collectAssets, isInstalled } from './assets.js';
import { documentLoader } from './document.js';
import { quickStart } from './quick-start.js';

const START = '\0start';

/** A module and all that it imports, as one program. */
export interface Bundle {
  code: string;
  /** The paths of the files that it was made from. */
  sources: string[];
  assets: Assets;
}

/** The user's file is imported late, so that stdout is claimed and the arguments are checked before it runs. */
function start(name: string, loader: string): Plugin {
  const launcher = fileURLToPath(import.meta.resolve('#launcher'));
  const code = `import { launch } from ${JSON.stringify(launcher)};
await launch(${JSON.stringify(name)}, ${loader});`;
  return {
    name: 'start',
    resolveId: { filter: { id: /^\0start$/ }, handler: () => START },
    load: { filter: { id: /^\0start$/ }, handler: () => code },
  };
}

/** Resolves tsconfig's `paths` as the loader does. */
const aliases: Plugin = {
  name: 'aliases',
  async resolveId(name, importer = '', { kind }) {
    if (!/\.[cm]?ts$/.test(importer)) return null;
    const found = await this.resolve(name, importer, { kind });
    const alias = found ? undefined : aliasOf(name, importer);
    return alias ? fileURLToPath(alias) : found;
  },
};

const addons: Plugin = {
  name: 'addons',
  load: {
    filter: { id: /\.node$/ },
    handler(id) {
      throw new UsageError(`${relative('.', id)} is a native addon, which one file cannot hold. Compile with tsc.`);
    },
  },
};

/** The bundler's report is a code frame, whose first line has the cause. */
function describe({ code, message, id = '', loc, exporter = '' }: RolldownLog): string {
  const where = id && `${relative('.', id)}${loc ? `:${loc.line}` : ''}: `;
  if (code === 'UNRESOLVED_IMPORT') return `${where}${exporter} was not found. Install it, or correct the path.`;
  const cause = (stripVTControlCharacters(message).split('\n', 1)[0] ?? '').replace(/^\[\w+\] /, '');
  return code === 'MISSING_EXPORT' ? `${where}${cause} If it is a type, import it with \`type\`.` : where + cause;
}

/** Links a module's file or a document, its packages and the launcher into one program. */
export async function bundle(file: string, flags: DocumentFlags): Promise<Bundle> {
  const { code, assets } = isDocument(file)
    ? await documentLoader(addressOf(file), flags)
    : { code: `() => import(${JSON.stringify(locate(file))})`, assets: new Map<string, string>() };
  const unresolved: RolldownLog[] = [];
  const { output } = await build({
    input: START,
    platform: 'node',
    // A file is compiled as `ferrule run` compiles it, whatever its tsconfig.json says.
    tsconfig: false,
    transform: {
      target: 'es2022',
      decorator: { legacy: true, emitDecoratorMetadata: true },
      define: { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' },
    },
    plugins: [start(basename(file), code), aliases, addons, quickStart, collectAssets(assets)],
    onLog(_level, log) {
      if (log.code === 'UNRESOLVED_IMPORT') unresolved.push(log);
    },
    write: false,
    // Most of the modules are never run, so the engine should not compile them ahead.
    optimization: { pifeForModuleWrappers: false },
    output: {
      format: 'esm',
      codeSplitting: false,
      keepNames: true,
      comments: { legal: true, annotation: false, jsdoc: false },
      postBanner: '#!/usr/bin/env node',
    },
  }).catch((error: unknown) => {
    const [first] = (error as BundleError).errors ?? [];
    throw first && !(first instanceof UsageError) ? new UsageError(describe(first)) : (first ?? error);
  });

  const missing = unresolved.find(({ id = '' }) => !isInstalled(id));
  if (missing) throw new UsageError(describe(missing));
  // Packages often name others that only some of their features need.
  for (const log of unresolved) note(`warning: ${describe(log)}`);
  return { code: output[0].code, sources: output[0].moduleIds, assets };
}
