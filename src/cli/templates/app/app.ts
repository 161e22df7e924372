import 'reflect-metadata'; // First, or a file that loads before ferrule would record no types.
import { Type } from 'class-transformer';
import { IsArray, IsIn, IsInt, IsNotEmpty, IsOptional, IsString, MaxLength, ValidateNested } from 'class-validator';
import { Content, Describe, Module, OmitType, PickType, Service, Tool, ToolError } from 'ferrule';
import { AppOnly, View } from 'ferrule/apps';

const COLUMNS = ['todo', 'doing', 'done'] as const;

class Card {
  @Describe("The card's number") @IsInt() id!: number;
  @Describe('What is to be done') @IsString() @IsNotEmpty() @MaxLength(200) title!: string;
  @Describe('How far along it is') @IsIn(COLUMNS) column!: (typeof COLUMNS)[number];
  @Describe('A word that groups cards') @IsOptional() @IsString() @MaxLength(20) tag?: string;
}

class Board {
  @IsArray() @ValidateNested({ each: true }) @Type(() => Card) cards!: Card[];
}

class NewCard extends OmitType(Card, ['id']) {}

class Move extends PickType(Card, ['id', 'column']) {}

@Service()
export class Kanban {
  private cards: Card[] = [
    { id: 1, title: 'Keep the cards in a database', column: 'todo', tag: 'server' },
    { id: 2, title: 'Ask the model to plan the week', column: 'todo', tag: 'idea' },
    { id: 3, title: 'Ship it with npm run build', column: 'todo' },
    { id: 4, title: 'Make this board your own', column: 'doing', tag: 'view' },
    { id: 5, title: 'Add a tool that archives cards', column: 'doing', tag: 'server' },
    { id: 6, title: 'Show a view from a tool', column: 'done', tag: 'view' },
  ];

  @Tool({ description: 'Show the board', output: Board, annotations: { readOnlyHint: true } })
  @View({ html: new URL('./view/dist/index.html', import.meta.url), prefersBorder: true })
  board() {
    const board: Board = { cards: this.cards };
    const lines = board.cards.map(({ id, title, column }) => `#${id} [${column}] ${title}`);
    // The view gets the data. The model, and a client that shows no views, get the text.
    return Content.result({ structuredContent: board, content: [Content.text(lines.join('\n') || 'No cards.')] });
  }

  @Tool({ description: 'Add a card to the board', output: Board })
  add({ title, column, tag }: NewCard) {
    const id = Math.max(0, ...this.cards.map((other) => other.id)) + 1;
    this.cards = [...this.cards, { id, title, column, tag }];
    return this.board();
  }

  @Tool({ description: 'Move a card to another column', output: Board })
  @AppOnly()
  move({ id, column }: Move) {
    const card = this.cards.find((other) => other.id === id);
    if (!card) throw new ToolError(`There is no card ${id}.`);
    card.column = column;
    this.cards = [...this.cards.filter((other) => other !== card), card];
    return this.board();
  }
}

@Module({ name: 'my-app', version: '0.1.0', providers: [Kanban] })
export default class AppModule {}
