import { IsInt, IsOptional, IsString } from 'class-validator';
import { type Context, Describe, NoInput, Service, Tool } from 'ferrule';
import { onTestFinished } from 'vitest';
import { listen } from '../../support/apps.js';
import { rpc } from '../../support/mcp-messages.js';

class Words {
  @IsOptional() @IsString() @Describe('What to say', { 'x-mcp-header': 'Text' }) text?: string;
  @IsOptional() @IsInt() @Describe('How often', { 'x-mcp-header': 'Times' }) times?: number;
}

/** A module whose `hold` tool waits until the test lets it go. */
export function tools() {
  const held: { release: () => void; signal: AbortSignal }[] = [];
  @Service()
  class Tools {
    @Tool()
    echo({ text = 'Nothing' }: Words) {
      return text;
    }

    @Tool()
    async hold(_: NoInput, { signal, headers }: Context) {
      await new Promise<void>((release) => held.push({ release, signal }));
      return `For ${headers['x-user']}`;
    }

    @Tool()
    async chat(_: NoInput, ctx: Context) {
      await ctx.progress(1);
      return 'Done.';
    }
  }
  onTestFinished(() => held.forEach(({ release }) => release()));
  return { module: [Tools], held };
}

export const serve = async (options = {}) => (await listen(tools().module, options)).url;
export const PING = rpc('ping');
