import { defineConfig } from 'vitest/config';

// ferrule reads the types that these two settings record.
export default defineConfig({ oxc: { decorator: { legacy: true, emitDecoratorMetadata: true } } });
