import { type Context, Module, NoInput, Notifier, Resource, Service, Tool, ToolError } from 'ferrule';
import { IssueId, NewIssue, Search, StatusChange } from './inputs.js';
import { type Issue, IssueStore } from './store.js';

const READ = ['issues:read'];
const WRITE = ['issues:write'];

const noSuchIssue = (id: string) => new ToolError(`There is no issue ${id}.`);

function userOf({ auth }: Context): string {
  if (!auth) throw new ToolError('The tracker needs a signed-in user.');
  return auth.subject;
}

@Service()
export class Issues {
  constructor(
    private readonly store: IssueStore,
    private readonly notifier: Notifier,
  ) {}

  @Tool({ description: 'File an issue', scopes: WRITE })
  file({ title, body }: NewIssue, ctx: Context) {
    return this.store.create({ title, body, author: userOf(ctx) });
  }

  @Tool({ description: 'Find issues, the newest first', scopes: READ, annotations: { readOnlyHint: true } })
  async search({ text, status, limit }: Search, ctx: Context) {
    const wanted = text.toLowerCase();
    const found: Omit<Issue, 'body'>[] = [];
    for await (const { body, ...issue } of this.all(ctx)) {
      const hasText = `${issue.title}\n${body}`.toLowerCase().includes(wanted);
      if (hasText && (status ?? issue.status) === issue.status) found.push(issue);
    }
    found.sort((a, b) => b.createdAt.localeCompare(a.createdAt));
    return { total: found.length, issues: found.slice(0, limit) };
  }

  @Resource('issue://{id}', { mimeType: 'application/json', scopes: READ })
  issue({ id }: IssueId) {
    return this.store.read(id);
  }

  @Tool({ description: 'Close or reopen an issue', scopes: WRITE, annotations: { idempotentHint: true } })
  async setStatus({ id, status }: StatusChange) {
    const issue = await this.store.read(id);
    if (!issue || !(await this.store.save({ ...issue, status }))) throw noSuchIssue(id);
    this.notifier.resourceUpdated(`issue://${id}`);
    return `The issue is ${status}.`;
  }

  @Tool({ description: 'Delete an issue that you filed', scopes: WRITE, annotations: { destructiveHint: true } })
  async remove({ id }: IssueId, ctx: Context) {
    // For a 2026 client the method runs again after the answer, so nothing before the question has an effect.
    const issue = await this.store.read(id);
    if (!issue) throw noSuchIssue(id);
    if (issue.author !== userOf(ctx)) throw new ToolError('Only its author can delete an issue. Close it instead.');
    if (!(await ctx.confirm(`Delete ${JSON.stringify(issue.title)} for good?`))) return 'Kept.';
    await this.store.delete(id);
    this.notifier.resourceUpdated(`issue://${id}`);
    return 'Deleted.';
  }

  // It only reads, so it is safe to run again after a crash.
  @Tool({ description: 'Count issues by author', scopes: READ, task: 'optional', annotations: { readOnlyHint: true } })
  async report(_: NoInput, ctx: Context) {
    const authors = new Map<string, { author: string; open: number; closed: number }>();
    for await (const { author, status } of this.all(ctx)) {
      const counts = authors.get(author) ?? { author, open: 0, closed: 0 };
      counts[status]++;
      authors.set(author, counts);
    }
    return { authors: [...authors.values()].sort((a, b) => a.author.localeCompare(b.author)) };
  }

  private async *all(ctx: Context): AsyncGenerator<Issue> {
    const ids = await this.store.ids();
    for (const [done, id] of ids.entries()) {
      ctx.signal.throwIfAborted();
      if (done % 100 === 0) await ctx.progress(done, ids.length);
      const issue = await this.store.read(id);
      if (issue) yield issue;
    }
  }
}

@Module({ name: 'tracker', version: '1.0.0', providers: [Issues, IssueStore] })
export class TrackerModule {}
