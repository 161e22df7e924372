import { IsBoolean, IsIn, IsInt, IsOptional, Min } from 'class-validator';
import { type Context, Module, NoInput, OnRequest, Prompt, Resource, Tool } from 'ferrule';
import { describe, expect, it } from 'vitest';
import { start } from '../support/apps.js';
import { textOf } from '../support/mcp-messages.js';

class Query {
  @IsInt() @Min(1) page!: number;
  @IsOptional() @IsBoolean() all?: boolean;
  @IsIn(['new', 'old']) order: string = 'new';
}

const show = (query: unknown) => `${query instanceof Query} ${JSON.stringify(query)}`;

class Inputs {
  @Prompt() prompt(query: Query) {
    return show(query);
  }

  @Resource('list://{page}{?all,order}') resource(query: Query) {
    return show(query);
  }

  @Tool() async ask(_: NoInput, ctx: Context) {
    return show((await ctx.elicit(Query, 'Which page?')).value);
  }

  @OnRequest('list/page' as 'ping', { protocol: 'mcp', input: Query })
  custom(query: object) {
    return { shown: show(query) } as object;
  }
}

@Module({ providers: [Inputs] })
class App {}

const sent = { page: '2', all: 'false', order: 'Old' };
const shown = 'true {"page":2,"all":false,"order":"old"}';
const refusal = { code: -32602, message: 'Invalid input: page must not be less than 1' };

describe.each(['2025-11-25', '2026-07-28'])('in %s, the three steps also serve', (protocolVersion) => {
  it("a prompt's arguments", async () => {
    const app = await start(App, { protocolVersion });
    expect((await app.getPrompt('prompt', sent)).messages).toMatchObject([{ content: { text: shown } }]);
    await expect(app.getPrompt('prompt', { page: '0' })).rejects.toMatchObject(refusal);
  });

  it("a template's variables", async () => {
    const app = await start(App, { protocolVersion });
    expect((await app.readResource('list://2?order=Old&all=false')).contents).toMatchObject([{ text: shown }]);
    await expect(app.readResource('list://0')).rejects.toMatchObject(refusal);
  });

  it("a custom method's params", async () => {
    const app = await start(App, { protocolVersion });
    expect(await app.request('list/page', sent)).toMatchObject({ shown });
    await expect(app.request('list/page', { page: 0 })).rejects.toMatchObject(refusal);
  });

  it('the answer to a form', async () => {
    const app = await start(App, { protocolVersion, elicit: sent });
    expect(textOf(await app.callTool('ask', {}))).toBe(shown);
  });
});
