import type { Class } from '../../index.js';
import { openapiModule } from './module.js';
import type { OpenApiOptions } from './options.js';

export type { OpenApiOptions };

/** A module for `imports`, which serves each operation of an OpenAPI document as a tool. */
export function openapi(options: OpenApiOptions): Class {
  return openapiModule(options);
}
