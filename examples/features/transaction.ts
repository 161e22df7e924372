import { type Context, Module, type Next, OnRequest, OnStop, type Params, type Result, Service } from 'ferrule';

/** What a transaction of your database can do. Provide your own class for it, with the scope `'request'`. */
export abstract class Transaction {
  abstract commit(): Promise<void>;
  abstract rollBack(): Promise<void>;
}

@Service({ scope: 'request' })
class Committer {
  #isCommitted = false;

  constructor(private readonly transaction: Transaction) {}

  // A handler is outside the output check and `timeoutMs`, so it sees the result that the caller gets.
  @OnRequest('tools/call')
  async commit(_params: Params<'tools/call'>, ctx: Context, next: Next<'tools/call'>): Promise<Result<'tools/call'>> {
    const result = await next();
    // A nested call is part of the transaction of the call that made it.
    if (result.isError || ctx.parent) return result;
    ctx.signal.throwIfAborted();
    await this.transaction.commit();
    this.#isCommitted = true;
    return result;
  }

  @OnStop()
  async rollBackTheRest(): Promise<void> {
    if (!this.#isCommitted) await this.transaction.rollBack();
  }
}

/** Import it first, so that no other handler can fail a call after its commit. */
@Module({ providers: [Committer] })
export class Transactions {}
