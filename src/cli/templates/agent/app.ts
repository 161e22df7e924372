import 'reflect-metadata'; // First, or a file that loads before ferrule would record no types.
import { type AcpContext, Module, OnRequest, type Params, type Result, Service } from 'ferrule';

/** Each session has one of its own. */
@Service({ scope: 'session' })
export class Echo {
  private turns = 0;

  @OnRequest('session/prompt')
  async prompt({ prompt }: Params<'session/prompt'>, ctx: AcpContext): Promise<Result<'session/prompt'>> {
    const text = prompt.map((block) => (block.type === 'text' ? block.text : '')).join('');
    await ctx.say(`Turn ${++this.turns}. You said: ${text}`);
    return { stopReason: 'end_turn' };
  }
}

@Module({ name: 'my-app', version: '0.1.0', providers: [Echo] })
export default class AppModule {}
