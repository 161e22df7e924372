import { type Context, Module, type Next, OnRequest, OnStop, type Params, type Result, Service } from 'ferrule';

/** A transaction of your database. Provide your class for it with the scope `'request'`. Each method begins the next. */
export abstract class Transaction {
  abstract commit(): Promise<void>;
  abstract rollBack(): Promise<void>;
}

const isInsideToolCall = ({ parent }: Context): boolean =>
  parent !== undefined && (parent.method === 'tools/call' || isInsideToolCall(parent));

@Service({ scope: 'request' })
class Committer {
  constructor(private readonly transaction: Transaction) {}

  // A handler is outside the output check and `timeoutMs`, so it sees the result that the caller gets.
  @OnRequest('tools/call')
  async commit(_params: Params<'tools/call'>, ctx: Context, next: Next<'tools/call'>): Promise<Result<'tools/call'>> {
    if (isInsideToolCall(ctx)) return next();
    try {
      const result = await next();
      ctx.signal.throwIfAborted();
      await (result.isError ? this.transaction.rollBack() : this.transaction.commit());
      return result;
    } catch (error) {
      // A tool that waits at a question goes on with its transaction in the next round.
      if ((error as Error).name !== 'QuestionOpen') await this.transaction.rollBack();
      throw error;
    }
  }

  @OnStop()
  rollBackTheRest(): Promise<void> {
    return this.transaction.rollBack();
  }
}

/** Import it first, so that no other handler can fail a call after its commit. */
@Module({ providers: [Committer] })
export class Transactions {}
