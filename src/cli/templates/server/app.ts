import 'reflect-metadata'; // First, or a file that loads before ferrule would record no types.
import { IsNotEmpty, IsString } from 'class-validator';
import { Describe, Module, Resource, Service, Tool } from 'ferrule';

class GreetInput {
  @Describe('Who to greet') @IsString() @IsNotEmpty() name!: string;
}

@Service()
export class Greeter {
  private readonly greeted = new Set<string>();

  @Tool({ description: 'Greet someone' })
  greet({ name }: GreetInput) {
    this.greeted.add(name);
    return `Hello, ${name}!`;
  }

  @Resource('guests://all', { description: 'Everyone who has been greeted' })
  guests() {
    return [...this.greeted];
  }
}

@Module({ name: 'my-app', version: '0.1.0', providers: [Greeter] })
export default class AppModule {}
