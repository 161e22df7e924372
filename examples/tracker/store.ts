import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Inject, OnStart, Service, Token } from 'ferrule';

/** The folder that holds the issues. */
export const DATA_DIR = new Token<string>('DATA_DIR');

/** The version of the files. One of another version is neither read nor changed. */
const FORMAT = 1;

export interface Issue {
  id: string;
  title: string;
  body: string;
  status: 'open' | 'closed';
  /** The subject of the token that filed it. */
  author: string;
  createdAt: string;
}

const isMissing = (error: unknown) => (error as NodeJS.ErrnoException).code === 'ENOENT';

/** A folder for each issue. Nothing is cached and each change is one rename, so replicas can share it without locks. */
@Service()
export class IssueStore {
  constructor(@Inject(DATA_DIR) private readonly root: string) {}

  @OnStart()
  async open(): Promise<void> {
    await mkdir(this.root, { recursive: true });
  }

  async create(fields: Pick<Issue, 'title' | 'body' | 'author'>): Promise<Issue> {
    const issue: Issue = { ...fields, id: randomUUID(), status: 'open', createdAt: new Date().toISOString() };
    await mkdir(join(this.root, issue.id));
    await this.save(issue);
    return issue;
  }

  async ids(): Promise<string[]> {
    const entries = await readdir(this.root, { withFileTypes: true });
    return entries.filter((entry) => entry.isDirectory() && /^[\da-f-]{36}$/.test(entry.name)).map(({ name }) => name);
  }

  async read(id: string): Promise<Issue | undefined> {
    let stored: { format: unknown; issue: Issue };
    try {
      stored = JSON.parse(await readFile(join(this.root, id, 'issue.json'), 'utf8')) as typeof stored;
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw new Error(`Issue ${id} cannot be read`, { cause: error });
    }
    if (stored.format === FORMAT) return stored.issue;
    throw new Error(`Issue ${id} is stored in format ${String(stored.format)}, and this tracker reads ${FORMAT}`);
  }

  /** False if the issue has been deleted meanwhile: its folder is gone, so a late write cannot bring it back. */
  async save(issue: Issue): Promise<boolean> {
    const folder = join(this.root, issue.id);
    const draft = join(folder, `${randomUUID()}.draft`);
    try {
      await writeFile(draft, JSON.stringify({ format: FORMAT, issue }), { flush: true });
      await rename(draft, join(folder, 'issue.json'));
      return true;
    } catch (error) {
      if (isMissing(error)) return false;
      throw error;
    }
  }

  async delete(id: string): Promise<void> {
    const bin = join(this.root, `${randomUUID()}.deleted`);
    await rename(join(this.root, id), bin).catch((error: unknown) => {
      if (!isMissing(error)) throw error;
    });
    await rm(bin, { recursive: true, force: true });
  }
}
