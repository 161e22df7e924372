import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { MessagePort } from 'node:worker_threads';
import { type DocumentFlags, isDocument, isDownload } from './document-flags.js';
import { UsageError } from './failure.js';
import { registerTypeScript } from './loader/register.js';
import { importModule, type ModuleFile } from './module-exports.js';

/** The full path of a file that is there to be imported, or to be read as a document. */
export function locate(file: string): string {
  const path = resolve(file);
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.isFile() && (/\.[cm]?[jt]s$/.test(path) || isDocument(path))) return path;
  const kind = found?.isFile() ? 'is no .ts, .js, .json or .yaml file' : 'is a folder';
  const cause = found ? kind : `does not exist in ${resolve('.')}`;
  throw new UsageError(`${file} ${cause}. Give the path of your module's file, or of an OpenAPI document.`);
}

/** The address of a `FILE`. */
export const addressOf = (file: string) => (isDownload(file) ? new URL(file) : pathToFileURL(locate(file)));

/** Imports a user's file from its source, or makes a document's module. `watcher` hears of each file that is loaded. */
export async function loadModuleFile(file: string, flags: DocumentFlags, watcher?: MessagePort): Promise<ModuleFile> {
  const address = addressOf(file);
  if (isDocument(file)) {
    const { documentModule } = await import('./document-module.js');
    return { module: documentModule(address, flags, (path) => watcher?.postMessage(path)), options: {} };
  }
  registerTypeScript(watcher);
  return importModule(file, () => import(address.href));
}
