import {
  type AcpContext,
  Command,
  ConfigOption,
  type Context,
  type NextTurn,
  OnSession,
  OnText,
  OnTurn,
  type TextKind,
  type TurnPrompt,
} from 'ferrule';

export class Turns {
  @ConfigOption({ name: 'Size', values: ['s', { value: 'l', name: 'Large' }] }) size = 's';

  @OnTurn()
  async bare() {}

  @OnTurn()
  passing(prompt: TurnPrompt, _ctx: AcpContext, next: NextTurn) {
    return next([...prompt, 'more']);
  }

  @OnTurn()
  async refusing(prompt: TurnPrompt, _ctx: AcpContext, next: NextTurn) {
    return prompt.length > 9 ? ({ stopReason: 'refusal' } as const) : next();
  }

  // @ts-expect-error Text is said with ctx.say
  @OnTurn()
  speaking() {
    return 'hello';
  }

  // @ts-expect-error The prompt is blocks
  @OnTurn()
  ofText(_prompt: string) {}

  @Command({ description: 'Either' })
  either(rest: string, _ctx: AcpContext, next: NextTurn) {
    return rest ? next(rest) : 'Say what to do.';
  }

  // @ts-expect-error A command has an ACP context
  @Command({ description: 'Wrong' })
  inMcp(_rest: string, _ctx: Context) {}

  @OnSession()
  greet(ctx: AcpContext) {
    return ctx.say('Hello');
  }

  @OnText({ kinds: ['terminal'] })
  async *pass(chunks: AsyncIterable<string>, _ctx: AcpContext, _kind: TextKind) {
    yield* chunks;
  }

  // @ts-expect-error It gets a stream, and gives one
  @OnText()
  whole(text: string) {
    return text;
  }

  // @ts-expect-error An option is a property
  @ConfigOption({ name: 'Size', values: ['s'] })
  method() {}
}
