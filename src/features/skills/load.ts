// Skills are read once and kept, so that what is served always has the listed digest, and no later link is followed.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { lookup } from 'mrmime';
import { BootError, type BootProblem } from '../../index.js';
import { findSkills, type Place, reading, type Report, type SkillFolder } from './folders.js';
import { readFrontmatter, tidyOpening } from './frontmatter.js';
import { MANIFEST, type Skill, uriOf } from './protocol.js';

/** A file, as it was when it was read. */
export interface SkillFile {
  readonly uri: string;
  readonly bytes: Buffer;
  readonly digest: string;
  readonly mimeType: string;
  readonly isText: boolean;
}

/** A skill that keeps to its specification. */
export interface LoadedSkill {
  /** Its folder, as it follows `skill://`, unescaped. */
  readonly path: string;
  readonly entry: Skill;
  /** By their paths, which begin with the skill's. */
  readonly files: ReadonlyMap<string, SkillFile>;
}

function readSkillFile({ path, real }: Place): SkillFile {
  const saved = readFileSync(real);
  const isText = isUtf8(saved) && !saved.includes(0);
  const bytes = isText && posix.basename(path) === MANIFEST ? Buffer.from(tidyOpening(saved.toString())) : saved;
  // The registered meaning of .ts is a video.
  const known = isText && /\.m?ts$/.test(path) ? undefined : lookup(posix.extname(path));
  const mimeType = known ?? (isText ? 'text/plain' : 'application/octet-stream');
  const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  return { uri: uriOf(path), bytes, digest, mimeType, isText };
}

function loadSkill({ path, files: places }: SkillFolder, report: Report): LoadedSkill | undefined {
  const files = new Map<string, SkillFile>();
  for (const place of places) reading(place.where, report, () => files.set(place.path, readSkillFile(place)));
  const place = places.find((one) => one.path === `${path}/${MANIFEST}`);
  const manifest = place && files.get(place.path);
  if (!manifest) return undefined;

  const frontmatter = manifest.isText
    ? readFrontmatter(manifest.bytes.toString(), posix.basename(path))
    : ['is not UTF-8 text. Save it in that encoding, without NUL characters.'];
  if (Array.isArray(frontmatter)) {
    for (const fault of frontmatter) report(place.where, fault);
    return undefined;
  }
  const resources = [...files.values()].map(({ uri, digest, bytes }) => ({ uri, digest, size: bytes.length }));
  return { path, entry: { uri: manifest.uri, frontmatter, resources }, files };
}

/** The skills in and under a folder, each before those inside it. Throws a `BootError` with all their faults. */
export function loadSkills(root: string): LoadedSkill[] {
  const problems: BootProblem[] = [];
  const report: Report = (where, message) => problems.push({ code: 'BAD_SKILL', where, message });
  const loaded = findSkills(root, report).flatMap((folder) => loadSkill(folder, report) ?? []);
  if (loaded.length === 0 && problems.length === 0)
    report(root, `holds no skill. Give each skill a folder with a ${MANIFEST} in it.`);
  if (problems.length > 0) throw new BootError(problems);
  return loaded;
}
