// Ends a turn whose answer and reasoning have used up a budget. Few agents count tokens as they go, so this estimates.
import { type AcpContext, Module, type NextTurn, OnText, OnTurn, Service, type TurnPrompt } from 'ferrule';

const TOKENS_PER_TURN = 20_000;
const CHARACTERS_PER_TOKEN = 4;

@Service({ scope: 'session' })
class TokenBudget {
  private spent = 0;

  @OnTurn()
  refill(_prompt: TurnPrompt, _ctx: AcpContext, next: NextTurn) {
    this.spent = 0;
    return next();
  }

  @OnText()
  async *count(chunks: AsyncIterable<string>, ctx: AcpContext) {
    for await (const chunk of chunks) {
      yield chunk;
      if ((this.spent += chunk.length / CHARACTERS_PER_TOKEN) > TOKENS_PER_TURN) ctx.endTurn('max_tokens');
    }
  }
}

@Module({ name: 'token-budget', version: '1.0.0', providers: [TokenBudget] })
export default class TokenBudgetModule {}
