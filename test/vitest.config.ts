import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { OPTIMISE_LATE } from './support/commands.js';
import { checkout, inCheckout, libraries } from './support/paths.js';

export default defineConfig({
  root: checkout,
  cacheDir: '.cache/vite',
  oxc: { decorator: { legacy: true, emitDecoratorMetadata: true } },
  resolve: {
    alias: libraries.map(({ specifier, source }) => ({ find: new RegExp(`^${specifier}$`), replacement: source })),
  },
  test: {
    include: ['{test,examples}/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: ['test/support/each-file.ts'],
    // Importing costs more than most files' tests, so files share a worker, and each undoes what it changes there.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    // Many tests wait for a child or a timer, and one more worker uses that time.
    maxWorkers: availableParallelism() + 1,
    execArgv: OPTIMISE_LATE,
    experimental: { fsModuleCache: true, fsModuleCachePath: inCheckout('.cache/modules') },
    // The timeouts catch a hang. They must not judge the speed of a busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
