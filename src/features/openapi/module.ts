import { Catalog, type Class, defineModule, Discovery } from '../../index.js';
import { Document } from './document.js';
import { checkOptions, type OpenApiOptions } from './options.js';
import { addTools } from './tools.js';

/** The module for a document. `onRead` hears of each of the document's files, just before it is read. */
export function openapiModule(options: OpenApiOptions, onRead?: (url: URL) => void): Class {
  checkOptions(options);
  // Each document has a class of its own, so that one does not replace another. Warnings bear its name.
  class OpenApi {
    constructor(readonly toolNames: string[]) {}
  }
  const useFactory = async (catalog: Catalog, discovery: Discovery) =>
    new OpenApi(await addTools(await Document.open(options, onRead), options, catalog, discovery));
  return defineModule({ providers: [{ provide: OpenApi, inject: [Catalog, Discovery], useFactory }] });
}
