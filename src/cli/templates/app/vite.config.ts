import { defineConfig } from 'vite';
import { viteSingleFile } from 'vite-plugin-singlefile';

// A host gets the page alone, so its scripts and styles go inside it.
export default defineConfig({
  root: 'view',
  logLevel: 'warn',
  plugins: [viteSingleFile()],
  // The server may read the page while it is being rebuilt.
  build: { emptyOutDir: false, modulePreload: false },
});
