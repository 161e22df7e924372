import 'reflect-metadata'; // First, or a file that loads before ferrule would record no types.
import { type AcpContext, Module, OnTurn, Service, type TurnPrompt } from 'ferrule';

/** Each session has one of its own. */
@Service({ scope: 'session' })
export class Echo {
  private turns = 0;

  @OnTurn()
  async answer(prompt: TurnPrompt, ctx: AcpContext) {
    const text = prompt.map((block) => (block.type === 'text' ? block.text : '')).join('');
    await ctx.say(`Turn ${++this.turns}. You said: ${text}`);
  }
}

@Module({ name: 'my-app', version: '0.1.0', providers: [Echo] })
export default class AppModule {}
