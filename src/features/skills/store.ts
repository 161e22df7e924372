import { Content, type Context, Discovery, type ResourceCatalog, Service } from '../../index.js';
import type { LoadedSkill, SkillFile } from './load.js';
import { MANIFEST, uriOf } from './protocol.js';

function contentsOf(file: SkillFile | undefined) {
  if (!file) return undefined;
  const { uri, mimeType, bytes, isText } = file;
  const body = isText ? { text: bytes.toString() } : { blob: bytes.toString('base64') };
  return Content.result({ contents: [{ uri, mimeType, ...body }] });
}

/** All the skills of an app. A caller who sees the resource of a SKILL.md sees its skill, and no other does. */
@Service()
export class SkillStore {
  readonly #byPath = new Map<string, LoadedSkill>();

  constructor(private readonly discovery: Discovery) {}

  get all(): LoadedSkill[] {
    return [...this.#byPath.values()];
  }

  /** Serves skills through their own module's catalog, so that its guards and interceptors cover them. */
  add(skills: readonly LoadedSkill[], catalog: ResourceCatalog): void {
    for (const skill of skills) {
      const { uri, frontmatter } = skill.entry;
      const { name, description } = frontmatter;
      const handler = () => contentsOf(skill.files.get(`${skill.path}/${MANIFEST}`));
      catalog.add({ kind: 'resource', uri, name, description, mimeType: 'text/markdown', handler });
      this.#byPath.set(skill.path, skill);
    }
    // The first template that fits is used, so a skill inside another goes first.
    for (const { path: folder, entry, files } of skills.toReversed()) {
      if (files.size === 1) continue;
      const { name } = entry.frontmatter;
      catalog.add({
        kind: 'resource',
        uri: `${uriOf(folder)}/{+path}`,
        name,
        description: `The files of the skill ${name}`,
        handler: async (variables, ctx) => {
          const path = `${folder}/${(variables as { path: string }).path}`;
          return contentsOf((await this.holding(path, ctx))?.files.get(path));
        },
      });
    }
  }

  shows({ entry }: LoadedSkill, ctx: Context): Promise<boolean> {
    return this.discovery.shows(ctx, entry.uri, 'resource');
  }

  /** The innermost skill that a path is in, if the caller may see it. */
  async holding(path: string, ctx: Context): Promise<LoadedSkill | undefined> {
    let found: LoadedSkill | undefined;
    for (const skill of this.#byPath.values()) {
      const holdsPath = path.startsWith(skill.path) && (path[skill.path.length] ?? '/') === '/';
      if (holdsPath && skill.path.length > (found?.path.length ?? 0)) found = skill;
    }
    return found && (await this.shows(found, ctx)) ? found : undefined;
  }
}
