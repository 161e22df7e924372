import { Content, type Context, type NoInput, Service, Tool } from 'ferrule';
import { AppOnly, type ToolInput, type ToolOutput, View } from 'ferrule/apps';
import { expectTypeOf } from 'vitest';

class Card {
  title!: string;
  due?: Date;
  isLate() {
    return false;
  }
}
type SentCard = { title: string; due?: string };

@Service()
export class Board {
  @Tool() @View({ html: new URL('./board.html', import.meta.url), csp: { connectDomains: [] } }) one() {
    return new Card();
  }
  @Tool() @AppOnly() async add(card: Card, _ctx: Context) {
    return [card];
  }
  @Tool() whole(_: NoInput) {
    return Math.random() > 0.5
      ? Content.result({ isError: true, content: [] })
      : Content.result({ structuredContent: { card: new Card() } });
  }
  // @ts-expect-error -- a view needs its page
  @Tool() @View({}) blank() {}
  // @ts-expect-error -- the lists belong in `csp`
  @Tool() @View({ html: '', connectDomains: [] }) flat() {}
}

expectTypeOf<ToolInput<Board, 'add'>>().toEqualTypeOf<SentCard>();
expectTypeOf<ToolInput<Board, 'one'>>().toEqualTypeOf<Record<string, never>>();
expectTypeOf<ToolOutput<Board, 'one'>>().toEqualTypeOf<SentCard>();
expectTypeOf<ToolOutput<Board, 'add'>>().toEqualTypeOf<SentCard[] | { result: SentCard[] }>();
expectTypeOf<undefined>().toExtend<ToolOutput<{ say(): Promise<string> }, 'say'>>();
expectTypeOf<ToolOutput<Board, 'whole'>>().toEqualTypeOf<{ card: SentCard }>();
