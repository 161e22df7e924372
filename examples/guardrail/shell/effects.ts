import { isAbsolute, resolve, sep } from 'node:path';

/** A folder that a command may run in. */
export interface Folder {
  path: string;
  /** The command runs here only if a `cd` before it has failed. */
  isFallback?: boolean;
}

/** A variable that is set for a command. */
export interface Variable {
  name: string;
  value: string;
}

/** One program with its arguments. */
export interface Run {
  words: string[];
  /**
   * - `own`: a program that does its own work.
   * - `glue`: such as `cd`, `set -e` or `sh -c`, whose whole effect is listed beside it. It needs no rule.
   * - `runner`: such as `sudo` or `xargs`, which can do anything, so a rule for its name alone cannot allow it.
   * - `guess`: what a runner seems to run. It can only be denied.
   */
  role: 'own' | 'glue' | 'runner' | 'guess';
  /** The arguments that may be or hold another command. */
  passed: string[];
}

/** All that a command line would do, as far as its text tells. */
export class Effects {
  readonly runs: Run[] = [];
  readonly variables: Variable[] = [];
  /** Words that name files, and `guesses` that may, by the folder that they start from. */
  readonly paths = new Map<string, { names: Set<string>; guesses: Set<string>; from: Folder }>();
  /** What its redirections do to files. */
  readonly kinds = new Set<'read' | 'edit'>();
  /** The parts whose effect the text does not tell. */
  readonly doubts: string[] = [];

  addPaths(names: string[], folders: Folder[], guesses: string[] = []): void {
    for (const from of folders) {
      const key = JSON.stringify(from);
      const group = this.paths.get(key) ?? { names: new Set<string>(), guesses: new Set<string>(), from };
      for (const name of names) group.names.add(name);
      for (const guess of guesses) group.guesses.add(guess);
      this.paths.set(key, group);
    }
  }
}

/** The folders of all the lists, each once. */
export function anyOf(...lists: Folder[][]): Folder[] {
  const byPath = new Map<string, Folder>();
  for (const folder of lists.flat())
    if (!byPath.has(folder.path) || !folder.isFallback) byPath.set(folder.path, folder);
  return [...byPath.values()];
}

/** The same folders, as where the shell stays when a `cd` fails. */
export const asFallbacks = (folders: Folder[]): Folder[] => folders.map(({ path }) => ({ path, isFallback: true }));

/** Where `cd` leads. A shell takes `link/..` by its letters at first, and through the link if that fails. */
export function foldersAfterCd(target: string, folders: Folder[]): Folder[] {
  const reached = folders.flatMap((folder) => {
    const throughLinks = isAbsolute(target) ? target : folder.path + sep + target;
    const paths = [resolve(throughLinks), ...(target.split('/').includes('..') ? [throughLinks] : [])];
    return paths.map((path) => ({ ...folder, path }));
  });
  return anyOf(reached);
}
