import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The root of the repository. */
export const checkout = fileURLToPath(new URL('../..', import.meta.url));

/** The full path of a file that is named from the root of the repository. */
export const inCheckout = (...path: string[]) => join(checkout, ...path);

/** The entry points that users import, each with its source file. */
export const libraries = Object.entries<any>(JSON.parse(readFileSync(inCheckout('package.json'), 'utf8')).exports)
  .filter(([, entry]) => entry.default?.endsWith('index.js'))
  .map(([path, entry]) => ({
    specifier: `ferrule${path.slice(1)}`,
    source: inCheckout(entry.default.replace('dist', 'src').replace(/js$/, 'ts')),
  }));
