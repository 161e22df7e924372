// An agent for both versions of ACP. It repeats each prompt, and asks first if the prompt is shouted.
import {
  type AcpContext,
  createAgent,
  Module,
  type Next,
  OnRequest,
  OnTurn,
  type Params,
  Service,
  type TurnPrompt,
} from 'ferrule';

@Service()
class Parrot {
  @OnTurn()
  async repeat(prompt: TurnPrompt, ctx: AcpContext) {
    const text = prompt.map((block) => (block.type === 'text' ? block.text : '')).join('');
    const isAllowed = !text.endsWith('!') || (await ctx.confirm('Shout back?'));
    await ctx.say(isAllowed ? `You said: ${text}` : 'I will keep quiet.');
  }

  /** A class with handlers of the wire keeps its module to the versions that those are for, so it has one for each. */
  @OnRequest('session/load')
  async load(_params: Params<'session/load'>, ctx: AcpContext, next: Next<'session/load'>) {
    await ctx.say('Parrots forget.');
    return next();
  }

  /** A real agent would replay what it had stored. `next` marks the end of the replay. */
  @OnRequest('session/resume', { protocol: 'acp2' })
  async resume(params: Params<'session/resume', 'acp2'>, ctx: AcpContext, next: Next<'session/resume', 'acp2'>) {
    if (params.replayFrom) await ctx.say('Parrots forget.');
    return next();
  }
}

@Module({ name: 'parrot', version: '1.0.0', providers: [Parrot] })
class ParrotModule {}

await createAgent(ParrotModule).listen();
