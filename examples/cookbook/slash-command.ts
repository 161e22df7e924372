// Two slash commands, listed beside the agent's own. One prompts the agent, and the other answers by itself.
import { type AcpContext, Command, Module, type NextTurn, Service } from 'ferrule';

@Service()
class Commands {
  @Command({ description: 'Review the changes', hint: 'what to look for' })
  review(rest: string, _ctx: AcpContext, next: NextTurn) {
    return next(`Review the uncommitted changes. Look for ${rest || 'bugs'}.`);
  }

  @Command({ description: 'Say which folder this session works in' })
  where(_rest: string, ctx: AcpContext) {
    return `This session works in ${ctx.session?.cwd}.`;
  }
}

@Module({ name: 'commands', version: '1.0.0', providers: [Commands] })
export default class CommandsModule {}
