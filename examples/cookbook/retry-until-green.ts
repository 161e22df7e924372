// Sends the agent back to work while the tests fail. The editor sees one turn, and lets the user choose how often.
import { exec } from 'node:child_process';
import { type AcpContext, ConfigOption, Module, type NextTurn, OnTurn, Service, type TurnPrompt } from 'ferrule';

@Service()
export class Tests {
  /** Gives the end of the output if the tests fail. */
  run({ session, signal }: AcpContext): Promise<string | undefined> {
    return new Promise((resolve) =>
      exec('npm test', { cwd: session?.cwd, signal }, (error, out, err) =>
        resolve(error ? (out + err).slice(-4000) : undefined),
      ),
    );
  }
}

@Service({ scope: 'session' })
class UntilGreen {
  @ConfigOption({ name: 'Retries', values: ['0', '1', '3'] }) retries = '3';

  constructor(private readonly tests: Tests) {}

  @OnTurn()
  async retry(_prompt: TurnPrompt, ctx: AcpContext, next: NextTurn) {
    let end = await next();
    for (let count = 0; count < Number(this.retries) && end.stopReason === 'end_turn'; count++) {
      const failure = await this.tests.run(ctx);
      if (failure === undefined) break;
      end = await next(`The tests fail:\n${failure}`);
    }
  }
}

@Module({ name: 'until-green', version: '1.0.0', providers: [UntilGreen] })
export default class UntilGreenModule {}
