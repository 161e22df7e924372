import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, parse, resolve } from 'node:path';
import { manifestFor, pack } from '../build/mcpb.js';
import { checkSkillLinks } from '../build/skill-links.js';
import { type DocumentFlags, isDownload } from '../document-flags.js';
import { Exit, UsageError } from '../failure.js';
import { manifest } from '../installation.js';
import { locate } from '../module-file.js';
import { print } from '../terminal.js';

/** The options of `ferrule build`. */
export interface BuildFlags extends DocumentFlags {
  out?: string;
  mcpb?: boolean;
}

function checkBundler(): void {
  try {
    import.meta.resolve('rolldown');
  } catch {
    const wanted = `rolldown@${manifest.peerDependencies.rolldown ?? ''}`;
    throw new UsageError(`build needs rolldown, which is not installed. Run \`npm install --save-dev "${wanted}"\`.`);
  }
}

/** `ferrule build`. */
export async function build(file: string, flags: BuildFlags): Promise<number> {
  const { out = `${parse(isDownload(file) ? new URL(file).pathname : locate(file)).name || 'api'}.mjs`, mcpb } = flags;
  if (!out.endsWith('.mjs'))
    throw new UsageError(`--out names the program, which is an ES module. Give a name that ends in .mjs, not ${out}.`);
  checkBundler();
  const { bundle } = await import('../build/bundle.js');
  const { copyAssets } = await import('../build/assets.js');

  const built = await bundle(file, flags);
  if ([...built.sources, ...built.assets.values()].includes(resolve(out)) || built.assets.has(basename(out)))
    throw new UsageError(`${out} is one of the module's own files. Give another --out.`);
  checkSkillLinks(built);
  const described = mcpb && (await manifestFor(file, flags, basename(out)));

  mkdirSync(dirname(out), { recursive: true });
  writeFileSync(out, built.code);
  chmodSync(out, 0o755);
  print([out, ...copyAssets(built.assets, dirname(out))].join('\n'));
  if (described) {
    const archive = out.replace(/mjs$/, 'mcpb');
    writeFileSync(archive, pack(described, basename(out), built));
    print(archive);
  }
  return Exit.ok;
}
