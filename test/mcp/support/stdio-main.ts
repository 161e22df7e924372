import { once } from 'node:events';
import { IsString } from 'class-validator';
import { type Context, createServer, Module, mount, NoInput, OnStop, Service, Tool } from 'ferrule';

class Text {
  @IsString() text!: string;
}

@Service()
class Noisy {
  constructor() {
    console.log('from the constructor');
    setInterval(() => undefined, 1000);
  }

  @Tool()
  measure({ text }: Text) {
    console.log('from a tool');
    process.stdout.write('straight to stdout\n');
    return `${text.length} ${text.at(-1)}`;
  }

  @Tool()
  ask(_: NoInput, ctx: Context) {
    return ctx.confirm('Sure?');
  }

  @Tool()
  async late() {
    await once(process.stdin, 'end');
    return 'Answered after the end.';
  }

  @Tool()
  never() {
    return new Promise(() => undefined);
  }

  @OnStop()
  stop() {
    console.log('stopped');
  }
}

const imports = process.argv[2] ? [mount({ command: [process.execPath, process.argv[2]] })] : [];

@Module({ imports, providers: [Noisy] })
class NoisyModule {}

await createServer(NoisyModule, { limits: { messageBytes: 9 * 1024 * 1024, shutdownMs: 200 } }).listen();
