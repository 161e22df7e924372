// An agent for both versions of ACP. It repeats each prompt, and asks first if the prompt is shouted.
import { type AcpContext, createAgent, Module, type Next, OnRequest, type Params, type Result, Service } from 'ferrule';

@Service()
class Parrot {
  @OnRequest('session/prompt')
  async prompt({ prompt }: Params<'session/prompt'>, ctx: AcpContext): Promise<Result<'session/prompt'>> {
    await this.repeat(prompt, ctx);
    return { stopReason: 'end_turn' };
  }

  @OnRequest('session/prompt', { protocol: 'acp2' })
  promptV2({ prompt }: Params<'session/prompt', 'acp2'>, ctx: AcpContext) {
    return ctx.accept(() => this.repeat(prompt, ctx));
  }

  /** A real agent would replay what it had stored. `next` marks the end of the replay. */
  @OnRequest('session/resume', { protocol: 'acp2' })
  async resume(params: Params<'session/resume', 'acp2'>, ctx: AcpContext, next: Next<'session/resume', 'acp2'>) {
    if (params.replayFrom) await ctx.say('Parrots forget.');
    return next();
  }

  private async repeat(prompt: readonly object[], ctx: AcpContext) {
    const text = prompt.map((block) => ('text' in block ? String(block.text) : '')).join('');
    const isAllowed = !text.endsWith('!') || (await ctx.confirm('Shout back?'));
    await ctx.say(isAllowed ? `You said: ${text}` : 'I will keep quiet.');
  }
}

@Module({ name: 'parrot', version: '1.0.0', providers: [Parrot] })
class ParrotModule {}

await createAgent(ParrotModule).listen();
