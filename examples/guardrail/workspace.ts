import { readlink } from 'node:fs/promises';
import { isAbsolute, join, parse, relative, resolve, sep } from 'node:path';
import { Service, Session } from 'ferrule';
import { Files } from './files.js';
import { Rules } from './rules.js';

/** Linux's own limit, as is that on links. */
export const MAX_PATH = 4096;
const MAX_LINKS = 40;

const NOT_A_LINK = new Set(['EINVAL', 'ENOENT', 'ENOTDIR', 'ENAMETOOLONG']);
const SEPARATOR = sep === '/' ? '/' : /[\\/]/;

/**
 * Where opening an absolute path would land. `realpath` fails on a link whose target is missing,
 * yet a write through that link creates the target.
 */
async function destinationOf(path: string): Promise<string> {
  let here = '';
  const ahead: string[] = [];
  const turnTo = (route: string) => {
    const { root } = parse(route);
    if (root) here = root;
    ahead.push(...route.slice(root.length).split(SEPARATOR).reverse());
  };
  turnTo(path);
  for (let links = 0; ahead.length > 0;) {
    const step = join(here, ahead.pop() ?? '');
    const target = await readlink(step).catch((error: unknown) => {
      if (!NOT_A_LINK.has((error as NodeJS.ErrnoException).code ?? '')) throw error;
    });
    if (target === undefined) here = step;
    else if (++links <= MAX_LINKS) turnTo(target);
    else throw new Error(`${path} leads through more than ${MAX_LINKS} links`);
  }
  return here;
}

/** The names that lead from a folder down to a path, if the path is in it. */
function namesBelow(folder: string, path: string): string[] | undefined {
  const route = relative(folder, path);
  const names = route.split(sep);
  return names[0] === '..' || isAbsolute(route) ? undefined : names;
}

/** What a glob for one name matches, or a little more. One such as `*` or `*.*` aims at no name, and gives nothing. */
function matcherOf(glob: string): RegExp | undefined {
  if (!/[*?[]/.test(glob) || !/^\.|\w/.test(glob)) return undefined;
  const source = glob
    .replace(/\[[^[\]]+\]/g, '?')
    .replace(/[^\w*?]/g, '\\$&')
    .replace(/[*?]+/g, (signs) => (signs.includes('*') ? '.*' : '.'.repeat(signs.length)));
  return new RegExp(`^${source}$`, 'i');
}

/** The part of the disk that one session's agent may touch. */
@Service({ scope: 'session' })
export class Workspace {
  constructor(
    private readonly session: Session,
    private readonly rules: Rules,
    private readonly files: Files,
  ) {}

  /** Why one of the paths is out of bounds, if one is. A relative path is, unless there is a folder to start `from`. */
  async objectionTo(paths: Iterable<string>, from?: string): Promise<string | undefined> {
    const roots = await Promise.all(this.session.workspace.filter(isAbsolute).map(destinationOf));
    const { auditLog, rules = auditLog } = this.files;
    const ownFiles = await Promise.all([auditLog, rules].map(destinationOf));

    for (const path of paths) {
      const whole = from === undefined || isAbsolute(path) ? path : from + sep + path;
      if (whole.length > MAX_PATH) return `a path is longer than ${MAX_PATH} characters`;
      if (!isAbsolute(whole)) return `${path} is not an absolute path`;
      // The system follows the link in `link/..`, but an editor that tidies the path first does not.
      for (const reading of new Set([whole, resolve(whole)])) {
        const destination = await destinationOf(reading);
        const names = roots.map((root) => namesBelow(root, destination)).find(Boolean);
        if (!names) return `${path} is outside the workspace`;
        if (names.some((name) => this.#isHidden(name))) return `${path} is hidden by a rule`;
        if (ownFiles.some((file) => file.toLowerCase() === destination.toLowerCase()))
          return `${path} belongs to the guardrail`;
      }
    }
    return undefined;
  }

  /** Whether a program that takes the word for a glob, such as `.e*`, would find a hidden name by it. */
  mayMatchHidden(word: string): boolean {
    const matchers = word.split(SEPARATOR).flatMap((glob) => matcherOf(glob) ?? []);
    return matchers.some((matcher) => this.rules.hidden.some((hidden) => matcher.test(hidden)));
  }

  /** Letter case is ignored, as it is by the disks of macOS and Windows. */
  #isHidden(name: string): boolean {
    return this.rules.hidden.some((hidden) => `${name}.`.toLowerCase().startsWith(`${hidden}.`.toLowerCase()));
  }
}
