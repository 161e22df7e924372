import { Catalog, type Class, defineModule, Discovery } from '../../index.js';
import { checkOptions, type OpenApiOptions } from './options.js';
import { addTools } from './tools.js';

export type { OpenApiOptions };

/** A module for `imports`, which serves each operation of an OpenAPI document as a tool. */
export function openapi(options: OpenApiOptions): Class {
  checkOptions(options);
  // Each document has a class of its own, so that one does not replace another. Warnings bear its name.
  class OpenApi {
    constructor(readonly toolNames: string[]) {}
  }
  const useFactory = async (catalog: Catalog, discovery: Discovery) =>
    new OpenApi(await addTools(options, catalog, discovery));
  return defineModule({ providers: [{ provide: OpenApi, inject: [Catalog, Discovery], useFactory }] });
}
