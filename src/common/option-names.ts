import { isObject } from '../util/json.js';
import type { Problems } from './problems.js';

/**
 * Reports the options that nothing would read. Many runners check no types, and a misspelt `scopes` or `auth` would
 * leave a tool open.
 */
export function checkOptionNames(given: unknown, names: readonly string[], where: string, problems: Problems): void {
  const known = names.join(', ');
  if (!isObject(given)) return problems.add('BAD_OPTION', where, `takes its options as an object, with: ${known}.`);
  for (const [name, value] of Object.entries(given)) {
    if (value !== undefined && !names.includes(name))
      problems.add('BAD_OPTION', where, `has \`${name}\`, which would be ignored. Use only: ${known}.`);
  }
}
