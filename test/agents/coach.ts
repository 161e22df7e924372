import { once } from 'node:events';
import {
  type AcpContext,
  Command,
  type Context,
  type NextTurn,
  NoInput,
  OnTurn,
  Service,
  Tool,
  type TurnPrompt,
} from 'ferrule';

/** Commands, a turn of two prompts, and a tool that runs until it is stopped. */
@Service({ scope: 'session' })
export class Coach {
  readonly #signals: Record<string, AbortSignal> = {};

  @OnTurn()
  async turn(prompt: TurnPrompt, ctx: AcpContext, next: NextTurn) {
    if (JSON.stringify(prompt).includes('lab_wait')) this.#signals.turn = ctx.signal;
    const { text } = await next();
    if (text.includes('Said draft.')) await next('[[say final]]');
  }

  @Command({ name: 'lab-say', description: 'Have the model say a word' })
  say(word: string, _ctx: AcpContext, next: NextTurn) {
    return next(`[[say ${word}]]`);
  }

  @Command({ name: 'lab-aborted', description: 'Name the signals that have aborted' })
  aborted() {
    return Object.keys(this.#signals)
      .filter((name) => this.#signals[name].aborted)
      .join();
  }

  @Tool({ name: 'lab_wait', description: 'Wait to be stopped' })
  async wait(_: NoInput, { signal, acp }: Context) {
    Object.assign(this.#signals, { tool: signal, acp: acp!.signal });
    await Promise.all([acp!.say('Waiting.'), once(signal, 'abort')]);
    return 'Stopped';
  }
}
