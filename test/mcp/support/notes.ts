import { once } from 'node:events';
import { IsIn, IsInt, IsOptional, IsString } from 'class-validator';
import {
  Catalog,
  Complete,
  Content,
  type Context,
  Describe,
  ListResources,
  NoInput,
  Notifier,
  Prompt,
  Resource,
  Service,
  Tool,
  ToolError,
} from 'ferrule';

class NoteId {
  @Describe('Which note', { 'x-mcp-header': 'Note' }) @IsString() id!: string;
}

class Summary {
  @IsString() id!: string;
  @IsOptional() @IsIn(['brief', 'full']) style: string = 'brief';
}

class Note {
  @IsString() id!: string;
  @IsInt() length!: number;
}

class Name {
  @IsString() name!: string;
}

export const ICONS = [{ src: 'data:image/png;base64,AQID', mimeType: 'image/png' }];

/** A little of everything that MCP has. */
@Service()
export class Notes {
  private readonly notes = new Map([
    ['a', 'Apples'],
    ['b', 'Bananas'],
  ]);
  private readonly counts = { deletes: 0, cancels: 0 };

  constructor(
    private readonly notifier: Notifier,
    private readonly catalog: Catalog,
  ) {}

  @Tool({ title: 'All', output: [Note], annotations: { readOnlyHint: true }, icons: ICONS, meta: { team: 'docs' } })
  all() {
    return [...this.notes].map(([id, text]) => ({ id, length: text.length, text }));
  }

  @Tool()
  media() {
    return [
      Content.text('Look', { annotations: { priority: 1 } }),
      Content.image(Uint8Array.of(1, 2, 3), 'image/png'),
      Content.audio('AQID', 'audio/wav'),
      Content.link('note://a', { name: 'a' }),
      Content.resource({ uri: 'note://a', text: 'Apples' }),
    ];
  }

  @Tool()
  async remove({ id }: NoteId, ctx: Context) {
    if (!(await ctx.confirm(`Delete ${id}?`))) return 'Kept.';
    this.counts.deletes++;
    this.notes.delete(id);
    this.notifier.resourceUpdated(`note://${id}`);
    return 'Deleted.';
  }

  @Tool()
  async interview(_: NoInput, ctx: Context) {
    const [form, page, sampled, roots] = await Promise.all([
      ctx.elicit(Name, 'Who?'),
      ctx.elicitUrl('https://example.test/pay', 'Pay'),
      ctx.sample({ messages: [{ role: 'user', content: { type: 'text', text: 'Hi' } }], maxTokens: 9 }),
      ctx.roots(),
    ]);
    return { name: form.value?.name, page: page.action, model: sampled.model, root: roots[0].uri };
  }

  @Tool()
  async wait(_: NoInput, ctx: Context) {
    ctx.log.warn('Waiting', { for: 'ever' });
    await ctx.progress(1, 2, 'Half');
    if (!ctx.signal.aborted) await once(ctx.signal, 'abort');
    this.counts.cancels++;
  }

  @Tool()
  counted() {
    return this.counts;
  }

  @Tool()
  retire() {
    this.catalog.disable('retire');
    throw new ToolError('Retired.');
  }

  @Resource('notes://logo', { mimeType: 'image/png', cache: { ttlMs: 60_000, scope: 'public' } })
  logo() {
    return Uint8Array.of(1, 2, 3);
  }

  @Resource('note://{id}', { mimeType: 'text/markdown' })
  read({ id }: NoteId) {
    return this.notes.get(id);
  }

  @ListResources('note://{id}')
  list() {
    return { resources: [...this.notes.keys()].map((id) => ({ uri: `note://${id}`, name: id })) };
  }

  @Prompt({ description: 'Summarise a note' })
  summarise({ id, style }: Summary) {
    return [`Summarise (${style})`, Content.link(`note://${id}`)];
  }

  @Complete('note://{id}', 'id')
  ids(typed: string) {
    return [...this.notes.keys()].filter((id) => id.startsWith(typed));
  }
}
