import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { cleanUp } from './clean-up.js';

/** A folder with these files in it, which lasts as long as the test. */
export function folderWith(files: Record<string, string | Uint8Array> = {}, prefix = 'ferrule-test-'): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), prefix)));
  cleanUp(() => rmSync(folder, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}
