// An app-scoped service is one instance, whose tools every session gets.
import { IsString } from 'class-validator';
import { Module, Service, Tool } from 'ferrule';

class Entry {
  @IsString() text!: string;
}

@Service()
class Board {
  private readonly entries: string[] = [];

  @Tool({ description: 'Pin a note where every session can read it, and list all the notes' })
  pin({ text }: Entry) {
    this.entries.push(text);
    return this.entries.join('\n');
  }
}

@Module({ name: 'board', version: '1.0.0', providers: [Board] })
export class BoardModule {}
