import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The root of the repository. */
export const checkout = fileURLToPath(new URL('../..', import.meta.url));

/** The full path of a file that is named from the root of the repository. */
export const inCheckout = (...path: string[]) => join(checkout, ...path);
