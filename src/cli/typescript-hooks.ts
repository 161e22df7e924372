import { transformFile } from '@swc/core';
import type { LoadHook, ResolveHook } from 'node:module';
import { fileURLToPath } from 'node:url';

const TYPESCRIPT = /^file:.*\.m?ts$/;

/** TypeScript files import each other by the names that they will have once built. */
export const resolve: ResolveHook = async (specifier, context, next) => {
  try {
    return await next(specifier, context);
  } catch (error) {
    const isSibling = specifier.startsWith('.') && TYPESCRIPT.test(context.parentURL ?? '');
    if (!isSibling) throw error;
    return Promise.resolve(next(specifier.replace(/\.(m?)js$/, '.$1ts'), context)).catch(() =>
      Promise.reject(error as Error),
    );
  }
};

/** Compiles a TypeScript file as it is imported. */
export const load: LoadHook = async (url, context, next) => {
  if (!TYPESCRIPT.test(url)) return next(url, context);
  const { code } = await transformFile(fileURLToPath(url), {
    swcrc: false,
    sourceMaps: 'inline',
    jsc: {
      target: 'es2022',
      parser: { syntax: 'typescript', decorators: true },
      transform: { legacyDecorator: true, decoratorMetadata: true },
      keepClassNames: true,
    },
  });
  return { format: 'module', source: code, shortCircuit: true };
};
