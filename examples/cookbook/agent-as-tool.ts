// An MCP server whose one tool is a whole coding agent. The agent's permission requests go to the caller's user.
import { IsString } from 'class-validator';
import { ask, type Context, Describe, Inject, Module, type Program, Service, Token, Tool } from 'ferrule';

export const AGENT = new Token<Program>('agent');

class Task {
  @Describe('What to do, with all that the agent needs to know') @IsString() task!: string;
}

@Service()
class Delegation {
  constructor(@Inject(AGENT) private readonly agent: Program) {}

  // A running agent cannot be replayed, so the method must wait at each question.
  @Tool({ description: 'Have a coding agent do a task', questions: 'wait' })
  delegate({ task }: Task, ctx: Context) {
    return ask(this.agent, task, {
      protocolVersion: 2, // An agent that lacks the preview answers with 1.
      signal: ctx.signal,
      permissions: ({ toolCall }) => ctx.confirm(`Allow: ${toolCall.title ?? 'an unnamed action'}?`),
    });
  }
}

@Module({
  name: 'delegation',
  version: '1.0.0',
  providers: [Delegation, { provide: AGENT, useValue: 'gemini --acp' }],
})
export default class DelegationModule {}
