import { BootError, Token } from '../../index.js';

/** The options of `toolSearch`. */
export interface ToolSearchOptions {
  /** The names of the tools that stay listed. */
  pinned?: readonly string[];
  /** How many tools a search gives at most. By default 5. */
  limit?: number;
}

/** The options, with their defaults. */
export type SearchSettings = Required<ToolSearchOptions>;

/** What the module provides its settings as. */
export const SETTINGS = new Token<SearchSettings>('toolSearch options');

/** Throws a `BootError` for options that cannot work. */
export function settingsOf({ pinned = [], limit = 5, ...unknown }: ToolSearchOptions): SearchSettings {
  const faults = Object.keys(unknown).map(
    (name) => `has \`${name}\`, which would be ignored. Use only: pinned, limit.`,
  );
  if (!Array.isArray(pinned) || !pinned.every((name) => typeof name === 'string' && !name.includes('*')))
    faults.push("has a bad `pinned`. Give a list of whole names, such as ['board'].");
  if (!Number.isSafeInteger(limit) || limit < 1) faults.push(`has the limit ${limit}. Give a whole number, 1 or more.`);
  if (faults.length > 0)
    throw new BootError(faults.map((message) => ({ code: 'BAD_OPTION', where: 'toolSearch', message })));
  return { pinned, limit };
}
