import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

export default defineConfig({
  root: path('..'),
  oxc: { decorator: { legacy: true, emitDecoratorMetadata: true } },
  resolve: {
    alias: [
      { find: /^ferrule$/, replacement: path('../src/index.ts') },
      { find: /^ferrule\/testing$/, replacement: path('../src/testing/index.ts') },
      { find: /^ferrule\/redis$/, replacement: path('../src/backend/redis/index.ts') },
    ],
  },
  // The timeouts catch a hang. They must not judge the speed of a busy machine.
  test: {
    include: ['{test,examples}/**/*.test.ts'],
    setupFiles: ['test/support/each-file.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
