import { defineConfig } from 'vitest/config';
import { checkout } from '../../../support/paths.js';

// This suite installs swagger-client, which is large, so `npm test` leaves it out.
export default defineConfig({
  root: checkout,
  oxc: { decorator: { legacy: true, emitDecoratorMetadata: true } },
  test: {
    include: ['test/features/openapi/examples/*.suite.ts'],
    setupFiles: ['test/support/each-file.ts'],
    testTimeout: 600_000,
  },
});
