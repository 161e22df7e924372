import type { Resource } from '@modelcontextprotocol/client';
import { type Context, ErrorCode, OnRequest, type Params, type Result, RpcError, Service } from '../../index.js';
import { MANIFEST, pathOf, type Skill, uriOf } from './protocol.js';
import { SkillStore } from './store.js';

/** An entry may name 512 files, so a page is shorter than other lists'. */
const PAGE_SIZE = 100;

/** The app's own handlers run first. */
const AS_BUILT_IN = { protocol: 'mcp', last: true } as const;

type ReadDirectory = 'resources/directory/read';

const invalid = (message: string) => new RpcError(ErrorCode.invalidParams, message);
const badCursor = () => invalid('Invalid cursor: list again without one');

/** Guards may give each caller other skills. */
const cacheHints = ({ protocolVersion }: Context) =>
  protocolVersion >= '2026' ? { ttlMs: 0, cacheScope: 'private' as const } : {};

function pathIn({ uri }: { uri: unknown }): string {
  if (typeof uri !== 'string') throw invalid('Invalid params: uri must be a string');
  return pathOf(uri) ?? '';
}

/** The extension's methods, for all the skills of an app. */
@Service()
export class SkillMethods {
  constructor(private readonly store: SkillStore) {}

  @OnRequest('skills/list', AS_BUILT_IN)
  async list({ cursor }: Params<'skills/list'>, ctx: Context): Promise<Result<'skills/list'>> {
    const { all } = this.store;
    // A cursor is the URI that its page begins with.
    const start = cursor ? all.findIndex(({ entry }) => entry.uri === cursor) : 0;
    const first = all[start];
    if (cursor && !(first && (await this.store.shows(first, ctx)))) throw badCursor();
    const skills: Skill[] = [];
    for (const skill of all.slice(start)) {
      if (!(await this.store.shows(skill, ctx))) continue;
      if (skills.length === PAGE_SIZE) return { skills, nextCursor: skill.entry.uri, ...cacheHints(ctx) };
      // A copy, since handlers may edit what they get.
      skills.push(structuredClone(skill.entry));
    }
    return { skills, ...cacheHints(ctx) };
  }

  @OnRequest('skills/get', AS_BUILT_IN)
  async get(params: Params<'skills/get'>, ctx: Context): Promise<Result<'skills/get'>> {
    const path = pathIn(params);
    const skill = await this.store.holding(path, ctx);
    if (!skill || path !== `${skill.path}/${MANIFEST}`) throw invalid(`Skill not found: ${params.uri}`);
    return { skill: structuredClone(skill.entry), ...cacheHints(ctx) };
  }

  @OnRequest('resources/directory/read', AS_BUILT_IN)
  async readDirectory(params: Params<ReadDirectory>, ctx: Context): Promise<Result<ReadDirectory>> {
    const folder = pathIn(params);
    // A skill is small enough for one page.
    if (params.cursor) throw badCursor();
    const skill = await this.store.holding(folder, ctx);
    const children = new Map<string, Resource>();
    for (const [path, { uri, mimeType, bytes }] of skill?.files ?? []) {
      if (!path.startsWith(`${folder}/`)) continue;
      const [name = '', below] = path.slice(folder.length + 1).split('/');
      if (children.has(name)) continue;
      if (below === undefined) children.set(name, { uri, name, mimeType, size: bytes.length });
      else if (await this.store.holding(path, ctx))
        children.set(name, { uri: uriOf(`${folder}/${name}`), name, mimeType: 'inode/directory' });
    }
    if (children.size === 0) throw invalid(`Directory not found: ${params.uri}`);
    return { resources: [...children.values()], ...cacheHints(ctx) };
  }
}
