import type { Ajv, Options } from 'ajv';
import type * as transformer from 'class-transformer';
import type * as validator from 'class-validator';

type AjvClass = new (options: Options) => Ajv;

export function classTransformer(): typeof transformer;
/** From the copy that a user's `import` gives. `ferrule build` takes nothing else of the library for it. */
export function isStringRule(): typeof validator.IsString;
export function validatorStorage(): Pick<typeof validator, 'getMetadataStorage'>;
export function validatorUtils(): unknown;
export function validatorExecutor(): unknown;
export function ajv07(): AjvClass;
export function ajv2020(): AjvClass;
export function ajvFormats(): (ajv: Ajv) => void;
export function acpSchemaV1(): { $defs: object };
export function acpSchemaV2(): { $defs: object };

/** This file's path, unless it is in a bundle. */
export const installedAt: string | undefined;
/** The CommonJS modules that are loaded, by path. */
export function moduleCache(): Record<string, { exports: unknown } | undefined> | undefined;
