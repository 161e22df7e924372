// Which files on disk belong to which skill. Nothing here reads a file.
import { readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { MANIFEST } from './protocol.js';

/** The most files, and the most bytes, that every host must accept in one skill. */
const [MAX_FILES, MAX_BYTES] = [512, 16 * 2 ** 20];

/** What systems and tools leave in a folder. Hidden files may hold secrets. */
const LEFT_OUT = /^(\..*|node_modules|__pycache__|__MACOSX|Thumbs\.db|desktop\.ini)$/is;
const MISNAMED_MANIFEST = /^skill\.md(\.txt)?$/i;

/** What is reported of a link to something that is not the skill's. */
export const LINK_LEADS_OUT = "is a link that leads out of its skill's folder. Put a copy in its place.";

/** Takes a file's or a folder's place on disk, and then the cause and the fix. */
export type Report = (where: string, message: string) => void;

/** A file or a folder. */
export interface Place {
  /** What follows `skill://` in its URI, unescaped. */
  readonly path: string;
  /** Its place on disk, as the author knows it. */
  readonly where: string;
  /** The same, with every link resolved. */
  readonly real: string;
}

/** A folder with a SKILL.md. */
export interface SkillFolder extends Place {
  /** All the files under it, with those of any skills inside it. */
  readonly files: Place[];
  bytes: number;
}

const isWithin = (folder: string, path: string) => `${path}${sep}`.startsWith(join(folder, sep));
const isTooLarge = ({ files, bytes }: SkillFolder) => files.length > MAX_FILES || bytes > MAX_BYTES;

/** Runs some work on a file, and reports what the system says against it. */
export function reading<T>(where: string, report: Report, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    report(where, code === 'ENOENT' ? 'does not exist. Mend the path or the link.' : `cannot be read: ${message}`);
    return undefined;
  }
}

/** The skills in and under a folder, each before those inside it. */
export function findSkills(root: string, report: Report): SkillFolder[] {
  const found: SkillFolder[] = [];

  /** `above` has the real paths of the folders on the way here, and `within` the skills among them. */
  function visitFolder(folder: Place, above: readonly string[], within: readonly SkillFolder[]): void {
    const { where, real } = folder;
    if (above.includes(real)) return report(where, 'is a link to a folder that holds it. Remove the link.');
    const names = (reading(where, report, () => readdirSync(real)) ?? []).filter((name) => !LEFT_OUT.test(name)).sort();
    let { path } = folder;
    if (names.includes(MANIFEST)) {
      path ||= basename(where);
      const skill = { ...folder, path, files: [], bytes: 0 };
      found.push(skill);
      within = [...within, skill];
    }
    for (const name of names) {
      if (within.some(isTooLarge)) return;
      visit(path ? `${path}/${name}` : name, join(where, name), [...above, real], within);
    }
  }

  function visit(path: string, where: string, above: readonly string[], within: readonly SkillFolder[]): void {
    const real = reading(where, report, () => realpathSync(where));
    const stats = real && reading(where, report, () => statSync(real));
    if (!real || !stats) return;
    const skill = within.at(-1);
    if (skill && !isWithin(skill.real, real)) return report(where, LINK_LEADS_OUT);
    if (stats.isDirectory() && basename(where) === MANIFEST) return report(where, 'is a folder. Make it a file.');
    if (stats.isDirectory()) return visitFolder({ path, where, real }, above, within);

    if (path === '') report(where, 'is not a folder. Name the folder of a skill, or one that holds several.');
    else if (!skill && MISNAMED_MANIFEST.test(basename(where))) report(where, `is misnamed. Call it ${MANIFEST}.`);
    else if (skill && !stats.isFile()) report(where, 'is neither a file nor a folder. Remove it.');
    else
      for (const holder of within) {
        holder.files.push({ path, where, real });
        holder.bytes += stats.size;
      }
  }

  visit('', root, [], []);
  for (const { where, files } of found.filter(isTooLarge)) {
    const size = files.length > MAX_FILES ? `${MAX_FILES} files` : '16 MiB';
    report(where, `has over ${size}, which is more than hosts must accept. Split the skill, or trim it.`);
  }
  return found.filter((skill) => !isTooLarge(skill));
}
