import {
  Complete,
  Content,
  type Context,
  ErrorCode,
  ListResources,
  Notifier,
  Prompt,
  Resource,
  type ResourcePage,
  RpcError,
  Service,
  Tool,
  ToolError,
} from 'ferrule';
import { excerptOf, fold, hasAll, wordsOf } from './matching.js';
import { NoteStore } from './note-store.js';
import { NoteRef, SearchInput, SearchResult, WriteInput } from './schemas.js';

const TEMPLATE = 'note://{path}';
const MARKDOWN = 'text/markdown';
const PAGE_SIZE = 100;

const uriOf = (path: string) => `note://${encodeURIComponent(path)}`;
const noSuchNote = (path: string) => `There is no note ${path}. Use search to find its path.`;

/** Everything that the server offers. */
@Service()
export class Notes {
  constructor(
    private readonly store: NoteStore,
    private readonly notifier: Notifier,
  ) {}

  @Tool({ description: 'Find notes by their words', output: SearchResult, annotations: { readOnlyHint: true } })
  async search({ query, limit }: SearchInput, ctx: Context) {
    const words = wordsOf(query);
    const hits = [];
    const skipped: string[] = [];
    let total = 0;
    for (const path of await this.store.list()) {
      ctx.signal.throwIfAborted();
      // One bad file must not hide the rest.
      const text = await this.store.read(path).catch((error: unknown) => {
        skipped.push((error as Error).message);
      });
      if (text === undefined || !hasAll(`${path}\n${text}`, words)) continue;
      if (++total <= limit) hits.push({ path, excerpt: excerptOf(text, words) });
    }
    return { hits, total, skipped };
  }

  @Tool({ description: 'Read a whole note', annotations: { readOnlyHint: true } })
  async read({ path }: NoteRef): Promise<string> {
    const text = await this.store.read(path);
    if (text === undefined) throw new ToolError(noSuchNote(path));
    return text;
  }

  @Tool({ description: 'Create a note, or replace one', annotations: { idempotentHint: true } })
  async write({ path, text, overwrite }: WriteInput): Promise<string> {
    const outcome = await this.store.write(path, text, { overwrite });
    if (outcome === 'created') this.notifier.resourcesChanged();
    this.notifier.resourceUpdated(uriOf(path));
    return `${outcome === 'created' ? 'Created' : 'Replaced'} ${path}.`;
  }

  @Tool({ description: 'Delete a note, if the user agrees', annotations: { destructiveHint: true } })
  async delete({ path }: NoteRef, ctx: Context): Promise<string> {
    if (!(await this.store.has(path))) throw new ToolError(noSuchNote(path));
    if (!(await ctx.confirm(`Delete ${path}?`))) return `Kept ${path}: the user did not agree.`;
    await this.store.delete(path);
    this.notifier.resourcesChanged();
    this.notifier.resourceUpdated(uriOf(path));
    return `Deleted ${path}.`;
  }

  @Resource(TEMPLATE, { description: 'One note', mimeType: MARKDOWN })
  note({ path }: NoteRef): Promise<string | undefined> {
    return this.store.read(path);
  }

  /** The cursor is the last path sent, so a note that is added between pages makes no other repeat or go missing. */
  @ListResources(TEMPLATE)
  async list({ cursor = '' }: { cursor?: string }): Promise<ResourcePage> {
    const rest = (await this.store.list()).filter((path) => path > cursor);
    const page = rest.slice(0, PAGE_SIZE);
    return {
      resources: page.map((path) => ({ uri: uriOf(path), name: path })),
      nextCursor: rest.length > PAGE_SIZE ? page.at(-1) : undefined,
    };
  }

  @Prompt({ description: 'Summarise a note' })
  async summarise({ path }: NoteRef) {
    const text = await this.store.read(path);
    if (text === undefined) throw new RpcError(ErrorCode.invalidParams, noSuchNote(path));
    return [
      Content.resource({ uri: uriOf(path), mimeType: MARKDOWN, text }),
      'Summarise this note in a few sentences, then list what it leaves to do.',
    ];
  }

  @Complete(TEMPLATE, 'path')
  @Complete('summarise', 'path')
  async completePath(typed: string): Promise<string[]> {
    return (await this.store.list()).filter((path) => fold(path).includes(fold(typed)));
  }
}
