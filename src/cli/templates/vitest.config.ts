import { defineConfig } from 'vitest/config';

export default defineConfig({
  // ferrule reads the types that these two settings record.
  oxc: { decorator: { legacy: true, emitDecoratorMetadata: true } },
  // Without this, a file that loads before ferrule would record none.
  test: { setupFiles: ['reflect-metadata'] },
  plugins: [
    {
      // The code that records a type has a branch that no test can take, so coverage is told to skip it.
      name: 'skip-metadata-in-coverage',
      transform: (code) => ({
        code: code.replaceAll('_decorateMetadata("design:', '/* v8 ignore next */ $&'),
        map: null,
      }),
    },
  ],
});
