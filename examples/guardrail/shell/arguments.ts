import { existsSync } from 'node:fs';
import { gitCallOf } from './git.js';
import { usesOf } from './texts.js';

/** Their operands are files, even those that do not exist yet. */
const FILE_PROGRAMS = new Set('cat chmod cp head ln ls mkdir mv rm rmdir stat tail tee touch wc'.split(' '));
const RUN_NOTHING = new Set([...FILE_PROGRAMS, ...'echo printf which type test ['.split(' ')]);

/** What stands before the path in `a:b`, `@file`, `{a,b}` and `file:///a`. */
const BEFORE_PATH = /file:\/\/|:(?!\/\/)|[=@,{}]/;
/** What stands before it in git's `HEAD:a` and `:(top)a`. */
const BEFORE_GIT_PATH = /:(?!\/)(?:\((?!exclude)[a-z,]*\))?/;

/** A device that stands for no file. */
export const STREAM = /^\/dev\/(null|stdin|stdout|stderr)$/;

/** What a program's arguments may name. */
export interface Named {
  /** The folders that it changes to first. */
  moves: string[];
  paths: string[];
  /** Words that may be paths, but may as well be none. */
  guesses: string[];
  /** Arguments that may be or hold a command. */
  passed: string[];
}

/** Every part of an argument that a program could take for a path, as in `--out=../x`, `-o../x` and `.env*`. */
function pathsIn(arg: string): string[] {
  const flags = /^-([a-z\d]{1,8})/i.exec(arg)?.[1] ?? '';
  const parts = [arg, ...arg.split('='), ...Array.from(flags, (_flag, at) => arg.slice(at + 2))];
  return parts.flatMap((part) => [part, part.replace(/(?<=[^/*])\*$/, '')]);
}

/** `/api/users` starts in no folder of this machine, so it is more likely a route or a pattern. */
function isRootless(path: string): boolean {
  const top = /^\/+[^/:,]+/.exec(path)?.[0];
  return top !== undefined && !/[*?[{]/.test(top) && !existsSync(top);
}

function sorted(program: string, args: string[], isPiped: boolean): Named {
  const uses = usesOf(program, args, isPiped);
  const unknown = args.filter((arg, at) => uses[at] === 'any' && !STREAM.test(arg));
  const unsure = args.filter((_arg, at) => uses[at] === 'unsure');
  const parts = unknown.flatMap(pathsIn);
  const inTrees = program.startsWith('git ') ? unknown.flatMap((arg) => arg.split(BEFORE_GIT_PATH)) : [];
  return {
    moves: [],
    paths: [...parts, ...inTrees].filter((path) => FILE_PROGRAMS.has(program) || !isRootless(path)),
    guesses: [
      ...parts,
      ...unknown.flatMap((arg) => arg.split(BEFORE_PATH)),
      ...unsure.flatMap((arg) => [...pathsIn(arg), ...arg.split(/[\s"]/)]),
    ].filter((guess) => !STREAM.test(guess)),
    passed: RUN_NOTHING.has(program) ? [] : args.filter((_arg, at) => uses[at] !== 'text'),
  };
}

/** Sorts a command's arguments. Only the system's own programs are known: `./grep` could be anything. */
export function namedBy([path = '', ...words]: string[], isPiped: boolean): Named {
  const program = path.replace(/^(\/usr)?\/bin\//, '');
  if (program !== 'git') return sorted(program, words, isPiped);
  const { moves, options, subcommand, args, isPlain } = gitCallOf(words);
  const [before, after] = [sorted(program, options, isPiped), sorted(`git ${subcommand}`, args, isPiped)];
  return {
    moves,
    paths: ['.', subcommand, ...before.paths, ...after.paths],
    guesses: [...before.guesses, ...after.guesses],
    passed: isPlain ? options : [...options, subcommand, ...after.passed],
  };
}
