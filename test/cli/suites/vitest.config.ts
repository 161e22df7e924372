import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

// These suites install packages or drive a browser, so `npm test` leaves them out.
export default defineConfig({
  root: fileURLToPath(new URL('../../..', import.meta.url)),
  test: {
    include: ['test/cli/suites/*.suite.ts'],
    setupFiles: ['test/support/each-file.ts'],
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
