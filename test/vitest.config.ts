import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

export default defineConfig({
  root: path('..'),
  oxc: { decorator: { legacy: true, emitDecoratorMetadata: true } },
  resolve: {
    alias: [
      { find: /^ferrule$/, replacement: path('../src/index.ts') },
      { find: /^ferrule\/(testing|redis)$/, replacement: path('../src/$1/index.ts') },
    ],
  },
  test: { include: ['{test,examples}/**/*.test.ts'], testTimeout: 30_000, hookTimeout: 30_000 },
});
