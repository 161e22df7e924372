// What a built program needs to serve an OpenAPI document.
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { App } from '../../server/app.js';
import { type DocumentFlags, withoutHeaders } from '../document-flags.js';
import { documentModule } from '../document-module.js';
import { UsageError } from '../failure.js';
import { type Assets, placeOf, urlOfPlace } from './assets.js';

/** A document and the files that it refers to, which only reading it can tell. */
async function filesOf(document: URL, flags: DocumentFlags): Promise<Assets> {
  const assets: Assets = new Map();
  const module = documentModule(document, withoutHeaders(flags), (path) => assets.set(placeOf(path), path));
  const release = await new App(module, {}).lease();
  await release();
  const main = fileURLToPath(document);
  for (const [place, source] of assets)
    if (join(dirname(placeOf(main)), relative(dirname(main), source)) !== join(place))
      throw new UsageError(`${source} would lose its place beside the document. Build from a folder that holds both.`);
  return assets;
}

/** The code of a function that loads a document's module, and the files that go beside the program. */
export async function documentLoader(document: URL, { baseUrl, header, only, except }: DocumentFlags) {
  const flags = { baseUrl, header, only, except };
  const isFile = document.protocol === 'file:';
  const address = JSON.stringify(isFile ? urlOfPlace(placeOf(fileURLToPath(document))) : document.href);
  const maker = JSON.stringify(fileURLToPath(import.meta.resolve('#document-module')));
  const module = `(await import(${maker})).documentModule(new URL(${address}, import.meta.url), ${JSON.stringify(flags)})`;
  return {
    code: `async () => ({ default: ${module} })`,
    assets: isFile ? await filesOf(document, flags) : new Map<string, string>(),
  };
}
