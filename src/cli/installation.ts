import { readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

/** What the command reads of a copy's package.json. */
export interface Manifest {
  version: string;
  bin: { ferrule: string };
  files: string[];
  engines: Record<string, string>;
  peerDependencies: Record<string, string>;
  devDependencies: Record<string, string>;
}

const manifestIn = (folder: string) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as Manifest;

/** The folder of this copy of the package. */
export const ROOT = realpathSync(fileURLToPath(new URL('../..', import.meta.url)));

/** This copy's package.json. */
export const manifest = manifestIn(ROOT);

/**
 * The URL of the `ferrule` command in the copy of this package that a file imports, unless that is this copy. Two
 * copies do not recognise each other's services and errors, so only that one can run the file.
 */
export function otherCommandFor(file: string): string | undefined {
  let root;
  try {
    root = realpathSync(dirname(createRequire(realpathSync(resolve(file))).resolve('ferrule/package.json')));
  } catch {
    // Importing the file reports what is missing.
    return undefined;
  }
  return root === ROOT ? undefined : pathToFileURL(join(root, manifestIn(root).bin.ferrule)).href;
}
