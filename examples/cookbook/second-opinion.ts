// Has a fresh session of the same agent check an answer. The editor never sees that session.
import { type AcpContext, Command, Module, type NextTurn, Service } from 'ferrule';

@Service()
class SecondOpinion {
  @Command({ description: 'Answer, and have a fresh session check the answer', hint: 'a question' })
  async checked(question: string, ctx: AcpContext, next: NextTurn) {
    const answer = await next(question);
    if (answer.stopReason !== 'end_turn') return answer;
    await using critic = await ctx.newSession();
    const opinion = critic.prompt(`Check this answer to "${question}", and change nothing:\n${answer.text}`);
    return `Second opinion: ${await opinion.text()}`;
  }
}

@Module({ name: 'second-opinion', version: '1.0.0', providers: [SecondOpinion] })
export default class SecondOpinionModule {}
